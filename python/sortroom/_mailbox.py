"""One loop for all of an agent's mail: wait for a batch, show its digest, commit."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack
from typing import Any

from . import _native, wire
from ._base import BaseOffice
from ._blocking import run_blocking
from ._errors import PostOfficeError
from ._inbox import inbox_json
from ._inbox_types import InboxEntry, InboxError
from ._json import to_json
from ._pump import run_async


def _value(reply: dict[str, Any]) -> Any:
    if "value" not in reply:
        raise InboxError(reply["code"], reply["message"])
    return reply["value"]


class _BaseBatch:
    def __init__(self, mailbox: _native.Mailbox, ticket: int, contents: dict[str, Any]) -> None:
        #: By tier, then fewest tries first, then in file order. Those that the digest only counts are here too.
        self.entries: list[InboxEntry] = contents["entries"]
        self.digest: str = contents["digest"]
        #: Lines of the inbox that had to be skipped.
        self.warnings: list[wire.Damage] = contents["warnings"]
        #: Stop the turn, add it at the turn's next step, or let it follow the turn.
        self.delivery: wire.BatchDelivery = contents["delivery"]
        #: The most times that any of its entries has been handed out, this time included. From 4 up it has one entry.
        self.tries: int = contents["tries"]
        self._mailbox = mailbox
        self._ticket = ticket
        self._own = to_json({"ticket": ticket, "ids": contents["ids"]})

    def release(self) -> None:
        """Makes the entries pending again, unless they were committed."""
        self._mailbox.release(self._ticket)

    def __repr__(self) -> str:
        return f"<sortroom.{type(self).__name__} of {len(self.entries)}, {self.delivery}>"


class Batch(_BaseBatch):
    """Mail to deal with. No other batch holds its entries until it is released or the process restarts."""

    def commit(self) -> None:
        """Records that these entries are dealt with, and acks those from the post office. Only the disk can fail it."""
        _value(run_blocking(self._mailbox.start_operation, "commit", self._own, {}))


class AsyncBatch(_BaseBatch):
    """`Batch` for asyncio."""

    async def commit(self) -> None:
        """Records that these entries are dealt with, and acks those from the post office. Only the disk can fail it."""
        _value(await run_async(self._mailbox.start_operation, "commit", self._own))


class _BaseMailbox:
    def __init__(
        self,
        node: str,
        *,
        office: BaseOffice | None = None,
        home: str | os.PathLike[str] | None = None,
        budget: int | None = None,
        runs: bool = True,
    ) -> None:
        """The consumer of ``node``'s inbox and, given an ``office``, of the mail that it holds for its agent.

        ``home`` defaults to ``SORTROOM_HOME``, else ``~/.sortroom``. ``budget`` (default 8,000) is the most that a
        digest may hold, in UTF-16 units. ``runs=False`` leaves requests that start a run to ``work``.
        """
        if not isinstance(office, BaseOffice | None):
            raise InboxError("INBOX_INVALID", "`office` must be a PostOffice or an AsyncPostOffice.")
        options = inbox_json({"node": node, "home": home and os.fspath(home), "budget": budget, "runs": runs})
        self._mailbox = _native.Mailbox(options, office._office if office else None)

    @property
    def error(self) -> PostOfficeError | None:
        """Why mail is not being pulled or acked, until that works again. Local mail flows meanwhile."""
        return self._mailbox.error()

    def close(self) -> None:
        """Ends every ``next``, in any thread, now and later. Batches that are out can still be committed."""
        self._mailbox.close()

    def _begin(self, unless_kept: ExitStack, timeout_ms: float | None, busy: object) -> tuple[int, bytes]:
        """A wait that is interrupted may already have taken a batch, which must not stay out of sight."""
        ticket = self._mailbox.ticket()
        unless_kept.callback(self._mailbox.release, ticket)
        return ticket, inbox_json(
            {"ticket": ticket, "timeoutMs": timeout_ms, "busy": None if callable(busy) else bool(busy)}
        )


class Mailbox(_BaseMailbox):
    """The consumer of one node's mail. It works only while a call waits in it, so it never needs closing."""

    def next(self, *, timeout_ms: float | None = None, busy: bool | Callable[[], bool] = False) -> Batch | None:
        """Waits for a batch. ``None`` once the time is up or the mailbox is closed.

        ``timeout_ms=0`` takes what is there, which includes one look at the post office. ``busy`` says whether the
        agent is in the middle of a turn, and a function is asked when the batch is built.
        """

        def ask(_: object) -> bool:
            if isinstance(answer := busy() if callable(busy) else busy, Awaitable):
                raise TypeError("An async `busy` needs AsyncMailbox.")
            return bool(answer)

        with ExitStack() as unless_kept:
            ticket, input = self._begin(unless_kept, timeout_ms, busy)
            contents = _value(run_blocking(self._mailbox.start_operation, "next", input, {"busy": ask}))
            if contents is None:
                return None
            unless_kept.pop_all()
            return Batch(self._mailbox, ticket, contents)

    def __iter__(self) -> Iterator[Batch]:
        """Each batch in turn, until the mailbox is closed. Leaving the loop releases the batch in hand."""
        while batch := self.next():
            with ExitStack() as unless_resumed:
                unless_resumed.callback(batch.release)
                yield batch
                unless_resumed.pop_all()


class AsyncMailbox(_BaseMailbox):
    """`Mailbox` for asyncio. Cancelling a wait loses nothing."""

    async def next(
        self, *, timeout_ms: float | None = None, busy: bool | Callable[[], bool | Awaitable[bool]] = False
    ) -> AsyncBatch | None:
        """As `Mailbox.next`. A ``busy`` function may be async."""

        async def ask(_: object) -> bool:
            answer = busy() if callable(busy) else busy
            return bool(await answer if isinstance(answer, Awaitable) else answer)

        with ExitStack() as unless_kept:
            ticket, input = self._begin(unless_kept, timeout_ms, busy)
            contents = _value(await run_async(self._mailbox.start_operation, "next", input, {"busy": ask}))
            if contents is None:
                return None
            unless_kept.pop_all()
            return AsyncBatch(self._mailbox, ticket, contents)

    def __aiter__(self) -> AsyncIterator[AsyncBatch]:
        """Each batch in turn, until the mailbox is closed. Leaving the loop releases the batch in hand."""
        return _AsyncBatches(self)


class _AsyncBatches(AsyncIterator[AsyncBatch]):
    """``async for`` only drops its iterator, and a generator would not hear of that until the event loop ran again."""

    def __init__(self, mailbox: AsyncMailbox) -> None:
        self._mailbox = mailbox
        self._in_hand: AsyncBatch | None = None

    async def __anext__(self) -> AsyncBatch:
        # A loop that goes on may keep its batch, to commit it later.
        self._in_hand = None
        self._in_hand = await self._mailbox.next()
        if self._in_hand is None:
            raise StopAsyncIteration
        return self._in_hand

    async def aclose(self) -> None:
        self.__del__()

    def __del__(self) -> None:
        if self._in_hand:
            self._in_hand.release()
