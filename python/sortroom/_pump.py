"""Runs the core's operations for asyncio, and for the threads of handlers.

One daemon thread waits for the events of all operations and hands each to its own event loop or thread. asyncio
is imported only when it is used, since it would treble the time to import this package.
"""

from __future__ import annotations

import os
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._exits import came_from_signal, contain_exits
from ._json import to_json

if TYPE_CHECKING:
    import asyncio

#: Starts an operation on a channel, given the task's number, the operation's name and its JSON input.
Start: TypeAlias = Callable[[_native.Channel, int, str, bytes], None]
AsyncCallbacks: TypeAlias = Mapping[str, Callable[[Any], Awaitable[object]]]
_Event: TypeAlias = tuple[int, str, Any]


def answer_raised(channel: _native.Channel, call: int, error: BaseException) -> None:
    text = type(error).__name__
    with suppress(Exception):  # Its `__str__` is the user's too.
        text += f": {error}" if str(error) else ""
    channel.answer(call, False, text.encode("utf-8", "replace"))


class _Calls:
    """The user's functions that one operation calls, each as a task on the event loop that awaits it."""

    def __init__(self, channel: _native.Channel, callbacks: AsyncCallbacks) -> None:
        self.channel = channel
        self.callbacks = callbacks
        self.calls: dict[int, asyncio.Task[None]] = {}

    def handle(self, loop: asyncio.AbstractEventLoop, kind: str, value: Any) -> None:
        if kind == "call":
            self.calls[value[0]] = loop.create_task(self._call(*value))
            self.calls[value[0]].add_done_callback(partial(self._call_ended, value[0]))
        elif running := self.calls.pop(value, None):
            running.cancel()

    def cancel_all(self) -> None:
        for running in list(self.calls.values()):
            running.cancel()

    async def _call(self, call: int, name: str, argument: Any) -> None:
        from asyncio import CancelledError

        if name == "handle":
            contain_exits()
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
        from asyncio import get_running_loop

        self.get_loop = get_running_loop
        self.channel = _native.Channel()
        self.results: dict[int, asyncio.Future[Any]] = {}
        self.calls: dict[int, _Calls] = {}
        self.queues: dict[int, SimpleQueue[_Event]] = {}
        self.numbers = count()
        #: The event loop that is going to call `launch` when its turn ends.
        self.launcher: asyncio.AbstractEventLoop | None = None

    def launch(self) -> None:
        """All that an event loop started in one turn wakes the thread once, and crosses the wire together."""
        self.launcher = None
        self.channel.launch()

    def run(self) -> None:
        while True:
            self._pass_on(self.channel.wait())

    def _pass_on(self, events: Sequence[_Event]) -> None:
        by_loop: defaultdict[asyncio.AbstractEventLoop, list[_Event]] = defaultdict(list)
        for event in events:
            if result := self.results.get(event[0]):
                by_loop[result.get_loop()].append(event)
            elif queue := self.queues.get(event[0]):
                queue.put(event)
        for loop, batch in by_loop.items():
            with suppress(RuntimeError):  # The loop has closed, so nobody waits.
                loop.call_soon_threadsafe(self._handle_all, batch)

    def _handle_all(self, events: list[_Event]) -> None:
        for number, kind, value in events:
            if (result := self.results.get(number)) is None or result.done():
                continue
            if kind == "returned":
                result.set_result(value)
            elif kind == "raised":
                result.set_exception(value)
            else:
                self.calls[number].handle(result.get_loop(), kind, value)


# By process, since a forked child has its parent's pump but not the thread.
_pumps: dict[int, _Pump] = {}


def _pump() -> _Pump:
    if os.getpid() not in _pumps and _pumps.setdefault(os.getpid(), fresh := _Pump()) is fresh:
        threading.Thread(target=fresh.run, name="sortroom", daemon=True).start()
    return _pumps[os.getpid()]


def run_together(start: Start, name: str, inputs: Sequence[bytes]) -> list[Any]:
    """Runs an operation for each input, and blocks until all have returned or one has raised.

    The thread sleeps meanwhile, so thousands can wait like this.
    """
    pump, events = _pump(), SimpleQueue[_Event]()
    results: dict[int, Any] = {}
    try:
        for input in inputs:
            number = next(pump.numbers)
            results[number], pump.queues[number] = None, events
            start(pump.channel, number, name, input)
        pump.channel.launch()
        for _ in inputs:
            number, kind, results[number] = events.get()
            if kind == "raised":
                raise results[number]
        return list(results.values())
    finally:
        for number in results:
            del pump.queues[number]
            pump.channel.abort(number)


async def run_async(
    start: Start,
    name: str,
    input: bytes,
    callbacks: AsyncCallbacks | None = None,
    on_cancel: Callable[[], None] | None = None,
) -> Any:
    """With ``on_cancel``, a first cancellation calls that and lets the operation end by itself before it is raised."""
    pump = _pump()
    loop, number = pump.get_loop(), next(pump.numbers)
    result = pump.results[number] = loop.create_future()
    if callbacks:
        pump.calls[number] = _Calls(pump.channel, callbacks)
    try:
        start(pump.channel, number, name, input)
        if pump.launcher is not loop:
            pump.launcher = loop
            loop.call_soon(pump.launch)
        return await (_outlasting_cancellation(result, on_cancel) if on_cancel else result)
    except BaseException:
        pump.channel.abort(number)
        raise
    finally:
        del pump.results[number]
        if callbacks:
            pump.calls.pop(number).cancel_all()


async def _outlasting_cancellation(result: asyncio.Future[Any], on_cancel: Callable[[], None]) -> Any:
    import asyncio

    try:
        return await asyncio.shield(result)
    except asyncio.CancelledError:
        on_cancel()
        await result
        raise
