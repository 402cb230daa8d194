"""Runs the core's operations for asyncio.

One daemon thread waits for the events of all operations and hands each to its own event loop. asyncio is imported
only when it is used, since it would treble the time to import this package.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._exits import came_from_signal, contain_exits
from ._json import to_json

if TYPE_CHECKING:
    import asyncio

#: Starts an operation on a channel, given the task's number, the operation's name and its JSON input.
Start: TypeAlias = Callable[[_native.Channel, int, str, bytes], None]
AsyncCallbacks: TypeAlias = Mapping[str, Callable[[Any], Awaitable[object]]]


def answer_raised(channel: _native.Channel, call: int, error: BaseException) -> None:
    text = type(error).__name__
    with suppress(Exception):  # Its `__str__` is the user's too.
        text += f": {error}" if str(error) else ""
    channel.answer(call, False, text.encode("utf-8", "replace"))


class _Task:
    """One operation, on the event loop that awaits it."""

    def __init__(self, channel: _native.Channel, loop: asyncio.AbstractEventLoop, callbacks: AsyncCallbacks) -> None:
        self.channel = channel
        self.loop = loop
        self.callbacks = callbacks
        self.result: asyncio.Future[Any] = loop.create_future()
        self.calls: dict[int, asyncio.Task[None]] = {}

    def handle(self, kind: str, value: Any) -> None:
        if self.result.done():
            return
        if kind == "returned":
            self.result.set_result(value)
        elif kind == "raised":
            self.result.set_exception(value)
        elif kind == "call":
            self.calls[value[0]] = self.loop.create_task(self._call(*value))
            self.calls[value[0]].add_done_callback(partial(self._call_ended, value[0]))
        elif running := self.calls.pop(value, None):
            running.cancel()

    async def _call(self, call: int, name: str, argument: Any) -> None:
        from asyncio import CancelledError

        if name == "handle":
            contain_exits(self.loop)
        try:
            self.channel.answer(call, True, to_json(await self.callbacks[name](argument)))
        except CancelledError:
            raise
        except BaseException as error:
            # These two end the event loop, which one run's handler has no right to do.
            if isinstance(error, KeyboardInterrupt | SystemExit) and (name != "handle" or came_from_signal(error)):
                raise
            answer_raised(self.channel, call, error)

    def _call_ended(self, call: int, running: asyncio.Task[None]) -> None:
        self.calls.pop(call, None)
        # The core may still be waiting: the function's own code can cancel it, and so does the event loop's shutdown.
        if running.cancelled():
            self.channel.answer(call, False, b"CancelledError")


class _Pump:
    def __init__(self) -> None:
        self.channel = _native.Channel()
        self.tasks: dict[int, _Task] = {}
        self.numbers = count()
        threading.Thread(target=self._run, name="sortroom", daemon=True).start()

    def _run(self) -> None:
        while True:
            self._pass_on(self.channel.wait())

    def _pass_on(self, events: list[tuple[int, Any, Any]]) -> None:
        by_loop: dict[asyncio.AbstractEventLoop, list[tuple[_Task, str, Any]]] = {}
        for number, kind, value in events:
            if task := self.tasks.get(number):
                by_loop.setdefault(task.loop, []).append((task, kind, value))
        for loop, batch in by_loop.items():
            with suppress(RuntimeError):  # The loop has closed, so nobody waits.
                loop.call_soon_threadsafe(_handle_all, batch)


def _handle_all(batch: list[tuple[_Task, str, Any]]) -> None:
    for task, kind, value in batch:
        task.handle(kind, value)


# By process, since a forked child has its parent's pump but not the thread.
_pumps: dict[int, _Pump] = {}


async def run_async(
    start: Start,
    name: str,
    input: bytes,
    callbacks: AsyncCallbacks | None = None,
    on_cancel: Callable[[], None] | None = None,
) -> Any:
    """With ``on_cancel``, a first cancellation calls that and lets the operation end by itself before it is raised."""
    import asyncio

    pump = _pumps.get(os.getpid()) or _pumps.setdefault(os.getpid(), _Pump())
    number = next(pump.numbers)
    task = pump.tasks[number] = _Task(pump.channel, asyncio.get_running_loop(), callbacks or {})
    try:
        start(pump.channel, number, name, input)
        return await (asyncio.shield(task.result) if on_cancel else task.result)
    except asyncio.CancelledError:
        if on_cancel:
            on_cancel()
            await task.result
        raise
    finally:
        del pump.tasks[number]
        pump.channel.abort(number)
        for running in list(task.calls.values()):
            running.cancel()
