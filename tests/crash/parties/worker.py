import random

import sortroom


def handler(message, cancelled):
    cancelled.wait(random.random() * 0.6)
    return f"Python: {message['summary']}"


sortroom.PostOffice().work(handler, concurrency=3, lease_ms=1000, on_error=lambda _: None)
