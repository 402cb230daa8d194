"""The host's own record of its chats, and the callbacks through which the core uses it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol

from .wire import ChatMessage, ToolCallUpdate


class AgentStore(Protocol):
    """If several processes share a store, make ``(threadId, runId)`` unique among its messages."""

    def get_thread(self, thread_id: str, /) -> Mapping[str, Any] | None:
        """``{"messages": [...]}``, each with the ``runId`` that it was appended with, or None if the thread is gone."""

    def update_tool_call(self, update: ToolCallUpdate, /) -> object: ...

    def append_message(self, message: ChatMessage, /) -> object: ...


class AsyncAgentStore(Protocol):
    """`AgentStore` with async methods."""

    async def get_thread(self, thread_id: str, /) -> Mapping[str, Any] | None: ...

    async def update_tool_call(self, update: ToolCallUpdate, /) -> object: ...

    async def append_message(self, message: ChatMessage, /) -> object: ...


def _run_ids(thread: Mapping[str, Any] | None) -> list[str] | None:
    if thread is None:
        return None
    return [run_id for message in thread["messages"] if isinstance(run_id := message.get("runId"), str)]


def _methods(store: AgentStore | AsyncAgentStore) -> dict[str, tuple[Callable[[Any], Any], Callable[[Any], object]]]:
    """Each method, with what to keep of its result: a store's own rows may not be JSON."""
    return {
        "runIds": (store.get_thread, _run_ids),
        "updateToolCall": (store.update_tool_call, lambda _: None),
        "appendMessage": (store.append_message, lambda _: None),
    }


def is_async(store: AgentStore | AsyncAgentStore) -> bool:
    from inspect import iscoroutinefunction

    return any(iscoroutinefunction(method) for method, _ in _methods(store).values())


def store_callbacks(
    store: AgentStore, on_error: Callable[[Exception], None] = lambda _: None
) -> dict[str, Callable[[Any], object]]:
    def callback(method: Callable[[Any], Any], keep: Callable[[Any], object]) -> Callable[[Any], object]:
        def call(argument: object) -> object:
            try:
                if isinstance(result := method(argument), Awaitable):
                    raise TypeError("This store is async, and nothing here can await it. Use AsyncPostOffice.")
                return keep(result)
            except Exception as error:
                on_error(error)
                raise

        return call

    return {name: callback(*method) for name, method in _methods(store).items()}


def async_store_callbacks(
    store: AgentStore | AsyncAgentStore, on_error: Callable[[Exception], None] = lambda _: None
) -> dict[str, Callable[[Any], Awaitable[object]]]:
    def callback(method: Callable[[Any], Any], keep: Callable[[Any], object]) -> Callable[[Any], Awaitable[object]]:
        async def call(argument: object) -> object:
            try:
                result = method(argument)
                return keep(await result if isinstance(result, Awaitable) else result)
            except Exception as error:
                on_error(error)
                raise

        return call

    return {name: callback(*method) for name, method in _methods(store).items()}
