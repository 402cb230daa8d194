"""gated.mjs in Python, blocking or async."""

import asyncio
import os
import signal
import sys
import threading
from pathlib import Path

import sortroom
from sortroom.wire import Message

FOLDER = Path(os.environ["FOLDER"])


def append(name: str, text: str) -> None:
    with (FOLDER / name).open("a") as file:
        file.write(text)


def begin(message: Message) -> None:
    append("started", f"{message['summary']}\n")
    if message["summary"] == "poison":
        os.kill(os.getpid(), signal.SIGKILL)


def blocking(message: Message, cancelled: threading.Event) -> str:
    begin(message)
    while not cancelled.wait(0.1) and not (FOLDER / "open").exists():
        append("beats", ".")
    return "Done"


async def awaiting(message: Message) -> str:
    begin(message)
    while not await asyncio.sleep(0.1, (FOLDER / "open").exists()):
        append("beats", ".")
    return "Done"


options = {"concurrency": int(sys.argv[2]), "lease_ms": int(sys.argv[3]), "on_error": lambda _: None}
if sys.argv[1] == "async":
    asyncio.run(sortroom.AsyncPostOffice().work(awaiting, **options))
else:
    sortroom.PostOffice().work(blocking, **options)
