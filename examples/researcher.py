"""The pipeline's researcher, whose source has a rate limit. A run that meets it is given back until later."""

import itertools
import threading

import sortroom
from sortroom.wire import Message

lookups = itertools.count(1)


def research(message: Message, cancelled: threading.Event) -> str:
    topic = message["summary"]
    if next(lookups) % 3 == 0:  # Stands in for a 429 with Retry-After.
        print(f'is rate limited, and puts "{topic}" off', flush=True)
        raise sortroom.RetryLater(500)
    print(f'looks up "{topic}"', flush=True)
    cancelled.wait(0.2)  # Real work goes here, and gives up once `cancelled` is set.
    return f"What is known about {topic}."


# The default lease is 30 s. A short one lets the demo recover quickly.
sortroom.PostOffice().work(research, concurrency=4, lease_ms=1500)
