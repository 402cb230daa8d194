"""The blocking client."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from . import wire
from ._base import BaseOffice, Verb
from ._json import to_payload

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

    def messages_ack(self, **fields: Unpack[wire.MessagesAck]) -> wire.MessageReply:
        """Says that a message has been dealt with. A second ack changes nothing."""
        return cast(wire.MessageReply, self.call("messages.ack", fields))

    def handoff_request(self, **fields: Unpack[wire.HandoffRequest]) -> wire.HandoffReply:
        """Offers a thread that the caller owns to someone else."""
        return cast(wire.HandoffReply, self.call("handoff.request", fields))

    def handoff_respond(self, **fields: Unpack[wire.HandoffRespond]) -> wire.HandoffResponseReply:
        """Answers an offer. The first to accept becomes the owner."""
        return cast(wire.HandoffResponseReply, self.call("handoff.respond", fields))
