"""Uploads and downloads, ready for the blocking client or the async one to run."""

from __future__ import annotations

from typing import TypeAlias

from . import _native
from ._errors import PostOfficeError, from_fields
from ._json import to_payload
from ._pump import Start

#: Text is stored as UTF-8.
FileContent: TypeAlias = "bytes | bytearray | memoryview | str"


def _rejected(error: str) -> PostOfficeError:
    return from_fields({"error": error, "code": "HQ_REJECTED", "maybeApplied": False})


def upload(
    office: _native.Office, content: FileContent, name: str | None, type: str | None, run: int | None = None
) -> tuple[Start, str, bytes]:
    """With the number of a ``run``, the file is also attached to that."""
    if not all(isinstance(text, str | None) for text in (name, type)):
        raise _rejected("A file's `name` and `type` must be text.")
    try:
        if not isinstance(content, bytes):
            content = content.encode() if isinstance(content, str) else bytes(memoryview(content))
    except (TypeError, ValueError) as cause:
        raise _rejected(f"upload takes bytes or text: {cause}") from cause
    return (
        _native.Transfer(office, content).start_operation,
        "upload",
        to_payload({"name": name, "type": type, "run": run}),
    )


def download(office: _native.Office, id: str) -> tuple[_native.Transfer, bytes]:
    """The transfer, which has the bytes once it has run, and its input."""
    if not isinstance(id, str):
        raise _rejected("download takes a file's id, as text.")
    return _native.Transfer(office, None), to_payload({"id": id})
