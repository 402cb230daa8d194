"""The asyncio client."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from . import wire
from ._base import BaseOffice, Verb
from ._json import to_payload
from ._pump import run_async

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncPostOffice(BaseOffice):
    """`PostOffice` for asyncio. It is tied to no event loop, needs no closing, and cancelling a call aborts it."""

    async def call(self, verb: Verb, payload: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Any call, with its reply as it came."""
        return cast("dict[str, Any]", await run_async(self._office.start_call, verb, to_payload(payload or {})))

    async def agents_list(self, **fields: Unpack[wire.AgentsList]) -> wire.AgentsReply:
        return cast(wire.AgentsReply, await self.call("agents.list", fields))

    async def threads_open(self, **fields: Unpack[wire.ThreadsOpen]) -> wire.ThreadReply:
        return cast(wire.ThreadReply, await self.call("threads.open", fields))

    async def messages_send(self, **fields: Unpack[wire.MessagesSend]) -> wire.MessageReply:
        """Returns only once the message is on the server's disk."""
        return cast(wire.MessageReply, await self.call("messages.send", fields))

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

    async def messages_ack(self, **fields: Unpack[wire.MessagesAck]) -> wire.MessageReply:
        """Says that a message has been dealt with. A second ack changes nothing."""
        return cast(wire.MessageReply, await self.call("messages.ack", fields))

    async def handoff_request(self, **fields: Unpack[wire.HandoffRequest]) -> wire.HandoffReply:
        """Offers a thread that the caller owns to someone else."""
        return cast(wire.HandoffReply, await self.call("handoff.request", fields))

    async def handoff_respond(self, **fields: Unpack[wire.HandoffRespond]) -> wire.HandoffResponseReply:
        """Answers an offer. The first to accept becomes the owner."""
        return cast(wire.HandoffResponseReply, await self.call("handoff.respond", fields))
