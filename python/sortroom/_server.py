"""``sortroom serve`` as a child process.

It cannot run in this one. Python's ``sqlite3`` is another copy of SQLite, which would not see the server's locks, and
would delete the live write-ahead log as it closed the file.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from typing import IO, Any, cast


class ServerProcess:
    def __init__(self, db: str | os.PathLike[str] | None) -> None:
        if not sys.executable or getattr(sys, "frozen", False):
            raise OSError("LocalPostOffice needs a Python interpreter to start, and sys.executable is not one")
        self._folder: str | None = None
        if db is None:
            self._folder = tempfile.mkdtemp(prefix="sortroom-")
            db = os.path.join(self._folder, "postoffice.db")
        self._db, self._owner = os.path.abspath(db), os.getpid()
        self._lock, self._requests = threading.Lock(), 0
        # A pipe that nobody reads could fill, and stall the server.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        arguments = ["serve", f"--db={self._db}", "--listen=127.0.0.1:0", "--log=off", "--for-parent"]
        self._process = _start(arguments, stdin=subprocess.PIPE, stderr=self._errors)
        self._input, self._output = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        try:
            self.url = self._read_url()
        except BaseException:
            # It is not listening to us yet, and has confirmed nothing.
            self._process.kill()
            self._clean_up()
            raise

    def _read_url(self) -> str:
        # Python's start-up may run other packages' code, which may print.
        for line in self._output:
            if url := line.partition(b"listening on ")[2]:
                return url.decode().strip()
        raise self._failure()

    def issue_token(self, agent: str, org: str | None, scopes: list[str], observer: bool) -> str:
        if not all(isinstance(text, str) for text in [agent, "" if org is None else org, *scopes]):
            raise TypeError("a name, an organisation and a scope must each be a str")
        # A forked child shares the pipes, and could take its parent's answer.
        if os.getpid() != self._owner or self._input.closed:
            return self._issue_by_command(agent, org, scopes, observer)
        with self._lock:
            self._requests += 1
            request = {
                "number": self._requests,
                "agent": agent,
                "org": org,
                "scopes": scopes,
                "observer": bool(observer),
            }
            self._write(json.dumps(request, ensure_ascii=False).encode())
            # An earlier answer is still there if Ctrl-C ended the wait for it.
            answer = next((each for each in map(json.loads, self._output) if each["number"] == self._requests), None)
        if answer is None:
            raise self._failure()
        if "token" in answer:
            return str(answer["token"])
        raise ValueError(answer["refused"]) if "refused" in answer else OSError(answer["failed"])

    def _issue_by_command(self, agent: str, org: str | None, scopes: list[str], observer: bool) -> str:
        flags = [f"--scope={scope}" for scope in scopes] + ["--observer"] * observer + [f"--org={org}"] * bool(org)
        command = _start(["token", "issue", f"--db={self._db}", *flags, "--", agent], stderr=subprocess.PIPE)
        printed, cause = (text.decode(errors="replace").strip() for text in command.communicate())
        if command.returncode != 0:
            raise ValueError(cause)
        return printed.splitlines()[-1]

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        # Closing its input would not do, since a forked child may hold that open too.
        self._write(b"stop")
        try:
            if self._process.wait() != 0:
                raise self._failure()
        finally:
            self._clean_up()

    def _write(self, line: bytes) -> None:
        # If the server is gone, what comes next finds out why. Nothing is buffered, which a fork would copy.
        with contextlib.suppress(OSError):
            os.write(self._input.fileno(), line + b"\n")

    def _failure(self) -> OSError:
        status = self._process.wait()
        self._errors.seek(0)
        cause = self._errors.read().decode(errors="replace").strip()
        return OSError(cause or f"the local post office ended with the status {status}")

    def _clean_up(self) -> None:
        self._process.wait()
        for file in self._input, self._output, self._errors:
            file.close()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)


def _start(arguments: list[str], **streams: Any) -> subprocess.Popen[bytes]:
    """Runs this very copy of the package, wherever it was imported from, out of the reach of the terminal's signals."""
    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    path = os.pathsep.join(filter(None, [packages, os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-m", "sortroom", *arguments],
        # `-m` looks in the working folder first.
        cwd=packages,
        env={**os.environ, "PYTHONPATH": path},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        stdout=subprocess.PIPE,
        **streams,
    )
