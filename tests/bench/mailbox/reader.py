"""The Python side of mailbox.bench.mjs: reads `ROUND NUMBER` lines, and prints JSON for each."""

import asyncio
import json
import sys
from inspect import isawaitable
from time import perf_counter, process_time

import sortroom

kind, url, reader_token, sender_token, node = sys.argv[1:]
is_async = kind == "async"
Office = sortroom.AsyncPostOffice if is_async else sortroom.PostOffice
office, sender = Office(url, reader_token), Office(url, sender_token)
mailbox = (sortroom.AsyncMailbox if is_async else sortroom.Mailbox)(node, office=office)
thread = sortroom.PostOffice(url, sender_token).threads_open(subject="Timing")["thread"]["id"]


async def result(value):
    return await value if isawaitable(value) else value


def send(to, tier=None):
    return result(sender.messages_send(to=to, tier=tier, thread=thread, summary="x" * 200))


async def wait_async():
    return await office.messages_read(wait_ms=10_000), perf_counter()


def wait_blocking():
    return office.messages_read(wait_ms=10_000), perf_counter()


async def wake():
    sends, wakes = [], []
    for _ in range(300):
        await asyncio.sleep(0.003)
        began = perf_counter()
        await send("sender")
        sends.append((perf_counter() - began) * 1000)

        waiting = asyncio.create_task(wait_async() if is_async else asyncio.to_thread(wait_blocking))
        await asyncio.sleep(0.003)
        began = perf_counter()
        await send("reader")
        page, woke = await waiting
        wakes.append((woke - began) * 1000)
        await result(office.messages_ack(message=page["messages"][0]["id"]))
    print(json.dumps({"sends": sends, "wakes": wakes}), flush=True)


async def urgent(count):
    spans = []
    for _ in range(count):
        waiting = asyncio.ensure_future(mailbox.next() if is_async else asyncio.to_thread(mailbox.next))
        await asyncio.sleep(0.02)
        began = perf_counter()
        await send("reader", "urgent")
        batch = await waiting
        spans.append((perf_counter() - began) * 1000)
        await result(batch.commit())
    print(json.dumps(spans), flush=True)


async def critical(count):
    print("null", flush=True)
    for _ in range(count):
        batch = await result(mailbox.next())
        print("null", flush=True)
        await result(batch.commit())


async def idle(seconds):
    before = process_time()
    await result(mailbox.next(timeout_ms=seconds * 1000))
    print((process_time() - before) / seconds, flush=True)


for line in sys.stdin:
    name, *numbers = line.split()
    asyncio.run({"wake": wake, "urgent": urgent, "critical": critical, "idle": idle}[name](*map(int, numbers)))
