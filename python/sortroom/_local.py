"""A post office for tests, notebooks and programs whose agents all live in one process."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ._async_office import AsyncPostOffice
from ._office import PostOffice

if TYPE_CHECKING:
    from typing_extensions import Self


class LocalPostOffice:
    """The real server, on a free port of this machine. It runs from now until `close`, or the end of its ``with``.

    Mail is kept in the SQLite file ``db``, or else in a temporary one that is deleted at the end. The server is a child
    process, which ends with this one and does not get its Ctrl-C.
    """

    def __init__(self, db: str | os.PathLike[str] | None = None) -> None:
        # Imported late, since most programs never need a subprocess.
        import weakref

        from ._server import ServerProcess

        self._server = ServerProcess(db)
        self._stop = weakref.finalize(self, self._server.stop)

    @property
    def url(self) -> str:
        return self._server.url

    def token(self, name: str, *, org: str | None = None, scopes: Iterable[str] = (), observer: bool = False) -> str:
        """A new token for the agent, which is created if it is new. Default scopes: read and write."""
        return self._server.issue_token(name, org, list(scopes), observer)

    def client(self, name: str) -> PostOffice:
        """A client for the agent, which is created if it is new."""
        return PostOffice(self.url, self.token(name))

    def async_client(self, name: str) -> AsyncPostOffice:
        return AsyncPostOffice(self.url, self.token(name))

    def close(self) -> None:
        """Finishes the calls under way and stops. In a forked child it leaves the parent's server alone."""
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
