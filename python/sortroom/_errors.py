"""One exception for each way in which a post-office call can fail."""

from __future__ import annotations

from typing import Any, ClassVar, TypeGuard

from .wire import Code


class PostOfficeError(Exception):
    """A failed call. Nothing in it holds the token."""

    code: ClassVar[Code]
    #: What to do next.
    hint: str | None = None
    #: The HTTP status, if a reply came.
    status: int | None = None
    #: The server's own word for the failure, such as ``unknown_recipient``.
    reason: str | None = None
    retry_after_ms: int | None = None
    #: A write may have landed. Repeating it with the same ``idempotency_key`` is safe.
    maybe_applied: bool = False

    @property
    def error(self) -> str:
        """What went wrong, without the hint."""
        return super().__str__()

    def __str__(self) -> str:
        return f"{self.error}\n{self.hint}" if self.hint else self.error


class NotConfiguredError(PostOfficeError):
    """There is no usable token or URL. No request was made."""

    code = "HQ_NOT_CONFIGURED"


class UnauthorizedError(PostOfficeError):
    """The token is wrong, expired or revoked."""

    code = "HQ_UNAUTHORIZED"


class ForbiddenError(PostOfficeError):
    """The caller may not do this."""

    code = "HQ_FORBIDDEN"


class NotFoundError(PostOfficeError):
    """No such recipient, thread, message or run. ``reason`` says which."""

    code = "HQ_NOT_FOUND"


class RejectedError(PostOfficeError):
    """The call is wrong as it stands, and repeating it will not help."""

    code = "HQ_REJECTED"


class UnavailableError(PostOfficeError):
    """The post office is down, busy or out of reach. See ``maybe_applied``."""

    code = "HQ_UNAVAILABLE"


_BY_CODE = {kind.code: kind for kind in PostOfficeError.__subclasses__()}


def is_post_office_error(value: object) -> TypeGuard[PostOfficeError]:
    """Whether ``value`` is a failed call, as among the results of ``asyncio.gather(return_exceptions=True)``."""
    return isinstance(value, PostOfficeError)


def from_fields(fields: dict[str, Any]) -> PostOfficeError:
    """Builds the exception for an error of the core's. The native module calls this."""
    error = _BY_CODE[fields["code"]](fields["error"])
    error.hint = fields.get("hint")
    error.status = fields.get("status")
    error.reason = fields.get("reason")
    error.retry_after_ms = fields.get("retryAfterMs")
    error.maybe_applied = fields["maybeApplied"]
    return error
