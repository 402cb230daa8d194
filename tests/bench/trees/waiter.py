"""The Python worker of trees.bench.mjs, each of whose handlers waits for a person."""

import asyncio
import sys

import sortroom

url, token, waiting = sys.argv[1:]


async def handle(message):
    return await sortroom.current_run().ask(to="human", summary=message["summary"])


asyncio.run(sortroom.AsyncPostOffice(url, token).work(handle, concurrency=64, max_waiting=2 * int(waiting)))
