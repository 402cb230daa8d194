"""A post office for tests, notebooks and programs whose agents all live in one process."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _native
from ._async_office import AsyncPostOffice
from ._office import PostOffice

if TYPE_CHECKING:
    from typing_extensions import Self


class LocalPostOffice:
    """The real server, on a free port of this machine. It runs from now until `close`, or the end of its ``with``.

    Mail is kept in the SQLite file ``db``, or else in a temporary one that is deleted at the end.
    """

    def __init__(self, db: str | os.PathLike[str] | None = None) -> None:
        import tempfile

        self._folder: str | None = None
        if db is None:
            self._folder = tempfile.mkdtemp(prefix="sortroom-")
            db = os.path.join(self._folder, "postoffice.db")
        self._db, self._pid = os.path.abspath(db), os.getpid()
        self._server = _native.LocalServer(self._db)

    @property
    def url(self) -> str:
        return self._server.url

    def token(self, name: str, *, org: str | None = None, scopes: Iterable[str] = (), observer: bool = False) -> str:
        """A new token for the agent, which is created if it is new. Default scopes: read and write."""
        if os.getpid() == self._pid:
            return self._server.issue_token(name, org, list(scopes), observer)

        # A forked child has a copy of what SQLite knew of its locks, and so must not open the database itself.
        import subprocess

        flags = [f"--scope={scope}" for scope in scopes] + ["--observer"] * observer + [f"--org={org}"] * bool(org)
        command = [sys.executable, "-m", "sortroom", "token", "issue", f"--db={self._db}", *flags, "--", name]
        issued = subprocess.run(command, capture_output=True, text=True, check=False)
        if issued.returncode != 0:
            raise ValueError(issued.stderr.strip())
        return issued.stdout.strip()

    def client(self, name: str) -> PostOffice:
        """A client for the agent, which is created if it is new."""
        return PostOffice(self.url, self.token(name))

    def async_client(self, name: str) -> AsyncPostOffice:
        return AsyncPostOffice(self.url, self.token(name))

    def close(self) -> None:
        """Finishes the calls under way and stops. In a forked child it leaves the parent's server alone."""
        import shutil

        if self._server.stop() and self._folder:
            shutil.rmtree(self._folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
