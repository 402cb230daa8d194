"""The Python rounds of delegation.bench.mjs: prints a rate for each line that it reads."""

import asyncio
import sys
from time import perf_counter

import sortroom

url, token, thread, to, worker_token, in_flight, round_ms = sys.argv[1:]
office, worker = sortroom.AsyncPostOffice(url, token), sortroom.AsyncPostOffice(url, worker_token)


async def handle(_message):
    return "Done"


async def loop(until):
    done = 0
    while perf_counter() < until:
        receipt = await office.delegate(to=to, thread=thread, summary="x" * 200)
        assert (await office.outcome(receipt["runId"], wait_ms=60_000))["text"] == "Done"
        done += 1
    return done


async def main():
    working = asyncio.create_task(worker.work(handle, concurrency=int(in_flight)))
    while await asyncio.to_thread(sys.stdin.readline):
        start = perf_counter()
        done = await asyncio.gather(*(loop(start + int(round_ms) / 1000) for _ in range(int(in_flight))))
        print(sum(done) / (perf_counter() - start), flush=True)
    working.cancel()


asyncio.run(main())
