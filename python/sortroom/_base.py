"""What the blocking and the async client share."""

from __future__ import annotations

from json.encoder import encode_basestring_ascii as quote
from typing import Literal, TypeAlias, TypedDict

from . import _native
from ._json import to_payload
from .wire import Attachment, DetachedDelegationOutcome, DetachedDelegationReceipt, Progress, Stage

Verb: TypeAlias = Literal[
    "agents.list",
    "threads.open",
    "messages.send",
    "messages.read",
    "messages.ack",
    "handoff.request",
    "handoff.respond",
    "messages.search",
    "messages.withdraw",
    "runs.progress",
    "runs.retry",
    "runs.attach",
    "runs.watch",
    "agents.create",
    "agents.update",
    "agents.retire",
    "changes.watch",
    "threads.list",
    "runs.list",
    "failures.list",
    "messages.count",
]


class DelegateReceipt(DetachedDelegationReceipt, total=False):
    offline: list[str]
    """Names the agent if it is not online."""


class RunReceipt(DetachedDelegationReceipt, total=False):
    stage: Stage
    progress: Progress
    """The latest that its handler has reported."""


class RunOutcome(DetachedDelegationOutcome, total=False):
    attachments: list[Attachment]
    """The files that its handler attached."""


class AckReply(TypedDict):
    acked: int


def ids_json(ids: tuple[object, ...]) -> bytes:
    """What is not text becomes null, for the core to refuse."""
    return f"[{','.join([quote(id) if isinstance(id, str) else 'null' for id in ids])}]".encode()


class BaseOffice:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        agent: str | None = None,
        allow_http: bool = False,
        timeout_ms: int | None = None,
        retries: int | None = None,
        socket: bool = True,
    ) -> None:
        """Give both ``url`` and ``token``, or neither to use the environment's.

        ``agent`` uses the token that ``sortroom token issue NAME --save`` kept. ``allow_http`` allows plain http to
        another host. ``timeout_ms`` (default 15,000) is for each attempt, on top of any ``wait_ms``, and ``retries``
        (default 2) counts the attempts after the first. ``socket=False`` keeps to plain POST. Wrong settings are
        reported by each call.
        """
        options = {"url": url, "token": token, "agent": agent, "allowHttp": allow_http, "socket": socket}
        self._office = _native.Office(to_payload({**options, "timeoutMs": timeout_ms, "retries": retries}))

    def __repr__(self) -> str:
        return f"<sortroom.{type(self).__name__}>"
