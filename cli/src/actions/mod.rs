//! What an agent can do, and the words for each result. The commands and the MCP tools share all of it.

mod advice;
mod backlog;
mod history;
mod mail;
mod notes;
mod runs;
mod search;
mod send;
mod status;
mod tree;

pub use advice::Voice;
pub use mail::Look;
pub use send::recipients;
use serde::Serialize;
use sortroom::wire::Attachment;
use sortroom::{Error, PostOffice};
use sortroom_core::json::to_text;

/// One result, both for a reader and for a program.
#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub json: String,
    /// Lines that go after the text, or to standard error where a script may be parsing it.
    pub notes: Vec<String>,
    /// The ids of the new mail that it shows. None may be marked `read` until it has been written out.
    pub unread: Vec<String>,
    /// The message of the outcome that it shows. That may not be acked until it has been written out.
    pub taken: Option<String>,
}

impl Answer {
    pub fn new(value: &impl Serialize, text: String) -> Self {
        Self { text, json: to_text(value), ..Self::default() }
    }
}

type Result<T = Answer> = std::result::Result<T, Error>;

/// An agent at the post office.
#[derive(Clone)]
pub struct Actions {
    pub office: PostOffice,
    pub voice: Voice,
}

/// As a digest lists it.
pub fn attachment_line(file: &Attachment) -> String {
    sortroom_core::mailbox::attachment_line(&file.name, file.size, &file.id)
}

/// `1 message`, `2 messages`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
