"""Runs one of the core's operations on the calling thread, calling the user's functions as it asks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from . import _native
from ._json import to_json
from ._pump import Start, answer_raised


class OnThread:
    """A callback that gets a thread of its own, and an event that is set once the core stops waiting for it."""

    def __init__(self, function: Callable[[Any, threading.Event], object]) -> None:
        self.function = function


Callbacks: TypeAlias = Mapping[str, "Callable[[Any], object] | OnThread"]


def run_blocking(
    start: Start,
    name: str,
    input: bytes,
    callbacks: Callbacks | None = None,
    on_interrupt: Callable[[], None] | None = None,
) -> Any:
    """With ``on_interrupt``, a first Ctrl-C calls that and lets the operation end by itself before it is raised."""
    channel = _native.Channel()
    cancellations: dict[int, threading.Event] = {}

    def answer(call: int, caught: type[BaseException], function: Callable[..., object], *arguments: object) -> None:
        try:
            channel.answer(call, True, to_json(function(*arguments)))
        except BaseException as error:
            answer_raised(channel, call, error)
            if not isinstance(error, caught):
                raise
        finally:
            cancellations.pop(call, None)

    def begin(call: int, name: str, argument: object) -> None:
        callback = (callbacks or {})[name]
        if isinstance(callback, OnThread):
            cancelled = cancellations[call] = threading.Event()
            arguments = (call, BaseException, callback.function, argument, cancelled)
            threading.Thread(target=answer, args=arguments, name=f"sortroom-{name}", daemon=True).start()
        else:
            answer(call, Exception, callback, argument)

    events: list[tuple[int, str, Any]] = []

    def drive() -> Any:
        while True:
            if not events:
                events.extend(reversed(channel.wait()))
                continue
            _, kind, value = events.pop()
            if kind == "returned":
                return value
            if kind == "raised":
                raise value
            if kind == "call":
                begin(*value)
            elif cancelled := cancellations.pop(value, None):
                cancelled.set()

    try:
        start(channel, 0, name, input)
        return drive()
    except (KeyboardInterrupt, SystemExit):
        if on_interrupt:
            on_interrupt()
            drive()
        raise
    finally:
        channel.abort(0)
        for cancelled in list(cancellations.values()):
            cancelled.set()
