"""The asyncio client."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from . import _files, wire
from ._base import AckReply, BaseOffice, DelegateReceipt, RunOutcome, RunReceipt, Verb, ids_json
from ._incoming import AsyncIncoming
from ._json import to_payload
from ._loops import OnError, run_async_loop
from ._pump import run_async
from ._run import async_handling
from ._stores import AgentStore, AsyncAgentStore, async_store_callbacks

if TYPE_CHECKING:
    import asyncio

    from typing_extensions import Unpack


class AsyncPostOffice(BaseOffice):
    """`PostOffice` for asyncio. It is tied to no event loop, needs no closing, and cancelling a call aborts it."""

    async def call(self, verb: Verb, payload: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Any call, with its reply as it came."""
        return cast("dict[str, Any]", await run_async(self._office.start_call, verb, to_payload(payload or {})))

    async def agents_list(self, **fields: Unpack[wire.AgentsList]) -> wire.AgentsReply:
        return cast(wire.AgentsReply, await self.call("agents.list", fields))

    async def agents_create(self, **fields: Unpack[wire.AgentsCreate]) -> wire.NewAgentReply:
        """Makes an agent, and gives its token this once. Needs the scope ``postoffice.manage``."""
        return cast(wire.NewAgentReply, await self.call("agents.create", fields))

    async def agents_update(self, **fields: Unpack[wire.AgentsUpdate]) -> wire.AgentReply:
        """An agent may describe itself. All else needs the scope ``postoffice.manage``."""
        return cast(wire.AgentReply, await self.call("agents.update", fields))

    async def agents_retire(self, **fields: Unpack[wire.AgentsRetire]) -> wire.AgentReply:
        """Revokes an agent's tokens for good, and passes its unacked mail, open runs and threads to ``forward_to``."""
        return cast(wire.AgentReply, await self.call("agents.retire", fields))

    async def threads_open(self, **fields: Unpack[wire.ThreadsOpen]) -> wire.ThreadReply:
        return cast(wire.ThreadReply, await self.call("threads.open", fields))

    async def messages_send(self, **fields: Unpack[wire.MessagesSend]) -> wire.MessageReply:
        """Returns only once the message is on the server's disk."""
        return cast(wire.MessageReply, await run_async(self._office.start_call, "messages.send", to_payload(fields)))

    @overload
    async def messages_read(self, *, view: None = None, **fields: Unpack[wire.MessagesRead]) -> wire.MessagesPage: ...
    @overload
    async def messages_read(
        self, *, view: Literal["threads"], **fields: Unpack[wire.MessagesRead]
    ) -> wire.ThreadsPage: ...
    @overload
    async def messages_read(
        self, *, view: Literal["handoffs"], **fields: Unpack[wire.MessagesRead]
    ) -> wire.HandoffsPage: ...
    @overload
    async def messages_read(self, *, view: Literal["runs"], **fields: Unpack[wire.MessagesRead]) -> wire.RunsPage: ...
    async def messages_read(self, *, view: wire.View | None = None, **fields: Unpack[wire.MessagesRead]) -> object:
        """Mail comes back from every read until it is acked. With ``view``, gives those rows in place of messages."""
        return await self.call("messages.read", {**fields, "view": view})

    def incoming(self, **filters: Unpack[wire.MessagesRead]) -> AsyncIncoming:
        """The caller's unacked mail, old and then new. Each message comes once, and is then marked ``read``.

        It outlasts a post office that is down, and raises only if trying again cannot help. A new iterator gives all
        unacked mail again, and so does this one in a forked child.
        """
        return AsyncIncoming(self._office, filters)

    async def ack(self, *ids: str) -> AckReply:
        """Says that these messages have been dealt with. A second ack changes nothing."""
        return cast(AckReply, await run_async(self._office.start_operation, "ack", ids_json(ids)))

    async def messages_search(self, **fields: Unpack[wire.MessagesSearch]) -> wire.MessagesPage:
        """The messages that the caller may read and that have every word of ``query``, newest first."""
        return cast(wire.MessagesPage, await self.call("messages.search", fields))

    async def history(self, thread: str, *, budget: int | None = None) -> str:
        """A thread as a digest in time order. If it is longer than ``budget`` (default 8,000), the newest is kept."""
        return cast(str, await self._operate("history", {"thread": thread, "budget": budget}))

    async def messages_ack(self, **fields: Unpack[wire.MessagesAck]) -> wire.MessageReply:
        """Says that a message has been dealt with. A second ack changes nothing."""
        return cast(wire.MessageReply, await self.call("messages.ack", fields))

    async def upload(
        self, content: _files.FileContent, *, name: str | None = None, type: str | None = None
    ) -> wire.Attachment:
        """Stores a file of up to 64 MiB, whose ``id`` a send takes in ``attachments``. Its name is never a path."""
        return cast(wire.Attachment, await run_async(*_files.upload(self._office, content, name, type)))

    async def download(self, id: str) -> bytes:
        """A file that the caller uploaded, or that a message which it may read carries."""
        transfer, input = _files.download(self._office, id)
        await run_async(transfer.start_operation, "download", input)
        return transfer.take()

    async def handoff_request(self, **fields: Unpack[wire.HandoffRequest]) -> wire.HandoffReply:
        """Offers a thread that the caller owns to someone else."""
        return cast(wire.HandoffReply, await self.call("handoff.request", fields))

    async def handoff_respond(self, **fields: Unpack[wire.HandoffRespond]) -> wire.HandoffResponseReply:
        """Answers an offer. The first to accept becomes the owner."""
        return cast(wire.HandoffResponseReply, await self.call("handoff.respond", fields))

    async def delegate(self, **fields: Unpack[wire.Delegate]) -> DelegateReceipt:
        """Starts a run, and returns at once with the receipt that a tool gives its model."""
        return cast(DelegateReceipt, await self._operate("delegate", fields))

    async def ask(self, **fields: Unpack[wire.Delegate]) -> RunOutcome:
        """Starts a run, waits across outages for its outcome, and acks that."""
        return cast(RunOutcome, await self._operate("ask", fields))

    async def outcome(self, run_id: str, *, wait_ms: int = 0, ack: bool = False) -> RunOutcome | RunReceipt:
        """The run's outcome, or its receipt if it has not ended within ``wait_ms``. Only ``ack`` acks the outcome."""
        return cast(RunOutcome, await self._operate("outcome", {"runId": run_id, "waitMs": wait_ms, "ack": ack}))

    async def progress(self, run_id: str, text: str, data: object = None) -> wire.RunReply:
        """Stores the latest progress on a run that the caller was given. A handler has `current_run`."""
        return cast(wire.RunReply, await self.call("runs.progress", {"run": run_id, "text": text, "data": data}))

    async def withdraw(self, message_id: str) -> wire.MessageReply:
        """Takes back a delayed message or run. If it is too late, the error's ``reason`` is ``already_delivered``."""
        return cast(wire.MessageReply, await self.call("messages.withdraw", {"message": message_id}))

    async def cancel(self, run_id: str) -> wire.DetachedDelegationOutcome:
        """Ends a run that the caller started. If it has already ended, the error's ``reason`` is ``run_settled``."""
        return cast(wire.DetachedDelegationOutcome, await self._operate("cancel", {"runId": run_id}))

    async def finish(self, run_id: str, *, text: str = "", error: str | None = None) -> wire.DetachedDelegationOutcome:
        """Ends a run that the caller was given, with its answer or the reason for none. `work` does this for you."""
        return cast(
            wire.DetachedDelegationOutcome,
            await self._operate("finish", {"runId": run_id, "text": text, "error": error}),
        )

    async def work(
        self,
        handler: Callable[[wire.Message], Awaitable[object]],
        *,
        concurrency: int | None = None,
        lease_ms: int | None = None,
        max_waiting: int | None = None,
        stop: asyncio.Event | threading.Event | None = None,
        on_error: OnError | None = None,
    ) -> None:
        """Runs ``handler(message)`` as a task for each run that this agent is given. See `PostOffice.work`.

        That task is cancelled if the run ends, another worker has it, or this one stops. ``stop``, SIGTERM or
        cancelling this call ends the loop, which then gives back its runs.
        """
        options = to_payload({"concurrency": concurrency, "leaseMs": lease_ms, "maxWaiting": max_waiting})
        handle = async_handling(self._office, handler)
        await run_async_loop(self._office.start_operation, "work", options, {"handle": handle}, stop, on_error)

    async def deliver_outcomes(
        self,
        *,
        store: AgentStore | AsyncAgentStore,
        once: bool = False,
        stop: asyncio.Event | threading.Event | None = None,
        on_error: OnError | None = None,
    ) -> None:
        """Writes each outcome that has a ``delivery`` into ``store`` and then acks it. See `PostOffice`."""
        options = to_payload({"once": bool(once)})
        await run_async_loop(
            self._office.start_operation, "deliverOutcomes", options, async_store_callbacks(store), stop, on_error
        )

    async def _operate(self, name: str, fields: Mapping[str, object]) -> object:
        return await run_async(self._office.start_operation, name, to_payload(fields))
