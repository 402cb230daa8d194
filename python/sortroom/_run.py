"""A handler, and what it can do with its run."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from . import _native, wire
from ._base import DelegateReceipt, RunOutcome
from ._errors import PostOfficeError
from ._files import FileContent, upload
from ._json import to_payload
from ._pump import Start, run_async, run_together

if TYPE_CHECKING:
    from typing_extensions import Unpack


class RetryLater(Exception):
    """Raise it from a handler to give the run back for ``ms``. That spends no attempt, and the deadline still holds."""

    def __init__(self, ms: float) -> None:
        if not isinstance(ms, int | float) or not math.isfinite(ms):
            raise TypeError(f"RetryLater takes a number of milliseconds, and not {ms!r}.")
        super().__init__(ms)
        self.ms = min(max(math.ceil(ms), 0), 2**53)


class _Handled:
    """One call of a handler."""

    def __init__(self, office: _native.Office, number: int, id: str, cancelled: threading.Event) -> None:
        self.office, self.number, self.id, self.cancelled = office, number, id, cancelled
        self.process = os.getpid()

    @cached_property
    def blocking(self) -> RunHandle:
        return RunHandle(self)

    @cached_property
    def awaitable(self) -> AsyncRunHandle:
        return AsyncRunHandle(self)


class _Handle:
    def __init__(self, handled: _Handled) -> None:
        self._handled = handled
        self.id = handled.id
        #: Set if the run ends, another worker has it, or this one stops. Calls then raise, with the reason `run_over`.
        self.signal = handled.cancelled

    def __repr__(self) -> str:
        return f"<sortroom.{type(self).__name__} {self.id}>"

    def _office(self) -> _native.Office:
        if self._handled.process != os.getpid():
            raise RuntimeError("A run cannot be used from a forked process.")
        return self._handled.office

    def _start(self) -> Start:
        return self._office().start_operation

    def _payload(self, input: object, data: object = None) -> bytes:
        return to_payload({"run": self._handled.number, "input": input, "data": data})

    def _heed(self, error: PostOfficeError) -> None:
        """The signal is set by another thread, which may not have heard yet."""
        if error.reason == "run_over":
            self.signal.set()


class RunHandle(_Handle):
    """The run that a handler is working on. Its calls outlast a post office that is down. Threads may share it."""

    def ask(self, **fields: Unpack[wire.Delegate]) -> RunOutcome:
        """Starts a child and gives its outcome. Meanwhile the handler holds no slot.

        A handler that is run again gets the child that it started before, known by its ``key`` or else by its content.
        """
        return self.ask_all([fields])[0]

    def ask_all(self, children: Iterable[wire.Delegate | Mapping[str, object]]) -> list[RunOutcome]:
        """Asks all of these at once, and gives their outcomes in the same order."""
        return self._call(self._start(), "run.ask", [self._payload(child) for child in children])

    def delegate(self, **fields: Unpack[wire.Delegate]) -> DelegateReceipt:
        """Starts a child, as `ask` does, that goes on after this run is delivered. Its outcome comes as mail."""
        return cast(DelegateReceipt, self._call(self._start(), "run.delegate", [self._payload(fields)])[0])

    def progress(self, text: str, data: object = None) -> None:
        """Stores the latest progress on the run."""
        self._call(self._start(), "run.progress", [self._payload(text, data)])

    def attach(self, content: FileContent, *, name: str | None = None, type: str | None = None) -> wire.Attachment:
        """Uploads a file and adds it to the run's outcome, in place of any of that name."""
        start, operation, input = upload(self._office(), content, name, type, self._handled.number)
        return cast(wire.Attachment, self._call(start, operation, [input])[0])

    def _call(self, start: Start, name: str, inputs: list[bytes]) -> list[Any]:
        try:
            return run_together(start, name, inputs)
        except PostOfficeError as error:
            self._heed(error)
            raise


class AsyncRunHandle(_Handle):
    """`RunHandle` for asyncio."""

    async def ask(self, **fields: Unpack[wire.Delegate]) -> RunOutcome:
        return cast(RunOutcome, await self._call(self._start(), "run.ask", self._payload(fields)))

    async def ask_all(self, children: Iterable[wire.Delegate | Mapping[str, object]]) -> list[RunOutcome]:
        from asyncio import gather

        inputs = [self._payload(child) for child in children]
        return list(await gather(*[self._call(self._start(), "run.ask", input) for input in inputs]))

    async def delegate(self, **fields: Unpack[wire.Delegate]) -> DelegateReceipt:
        return cast(DelegateReceipt, await self._call(self._start(), "run.delegate", self._payload(fields)))

    async def progress(self, text: str, data: object = None) -> None:
        await self._call(self._start(), "run.progress", self._payload(text, data))

    async def attach(
        self, content: FileContent, *, name: str | None = None, type: str | None = None
    ) -> wire.Attachment:
        return cast(
            wire.Attachment, await self._call(*upload(self._office(), content, name, type, self._handled.number))
        )

    async def _call(self, start: Start, name: str, input: bytes) -> Any:
        try:
            return await run_async(start, name, input)
        except PostOfficeError as error:
            self._heed(error)
            raise


_current: ContextVar[_Handled] = ContextVar("sortroom_run")


def current_run() -> Any:
    """The run whose handler is calling, from that handler or from a task that it started.

    It is an `AsyncRunHandle` where an event loop is running, and a `RunHandle` anywhere else.
    """
    from asyncio import get_running_loop

    handled = _current.get(None)
    if handled is None:
        raise RuntimeError("current_run() is for a handler of work(). Pass its result to any thread that you start.")
    try:
        get_running_loop()
    except RuntimeError:
        return handled.blocking
    return handled.awaitable


def handling(
    office: _native.Office, handler: Callable[[wire.Message, threading.Event], object]
) -> Callable[[tuple[int, wire.Message], threading.Event], object]:
    """The callback through which the core runs ``handler``, on a thread of its own."""

    def handle(argument: tuple[int, wire.Message], cancelled: threading.Event) -> object:
        number, message = argument
        _current.set(_Handled(office, number, message["id"], cancelled))
        try:
            return {"answer": handler(message, cancelled)}
        except RetryLater as later:
            return {"retryInMs": later.ms}

    return handle


def async_handling(
    office: _native.Office, handler: Callable[[wire.Message], Awaitable[object]]
) -> Callable[[tuple[int, wire.Message]], Awaitable[object]]:
    """The same, as a task of its own."""

    async def handle(argument: tuple[int, wire.Message]) -> object:
        from asyncio import CancelledError

        (number, message), cancelled = argument, threading.Event()
        _current.set(_Handled(office, number, message["id"], cancelled))
        try:
            return {"answer": await handler(message)}
        except CancelledError:
            cancelled.set()
            raise
        except Exception as error:
            if (ms := _retry_in_ms(error)) is None:
                raise
            return {"retryInMs": ms}

    return handle


def _retry_in_ms(error: BaseException) -> int | None:
    """A task group wraps what its tasks raise."""
    if isinstance(error, RetryLater):
        return error.ms
    group = getattr(error, "exceptions", None)
    waits = [_retry_in_ms(member) for member in group] if isinstance(group, tuple) else []
    return max(cast("list[int]", waits)) if waits and None not in waits else None
