"""The blocking client."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from . import _files, wire
from ._base import AckReply, BaseOffice, DelegateReceipt, RunOutcome, RunReceipt, Verb, ids_json
from ._blocking import OnThread, run_blocking
from ._incoming import Incoming
from ._json import to_payload
from ._loops import OnError, run_loop
from ._run import handling
from ._stores import AgentStore, store_callbacks

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PostOffice(BaseOffice):
    """A post-office client. Failures raise `PostOfficeError`.

    Threads may share one, and it keeps working in a forked child. A call releases the GIL and answers Ctrl-C.
    """

    def call(self, verb: Verb, payload: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Any call, with its reply as it came."""
        return cast("dict[str, Any]", self._office.call(verb, to_payload(payload or {})))

    def agents_list(self, **fields: Unpack[wire.AgentsList]) -> wire.AgentsReply:
        return cast(wire.AgentsReply, self.call("agents.list", fields))

    def agents_create(self, **fields: Unpack[wire.AgentsCreate]) -> wire.NewAgentReply:
        """Makes an agent, and gives its token this once. Needs the scope ``postoffice.manage``."""
        return cast(wire.NewAgentReply, self.call("agents.create", fields))

    def agents_update(self, **fields: Unpack[wire.AgentsUpdate]) -> wire.AgentReply:
        """An agent may describe itself. All else needs the scope ``postoffice.manage``."""
        return cast(wire.AgentReply, self.call("agents.update", fields))

    def agents_retire(self, **fields: Unpack[wire.AgentsRetire]) -> wire.AgentReply:
        """Revokes an agent's tokens for good, and passes its unacked mail, open runs and threads to ``forward_to``."""
        return cast(wire.AgentReply, self.call("agents.retire", fields))

    def threads_open(self, **fields: Unpack[wire.ThreadsOpen]) -> wire.ThreadReply:
        return cast(wire.ThreadReply, self.call("threads.open", fields))

    def messages_send(self, **fields: Unpack[wire.MessagesSend]) -> wire.MessageReply:
        """Returns only once the message is on the server's disk."""
        return cast(wire.MessageReply, self.call("messages.send", fields))

    @overload
    def messages_read(self, *, view: None = None, **fields: Unpack[wire.MessagesRead]) -> wire.MessagesPage: ...
    @overload
    def messages_read(self, *, view: Literal["threads"], **fields: Unpack[wire.MessagesRead]) -> wire.ThreadsPage: ...
    @overload
    def messages_read(self, *, view: Literal["handoffs"], **fields: Unpack[wire.MessagesRead]) -> wire.HandoffsPage: ...
    @overload
    def messages_read(self, *, view: Literal["runs"], **fields: Unpack[wire.MessagesRead]) -> wire.RunsPage: ...
    def messages_read(self, *, view: wire.View | None = None, **fields: Unpack[wire.MessagesRead]) -> object:
        """Mail comes back from every read until it is acked. With ``view``, gives those rows in place of messages."""
        return self.call("messages.read", {**fields, "view": view})

    def incoming(self, **filters: Unpack[wire.MessagesRead]) -> Incoming:
        """The caller's unacked mail, old and then new. Each message comes once, and is then marked ``read``.

        It outlasts a post office that is down, and raises only if trying again cannot help. A new iterator gives all
        unacked mail again, and so does this one in a forked child.
        """
        return Incoming(self._office, filters)

    def ack(self, *ids: str) -> AckReply:
        """Says that these messages have been dealt with. A second ack changes nothing."""
        return cast(AckReply, run_blocking(self._office.start_operation, "ack", ids_json(ids)))

    def messages_search(self, **fields: Unpack[wire.MessagesSearch]) -> wire.MessagesPage:
        """The messages that the caller may read and that have every word of ``query``, newest first."""
        return cast(wire.MessagesPage, self.call("messages.search", fields))

    def history(self, thread: str, *, budget: int | None = None) -> str:
        """A thread as a digest in time order. If it is longer than ``budget`` (default 8,000), the newest is kept."""
        return cast(str, self._operate("history", {"thread": thread, "budget": budget}))

    def messages_ack(self, **fields: Unpack[wire.MessagesAck]) -> wire.MessageReply:
        """Says that a message has been dealt with. A second ack changes nothing."""
        return cast(wire.MessageReply, self.call("messages.ack", fields))

    def upload(
        self, content: _files.FileContent, *, name: str | None = None, type: str | None = None
    ) -> wire.Attachment:
        """Stores a file of up to 64 MiB, whose ``id`` a send takes in ``attachments``. Its name is never a path."""
        return cast(wire.Attachment, run_blocking(*_files.upload(self._office, content, name, type)))

    def download(self, id: str) -> bytes:
        """A file that the caller uploaded, or that a message which it may read carries."""
        transfer, input = _files.download(self._office, id)
        run_blocking(transfer.start_operation, "download", input)
        return transfer.take()

    def handoff_request(self, **fields: Unpack[wire.HandoffRequest]) -> wire.HandoffReply:
        """Offers a thread that the caller owns to someone else."""
        return cast(wire.HandoffReply, self.call("handoff.request", fields))

    def handoff_respond(self, **fields: Unpack[wire.HandoffRespond]) -> wire.HandoffResponseReply:
        """Answers an offer. The first to accept becomes the owner."""
        return cast(wire.HandoffResponseReply, self.call("handoff.respond", fields))

    def delegate(self, **fields: Unpack[wire.Delegate]) -> DelegateReceipt:
        """Starts a run, and returns at once with the receipt that a tool gives its model."""
        return cast(DelegateReceipt, self._operate("delegate", fields))

    def ask(self, **fields: Unpack[wire.Delegate]) -> RunOutcome:
        """Starts a run, waits across outages for its outcome, and acks that."""
        return cast(RunOutcome, self._operate("ask", fields))

    def outcome(self, run_id: str, *, wait_ms: int = 0, ack: bool = False) -> RunOutcome | RunReceipt:
        """The run's outcome, or its receipt if it has not ended within ``wait_ms``. Only ``ack`` acks the outcome."""
        return cast(RunOutcome, self._operate("outcome", {"runId": run_id, "waitMs": wait_ms, "ack": ack}))

    def progress(self, run_id: str, text: str, data: object = None) -> wire.RunReply:
        """Stores the latest progress on a run that the caller was given. A handler has `current_run`."""
        return cast(wire.RunReply, self.call("runs.progress", {"run": run_id, "text": text, "data": data}))

    def withdraw(self, message_id: str) -> wire.MessageReply:
        """Takes back a delayed message or run. If it is too late, the error's ``reason`` is ``already_delivered``."""
        return cast(wire.MessageReply, self.call("messages.withdraw", {"message": message_id}))

    def cancel(self, run_id: str) -> wire.DetachedDelegationOutcome:
        """Ends a run that the caller started. If it has already ended, the error's ``reason`` is ``run_settled``."""
        return cast(wire.DetachedDelegationOutcome, self._operate("cancel", {"runId": run_id}))

    def finish(self, run_id: str, *, text: str = "", error: str | None = None) -> wire.DetachedDelegationOutcome:
        """Ends a run that the caller was given, with its answer or the reason for none. `work` does this for you."""
        return cast(
            wire.DetachedDelegationOutcome, self._operate("finish", {"runId": run_id, "text": text, "error": error})
        )

    def work(
        self,
        handler: Callable[[wire.Message, threading.Event], object],
        *,
        concurrency: int | None = None,
        lease_ms: int | None = None,
        max_waiting: int | None = None,
        stop: threading.Event | None = None,
        on_error: OnError | None = None,
    ) -> None:
        """Calls ``handler(message, cancelled)`` on a thread of its own for each run that this agent is given.

        Text is the answer, any other value is sent as JSON, and an exception ends the run as failed. ``cancelled`` is
        set if the run ends, another worker has it, or this one stops. ``stop``, Ctrl-C or SIGTERM ends the loop, which
        then gives back its runs. It outlasts a post office that is down, telling ``on_error`` or else the
        ``sortroom`` logger, and raises only if trying again cannot help.
        """
        from inspect import iscoroutinefunction

        if iscoroutinefunction(handler):
            raise TypeError("An async handler needs AsyncPostOffice.work.")
        options = to_payload({"concurrency": concurrency, "leaseMs": lease_ms, "maxWaiting": max_waiting})
        handle = OnThread(handling(self._office, handler))
        run_loop(self._office.start_operation, "work", options, {"handle": handle}, stop, on_error)

    def deliver_outcomes(
        self,
        *,
        store: AgentStore,
        once: bool = False,
        stop: threading.Event | None = None,
        on_error: OnError | None = None,
    ) -> None:
        """Writes each outcome that has a ``delivery`` into ``store``, on this thread, and then acks it.

        A store that raises is tried again later. The loop ends as `work` does, or with ``once`` when it has dealt
        with the outcomes that are there now.
        """
        options = to_payload({"once": bool(once)})
        run_loop(self._office.start_operation, "deliverOutcomes", options, store_callbacks(store), stop, on_error)

    def _operate(self, name: str, fields: Mapping[str, object]) -> object:
        return run_blocking(self._office.start_operation, name, to_payload(fields))
