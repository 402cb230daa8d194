//! The one error that every inbox function can give.

use std::io;

use crate::postoffice::wire::words;

words! {
    /// What kind of inbox failure it was.
    pub enum InboxCode {
        Invalid = "INBOX_INVALID",
        UnknownEntry = "INBOX_UNKNOWN_ENTRY",
        Disk = "INBOX_DISK",
        NoFiles = "INBOX_NO_FILES",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: InboxCode,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(code: InboxCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(InboxCode::Invalid, message)
    }
}

/// For `map_err`: says what could not be done, and to which path.
pub(super) fn cannot<'a>(action: &'a str, path: &'a str) -> impl Fn(io::Error) -> Error + Copy + 'a {
    move |cause| Error::new(InboxCode::Disk, format!("Cannot {action} {path}: {cause}"))
}
