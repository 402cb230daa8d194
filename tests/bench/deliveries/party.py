"""The agents of deliveries.bench.mjs, in asyncio. It answers each line of its input as party.mjs does."""

import asyncio
import json
import random
import sys
from time import perf_counter

import redis.asyncio as redis
import sortroom

settings = json.loads(sys.argv[1])
way, own, summary = settings["way"], settings["own"], "x" * 200
names = [f"{'agent' if way == 'ours' else way}{agent}" for agent in range(len(settings["tokens"]))]
tasks, acked = set(), 0


def start(work):
    task = asyncio.ensure_future(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)


async def join_ours(agent):
    office = sortroom.AsyncPostOffice(settings["url"], settings["tokens"][agent])
    thread = (await office.threads_open(subject="A thread"))["thread"]["id"]

    async def read():
        global acked
        async for message in office.incoming():
            reply = await office.ack(message["id"])
            acked += reply["acked"]

    start(read())
    return lambda to: office.messages_send(to=names[to], thread=thread, summary=summary)


def join_redis():
    streams = redis.Redis(host="127.0.0.1", port=settings["port"], socket_timeout=None, max_connections=10_000)

    async def ack(found):
        global acked
        pipeline = streams.pipeline(transaction=False)
        for stream, entries in found:
            pipeline.xack(stream, "readers", *(entry[0] for entry in entries))
        counts = await pipeline.execute()
        acked += sum(counts)

    async def read(agents):
        wanted = {names[agent]: ">" for agent in agents}
        while True:
            start(ack(await streams.xreadgroup("readers", "reader", wanted, block=0)))

    for agents in [own] if way == "together" else [[agent] for agent in own]:
        start(read(agents))
    return [lambda to, name=names[agent]: streams.xadd(names[to], {"from": name, "summary": summary}) for agent in own]


async def send_all(senders):
    sent, end = [0] * len(names), perf_counter() + settings["roundMs"] / 1000

    async def keep_sending(agent, send):
        while perf_counter() < end:
            to = (agent + 1 + int(random.random() * (len(names) - 1))) % len(names)
            await send(to)
            sent[to] += 1

    await asyncio.gather(*map(keep_sending, own, senders))
    return sent


async def main():
    senders = [await join_ours(agent) for agent in own] if way == "ours" else join_redis()
    due = 0
    while line := await asyncio.to_thread(sys.stdin.readline):
        command, *arguments = json.loads(line)
        if command == "drain":
            due += sum(arguments[0][agent] for agent in own)
        while acked < due:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        print(json.dumps(await send_all(senders) if command == "send" else True), flush=True)


asyncio.run(main())
