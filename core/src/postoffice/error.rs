//! The one error that every post-office call can give.

use super::Verb;
use super::wire::{records, words};

words! {
    /// What kind of failure it was, and so who can mend it.
    pub enum Code {
        NotConfigured = "HQ_NOT_CONFIGURED",
        Unauthorized = "HQ_UNAUTHORIZED",
        Forbidden = "HQ_FORBIDDEN",
        NotFound = "HQ_NOT_FOUND",
        Rejected = "HQ_REJECTED",
        Unavailable = "HQ_UNAVAILABLE",
    }
}

records! {
    /// A failed call. No field ever holds the token.
    #[derive(thiserror::Error)]
    #[error("{error}")]
    #[serde(rename_all = "camelCase")]
    pub struct Error {
        /// What went wrong, with all that the server said about it.
        pub error: String,
        pub code: Code,
        /// A write may have landed. Repeating it with the same `idempotency_key` is safe.
        pub maybe_applied: bool,
        optional:
        /// What to do next.
        pub hint: String,
        /// The HTTP status, if a reply came.
        pub status: u16,
        /// The server's own word for the failure, such as `unknown_recipient`.
        pub reason: String,
        pub retry_after_ms: u32,
    }
}

impl Error {
    pub fn new(code: Code, error: impl Into<String>) -> Self {
        Self {
            error: error.into(),
            code,
            maybe_applied: false,
            hint: None,
            status: None,
            reason: None,
            retry_after_ms: None,
        }
    }

    /// Input that cannot be sent.
    pub fn rejected(error: impl Into<String>) -> Self {
        Self::new(Code::Rejected, error)
    }

    /// Input that its own language could not turn into JSON.
    pub fn unsendable(cause: &str) -> Self {
        Self::rejected(format!("The input cannot be sent as JSON: {cause}"))
    }

    /// The caller gave up on `operation`, before it began or after.
    pub fn aborted(operation: &str, began: bool) -> Self {
        let only_looks = Verb::named(operation)
            .map_or(matches!(operation, "outcome" | "history" | "download"), |verb| !verb.writes());
        Self {
            maybe_applied: began && !only_looks,
            ..Self::new(Code::Unavailable, format!("{operation} was aborted."))
        }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn has_reason(&self, reason: &str) -> bool {
        self.reason.as_deref() == Some(reason)
    }
}
