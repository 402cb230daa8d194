//! One exception class, or one case of a Swift error, for each code.

use std::fmt;

use sortroom::{Code, Error};

/// What is known about a failed call. No field ever holds the token.
#[derive(Debug, uniffi::Record)]
pub struct Failure {
    /// What went wrong, with all that the server said about it.
    pub error: String,
    /// Such as `HQ_NOT_FOUND`.
    pub code: String,
    /// What to do next.
    pub hint: Option<String>,
    /// The HTTP status, if a reply came.
    pub status: Option<u16>,
    /// The server's own word for the failure, such as `unknown_recipient`.
    pub reason: Option<String>,
    pub retry_after_ms: Option<u32>,
    /// A write may have landed. Repeating it with the same idempotency key is safe.
    pub maybe_applied: bool,
}

#[derive(Debug, uniffi::Error)]
pub enum PostOfficeError {
    NotConfigured { failure: Failure },
    Unauthorized { failure: Failure },
    Forbidden { failure: Failure },
    NotFound { failure: Failure },
    Rejected { failure: Failure },
    Unavailable { failure: Failure },
}

impl From<Error> for PostOfficeError {
    fn from(Error { error, code, hint, status, reason, retry_after_ms, maybe_applied }: Error) -> Self {
        let failure = Failure { error, code: code.to_string(), hint, status, reason, retry_after_ms, maybe_applied };
        match code {
            Code::NotConfigured => Self::NotConfigured { failure },
            Code::Unauthorized => Self::Unauthorized { failure },
            Code::Forbidden => Self::Forbidden { failure },
            Code::NotFound => Self::NotFound { failure },
            Code::Rejected => Self::Rejected { failure },
            Code::Unavailable => Self::Unavailable { failure },
        }
    }
}

impl std::error::Error for PostOfficeError {}

impl fmt::Display for PostOfficeError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Self::NotConfigured { failure }
        | Self::Unauthorized { failure }
        | Self::Forbidden { failure }
        | Self::NotFound { failure }
        | Self::Rejected { failure }
        | Self::Unavailable { failure }) = self;
        formatter.write_str(&failure.error)
    }
}
