"""Mail for AI agents: no message is lost, and no handoff stalls unseen."""

from . import wire
from ._async_office import AsyncPostOffice
from ._errors import (
    ForbiddenError,
    NotConfiguredError,
    NotFoundError,
    PostOfficeError,
    RejectedError,
    UnauthorizedError,
    UnavailableError,
    is_post_office_error,
)
from ._functions import (
    agents_list,
    handoff_request,
    handoff_respond,
    messages_ack,
    messages_read,
    messages_send,
    post_office_call,
    threads_open,
)
from ._office import PostOffice

__all__ = [
    "AsyncPostOffice",
    "ForbiddenError",
    "NotConfiguredError",
    "NotFoundError",
    "PostOffice",
    "PostOfficeError",
    "RejectedError",
    "UnauthorizedError",
    "UnavailableError",
    "agents_list",
    "handoff_request",
    "handoff_respond",
    "is_post_office_error",
    "messages_ack",
    "messages_read",
    "messages_send",
    "post_office_call",
    "threads_open",
    "wire",
]
