"""What the inbox functions take, give and raise."""

from __future__ import annotations

from typing import Any, TypedDict

from .wire import InboxCode, InboxKind, Tier

_Required = TypedDict("_Required", {"from": "str | None", "tier": Tier, "kind": InboxKind, "label": str})


class _Content(_Required, total=False):
    #: A report's ``NODE:reports/NAME``, or the absolute path of a spilled body.
    ref: str
    #: ``body``, if it is text, is what the digest shows. For a spilled entry it is the preview.
    data: dict[str, Any]


class InboxEntryInput(_Content, total=False):
    """An entry that has no id or time yet. ``from`` is ``None`` for the system."""

    operation_id: str


class InboxEntry(_Content):
    """One line of an inbox. Keys that are not named here are kept as well."""

    #: Unique, and says nothing about order.
    entry_id: str
    #: Shared by the entries that one operation made.
    operation_id: str
    #: When it was appended, in ISO 8601. For display only.
    ts: str


class PushedReport(TypedDict):
    """A stored report, and the pointers to it in the order of ``to``."""

    ref: str
    path: str
    entries: list[InboxEntry]


class Clip(TypedDict):
    """A body's preview. ``clipped`` says that more than white space was dropped."""

    text: str
    clipped: bool


class InboxError(Exception):
    """What every inbox function raises."""

    def __init__(self, code: InboxCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
