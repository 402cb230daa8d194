"""The iterators of pushed mail."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress

from . import _native
from ._json import to_payload
from ._pump import run_async
from .wire import Message


class Incoming(Iterator[Message]):
    """What `PostOffice.incoming` gives."""

    def __init__(self, office: _native.Office, filters: Mapping[str, object]) -> None:
        self._incoming = _native.Incoming(office, to_payload(filters))

    def __next__(self) -> Message:
        if (message := self._incoming.next()) is None:
            raise StopIteration
        return message

    def close(self) -> None:
        """Ends the iteration, from any thread. Dropping the iterator does the same."""
        self._incoming.close()

    def __del__(self) -> None:
        # Between a blocking client's calls nothing runs, so the marks that are owed have to be sent now.
        with suppress(AttributeError):  # Its filters were refused.
            self.close()


class AsyncIncoming(AsyncIterator[Message]):
    """What `AsyncPostOffice.incoming` gives. A wait that is cancelled loses nothing, and the iterator goes on."""

    def __init__(self, office: _native.Office, filters: Mapping[str, object]) -> None:
        self._incoming = _native.Incoming(office, to_payload(filters))

    async def __anext__(self) -> Message:
        while (message := self._incoming.take()) is False:
            await run_async(self._incoming.start_operation, "wait", b"")
        if message is None:
            raise StopAsyncIteration
        return message

    async def aclose(self) -> None:
        """Ends the iteration, and waits for the marks that are owed."""
        await run_async(self._incoming.start_operation, "close", b"")
