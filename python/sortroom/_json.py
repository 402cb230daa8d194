"""Python values as the JSON bytes that the native module takes."""

from __future__ import annotations

from collections.abc import Mapping
from json import JSONEncoder

from . import _native

_encode = JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def to_json(value: object) -> bytes:
    # A lone surrogate has no UTF-8 form. Its backslash escape is the JSON one, as JavaScript would write it.
    return _encode(value).encode("utf-8", "backslashreplace")


def to_payload(fields: Mapping[str, object]) -> bytes:
    """Keyword arguments as a call's payload. ``from`` is a keyword, so it is passed as ``from_``."""
    try:
        if type(fields) is not dict or "from_" in fields:
            fields = {"from" if key == "from_" else key: value for key, value in fields.items()}
        return _native.texts_to_json(fields) or to_json(fields)
    except (AttributeError, RecursionError, TypeError, ValueError) as cause:
        raise _native.unsendable(str(cause)) from cause
