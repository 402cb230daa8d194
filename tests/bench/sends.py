"""Sends from Python: reads `CONTENDER RECIPIENT` lines, and prints a rate for each."""

import sys
from time import perf_counter

import redis
import sortroom

url, token, thread, redis_port, round_ms = sys.argv[1:]
seconds = int(round_ms) / 1000
summary = "x" * 200
body = 'A line of a log, "quoted".\n' * 3700
office, streams = sortroom.PostOffice(url, token), redis.Redis("127.0.0.1", int(redis_port))


def rate(operation):
    start, done = perf_counter(), 0
    while perf_counter() - start < seconds:
        operation()
        done += 1
    return done / (perf_counter() - start)


def measure(name, to):
    message = {"to": to, "thread": thread, "summary": summary}
    operations = {
        "ours": lambda: office.messages_send(**message),
        "redis": lambda: streams.xadd("mail", {"summary": summary}),
        "oursLarge": lambda: office.messages_send(**message, body=body),
        "redisLarge": lambda: streams.xadd("mail", {"summary": summary, "body": body}),
    }
    return rate(operations[name])


for line in sys.stdin:
    print(measure(*line.split()), flush=True)
