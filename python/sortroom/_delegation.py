"""Receipts, and writing a run's ending into the host's chat. None of this needs a post office."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypedDict, cast, overload

from . import _native
from ._blocking import run_blocking
from ._errors import UnavailableError
from ._json import to_payload
from ._pump import run_async
from ._stores import AgentStore, AsyncAgentStore, async_store_callbacks, is_async, store_callbacks
from .wire import DetachedDelegationOutcome, DetachedDelegationReceipt, DetachedDelivery

if TYPE_CHECKING:
    from typing_extensions import NotRequired, Unpack

    class _Run(TypedDict):
        delivery: DetachedDelivery
        agent: str
        run_id: str
        parent_run_id: NotRequired[str | None]

    class _Delivered(_Run):
        text: str

    class _Unsettled(_Run):
        status: Literal["failed", "cancelled"]
        error: NotRequired[str | None]


def detached_started(*, agent: str, run_id: str) -> DetachedDelegationReceipt:
    """What a tool returns to the model in place of the answer."""
    return cast(DetachedDelegationReceipt, _native.standing(to_payload({"agent": agent, "runId": run_id})))


def detached_delivered(*, agent: str, run_id: str, text: str) -> DetachedDelegationOutcome:
    fields = {"agent": agent, "runId": run_id, "status": "delivered", "text": text}
    return cast(DetachedDelegationOutcome, _native.standing(to_payload(fields)))


def detached_unsettled(
    *, agent: str, run_id: str, status: Literal["failed", "cancelled"], error: str | None = None
) -> DetachedDelegationOutcome:
    fields = {"agent": agent, "runId": run_id, "status": status, "error": error}
    return cast(DetachedDelegationOutcome, _native.standing(to_payload(fields)))


@overload
def deliver_detached(*, store: AgentStore, **run: Unpack[_Delivered]) -> None: ...
@overload
def deliver_detached(*, store: AsyncAgentStore, **run: Unpack[_Delivered]) -> Coroutine[Any, Any, None]: ...
def deliver_detached(*, store: AgentStore | AsyncAgentStore, **run: Unpack[_Delivered]) -> object:
    """Records a run's answer: first on the tool call's row, then as a message in the chat.

    It does nothing if the thread is gone or already has this run's message, so repeat it after a failure. What the
    store raises is raised from here. With an async store, await the result.
    """
    return _settle(store, to_payload({**run, "status": "delivered"}))


@overload
def settle_unsettled_delegation(*, store: AgentStore, **run: Unpack[_Unsettled]) -> None: ...
@overload
def settle_unsettled_delegation(*, store: AsyncAgentStore, **run: Unpack[_Unsettled]) -> Coroutine[Any, Any, None]: ...
def settle_unsettled_delegation(*, store: AgentStore | AsyncAgentStore, **run: Unpack[_Unsettled]) -> object:
    """Like `deliver_detached`, for a run that ended with no answer."""
    return _settle(store, to_payload(run))


def _settle(store: AgentStore | AsyncAgentStore, run: bytes) -> object:
    async def settle_async() -> None:
        with _store_errors() as on_error:
            await run_async(_native.start_settle, "settle", run, async_store_callbacks(store, on_error))

    if is_async(store):
        return settle_async()
    with _store_errors() as on_error:
        return run_blocking(_native.start_settle, "settle", run, store_callbacks(cast(AgentStore, store), on_error))


@contextmanager
def _store_errors() -> Iterator[Callable[[Exception], None]]:
    """The core has only the words of what a store raised, so this raises the exception itself in their place."""
    raised: list[Exception] = []
    try:
        yield raised.append
    except UnavailableError:
        if raised:
            raise raised[0] from None
        raise
