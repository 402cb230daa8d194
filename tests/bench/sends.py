"""Sends from Python: reads `CONTENDER RECIPIENT` lines, and prints a rate for each."""

import asyncio
import sys
from time import perf_counter

import aiohttp
import httpx
import redis
import sortroom

url, token, thread, redis_port, round_ms = sys.argv[1:]
seconds = int(round_ms) / 1000
summary = "x" * 200
body = 'A line of a log, "quoted".\n' * 3700
endpoint, headers = f"{url}/agents/mcp", {"Authorization": f"Bearer {token}"}
office, async_office = sortroom.PostOffice(url, token), sortroom.AsyncPostOffice(url, token)
http, streams = httpx.Client(headers=headers), redis.Redis("127.0.0.1", int(redis_port))


def rate(operation):
    start, done = perf_counter(), 0
    while perf_counter() - start < seconds:
        operation()
        done += 1
    return done / (perf_counter() - start)


async def async_rate(operation):
    start = perf_counter()

    async def loop():
        done = 0
        while perf_counter() - start < seconds:
            await operation()
            done += 1
        return done

    return sum(await asyncio.gather(*(loop() for _ in range(32)))) / (perf_counter() - start)


async def aiohttp_rate(call):
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:

        async def post():
            async with session.post(endpoint, json=call) as response:
                await response.json()

        return await async_rate(post)


def measure(name, to):
    message = {"to": to, "thread": thread, "summary": summary}
    call = {"verb": "messages.send", **message}
    return {
        "sync": lambda: rate(lambda: office.messages_send(**message)),
        "httpx": lambda: rate(lambda: http.post(endpoint, json=call).raise_for_status().json()),
        "redis": lambda: rate(lambda: streams.xadd("mail", {"summary": summary})),
        "large": lambda: rate(lambda: office.messages_send(**message, body=body)),
        "redisLarge": lambda: rate(lambda: streams.xadd("mail", {"body": body})),
        "async": lambda: asyncio.run(async_rate(lambda: async_office.messages_send(**message))),
        "aiohttp": lambda: asyncio.run(aiohttp_rate(call)),
    }[name]()


for line in sys.stdin:
    print(measure(*line.split()), flush=True)
