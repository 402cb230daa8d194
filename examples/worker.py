"""A Python worker. Start as many as you like: each run goes to one, and to another if that one dies."""

import threading

import sortroom
from sortroom.wire import Message


def research(message: Message, cancelled: threading.Event) -> str:
    print(f'takes "{message["summary"]}" (attempt {message["attempts"]})', flush=True)
    cancelled.wait(1)  # Real work goes here, and gives up once `cancelled` is set.
    return "The cache key leaves out the locale, so one test sees another's page."


# The default lease is 30 s. A short one lets the demo recover quickly.
sortroom.PostOffice().work(research, lease_ms=1500)
