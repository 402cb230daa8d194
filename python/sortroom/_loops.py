"""Runs `work` and `deliver_outcomes`, which go on until they are stopped and then put their affairs in order."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from ._blocking import Callbacks, OnThread, run_blocking
from ._pump import AsyncCallbacks, Start, run_async

if TYPE_CHECKING:
    import asyncio

OnError: TypeAlias = Callable[[str], object]

# Neither kind of event can be waited on together with another, so they are looked at this often.
_POLL_SECONDS = 0.05


def _report(on_error: OnError | None, error: str) -> None:
    import logging

    (on_error or logging.getLogger("sortroom").warning)(error)


def run_loop(
    start: Start, name: str, input: bytes, callbacks: Callbacks, stop: threading.Event | None, on_error: OnError | None
) -> None:
    interrupted = threading.Event()

    def stopped(_: None, loop_ended: threading.Event) -> None:
        while not (interrupted.is_set() or loop_ended.is_set() or (stop or interrupted).wait(_POLL_SECONDS)):
            pass

    def report(error: str) -> None:
        _report(on_error, error)

    run_blocking(start, name, input, {**callbacks, "stopped": OnThread(stopped), "onError": report}, interrupted.set)


async def run_async_loop(
    start: Start,
    name: str,
    input: bytes,
    callbacks: AsyncCallbacks,
    stop: asyncio.Event | threading.Event | None,
    on_error: OnError | None,
) -> None:
    import asyncio

    cancelled = asyncio.Event()

    async def stopped(_: None) -> None:
        while not (cancelled.is_set() or (stop and stop.is_set())):
            await asyncio.sleep(_POLL_SECONDS)

    async def report(error: str) -> None:
        _report(on_error, error)

    await run_async(start, name, input, {**callbacks, "stopped": stopped, "onError": report}, cancelled.set)
