"""Keeps a handler's ``SystemExit`` and ``KeyboardInterrupt`` from ending the event loop, which one run may not do."""

from __future__ import annotations

import threading
from collections.abc import Coroutine
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio

_in_handler = ContextVar("in_handler", default=False)


def came_from_signal(error: BaseException) -> bool:
    """A signal's handler raises inside whichever code is running, but speaks to the whole program."""
    import signal
    from traceback import walk_tb

    if threading.current_thread() is not threading.main_thread():
        return False
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    if isinstance(error, KeyboardInterrupt) and signal.default_int_handler in handlers:
        return True
    codes = [getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers]
    return any(frame.f_code in codes for frame, _ in walk_tb(error.__traceback__))


async def _contained(coroutine: Coroutine[Any, Any, Any]) -> Any:
    try:
        return await coroutine
    except (KeyboardInterrupt, SystemExit) as error:
        if came_from_signal(error):
            raise
        raise RuntimeError(f"A task of the handler raised {error!r}") from error


class _TaskFactory:
    def __init__(self, earlier: Any) -> None:
        self.earlier = earlier

    def __call__(self, loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
        import asyncio

        work = _contained(coroutine) if _in_handler.get() and asyncio.iscoroutine(coroutine) else coroutine
        task = self.earlier(loop, work, **options) if self.earlier else asyncio.Task(work, loop=loop, **options)
        if work is not coroutine:
            # One that is cancelled before it starts would warn that it was never awaited.
            task.add_done_callback(lambda _: coroutine.close())
        return task


def contain_exits() -> None:
    """In the tasks that the current one starts, at any depth, those two become an ordinary exception."""
    import asyncio

    loop = asyncio.get_running_loop()
    _in_handler.set(True)
    if not isinstance(earlier := loop.get_task_factory(), _TaskFactory):
        loop.set_task_factory(_TaskFactory(earlier))
