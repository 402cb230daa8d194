"""An agent's mail on its own disk. Every function blocks, and raises ``InboxError``."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, cast

from . import _native
from ._inbox_types import Clip, InboxEntry, InboxEntryInput, InboxError, PushedReport
from ._json import to_json
from .wire import InboxKind, Inspection, Tier


def inbox_json(value: object) -> bytes:
    try:
        return to_json(value)
    except (RecursionError, TypeError, ValueError) as cause:
        raise InboxError("INBOX_INVALID", f"The input cannot be written as JSON: {cause}") from cause


def _call(node_id: str, name: str, argument: object = None) -> Any:
    return _native.inbox_call(node_id, name, b"null" if argument is None else inbox_json(argument))


def finalize_inbox_entry(entry: InboxEntryInput) -> InboxEntry:
    """Gives an input its id and time, and stores nothing."""
    return _native.finalize_entry(inbox_json(entry))


def append_inbox(node_id: str, entry: InboxEntryInput) -> InboxEntry:
    """Appends an entry with a new id and time. Once this returns, it survives a power cut."""
    return cast("InboxEntry", _call(node_id, "append", entry))


def append_inbox_batch(node_id: str, entries: Iterable[InboxEntryInput], *, sync: bool = True) -> list[InboxEntry]:
    """Appends in one write, with one sync or none. If any entry is refused, none is stored."""
    return cast("list[InboxEntry]", _call(node_id, "append_batch" if sync else "append_batch_unsynced", list(entries)))


def push_report(
    node_id: str, *, kind: InboxKind, body: str, to: Sequence[str], tier: Tier | None = None
) -> PushedReport:
    """Writes a report of this node's, then appends a pointer to it for each node in ``to``."""
    return cast("PushedReport", _call(node_id, "push_report", {"kind": kind, "body": body, "to": to, "tier": tier}))


def read_inbox_since(node_id: str, cursor_entry_id: str | None = None) -> list[InboxEntry]:
    """Every entry after the cursor, or all of them, in file order. Canceled ones are among them."""
    return _native.inbox_read(node_id, cursor_entry_id, None)


def read_inbox_range(node_id: str, after_entry_id: str | None, through_entry_id: str) -> list[InboxEntry]:
    """The entries after one id, up to and including another."""
    if not isinstance(through_entry_id, str):
        raise InboxError("INBOX_INVALID", "An entry id must be a string.")
    return _native.inbox_read(node_id, after_entry_id, through_entry_id)


def digest_since(node_id: str, cursor_entry_id: str | None = None) -> str:
    """As ``coalesce(read_inbox_since(…))``, without building the entries. A last line counts any damaged lines."""
    return _native.inbox_digest(node_id, cursor_entry_id)


def read_ref(ref: str) -> str:
    """The whole body behind an entry's ``ref``."""
    return _native.read_ref(ref)


def read_cursor(node_id: str) -> str | None:
    """The last entry that was dealt with, if any. It raises if the inbox lacks that entry."""
    return cast("str | None", _call(node_id, "read_cursor"))


def write_cursor(node_id: str, entry_id: str) -> None:
    """Durably moves the cursor to an entry of this inbox."""
    _call(node_id, "write_cursor", entry_id)


def read_canceled_entry_ids(node_id: str) -> set[str]:
    """The ids that ``cancel_pending_human_messages`` has given."""
    return set(_call(node_id, "canceled_ids"))


def cancel_pending_human_messages(node_id: str) -> list[str]:
    """Cancels each pending entry of kind ``message`` from ``human``, and gives their ids."""
    return cast("list[str]", _call(node_id, "cancel_pending_human_messages"))


def arm_wait(node_id: str, controller: str) -> None:
    """Records that this node waits for ``controller``, in place of any earlier wait."""
    _call(node_id, "arm_wait", controller)


def settle_wait(node_id: str) -> None:
    """Ends the wait, if there is one, so that no later death is reported for it."""
    _call(node_id, "settle_wait")


def append_controller_death_notice(node_id: str, controller: str) -> InboxEntry | None:
    """Tells this node that its controller died. ``None`` if it does not wait for that one, or the wait has ended."""
    return cast("InboxEntry | None", _call(node_id, "append_controller_death_notice", controller))


def inspect_inbox(node_id: str) -> Inspection:
    """Counts the entries, and lists damaged lines and entries that keep failing. It reads the whole file."""
    return cast("Inspection", _call(node_id, "inspect"))


def clip_body(body: str) -> Clip:
    """At most 12 lines and 1,000 UTF-16 units, with no white space at the end."""
    text, clipped = _native.clip_body(body)
    return {"text": text, "clipped": clipped}


def coalesce(entries: Iterable[InboxEntry]) -> str:
    """The entries as one text for a model, grouped by sender."""
    return _native.coalesce(entries)
