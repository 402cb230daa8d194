//! Replies, and the ways of saying no.

use serde::Serialize;
use sortroom_core::json::to_text;
use sortroom_core::postoffice::Verb;

use crate::Scope;
use crate::store::{Id, StoreError};

/// An HTTP status and a JSON body.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub body: String,
}

impl Reply {
    pub(crate) fn ok(body: String) -> Self {
        Self { status: 200, body }
    }
}

/// A call that was not carried out.
#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    #[serde(skip)]
    status: u16,
    pub error: &'static str,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    required: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    supported: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier: Option<Id>,
}

impl Refusal {
    pub fn new(status: u16, error: &'static str, detail: impl Into<String>) -> Self {
        Self { status, error, detail: detail.into(), required: None, supported: Vec::new(), earlier: None }
    }

    /// Fields that this verb cannot take.
    pub fn rejected(verb: Verb, detail: impl Into<String>) -> Self {
        let error = match verb {
            Verb::ChangesWatch => "read_rejected",
            Verb::AgentsList | Verb::ThreadsList | Verb::RunsList | Verb::FailuresList | Verb::MessagesCount => {
                "list_rejected"
            }
            Verb::AgentsCreate | Verb::AgentsUpdate | Verb::AgentsRetire => "agent_rejected",
            Verb::ThreadsOpen => "thread_rejected",
            Verb::MessagesSend | Verb::MessagesWithdraw => "message_rejected",
            Verb::MessagesRead => "read_rejected",
            Verb::MessagesSearch => "search_rejected",
            Verb::MessagesAck => "ack_rejected",
            Verb::HandoffRequest | Verb::HandoffRespond => "handoff_rejected",
            Verb::RunsProgress | Verb::RunsRetry | Verb::RunsAttach | Verb::RunsWatch => "run_rejected",
        };
        Self::new(400, error, detail)
    }

    pub fn unauthorized() -> Self {
        Self::new(401, "invalid_token", "The bearer token is missing, unknown, expired or revoked.")
    }

    pub fn stopped() -> Self {
        Self::new(503, "stopped", "The post office has stopped.")
    }

    pub fn requiring(self, scope: Scope) -> Self {
        Self { required: Some(scope.name()), ..self }
    }

    pub(crate) fn naming(self, earlier: Option<Id>) -> Self {
        Self { earlier, ..self }
    }

    pub fn supporting(self, supported: impl IntoIterator<Item = &'static str>) -> Self {
        Self { supported: supported.into_iter().collect(), ..self }
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self { status: refusal.status, body: to_text(&refusal) }
    }
}

impl From<&StoreError> for Refusal {
    /// The database's own words go to the log: they are the operator's business, not the caller's.
    fn from(error: &StoreError) -> Self {
        let (error, detail) = match error {
            StoreError::Full => ("disk_full", "The post office's disk is full."),
            StoreError::Locked => {
                ("store_locked", "Another process holds the lock on the post office's database, and may be stopped.")
            }
            StoreError::Moved(_) => ("store_unavailable", "The post office's database was moved, replaced or deleted."),
            _ => ("store_unavailable", "The post office cannot use its database just now."),
        };
        Self::new(503, error, detail)
    }
}

/// The start of a caller's text, for a message.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

pub fn quoted(text: &str) -> String {
    to_text(&excerpt(text, 80))
}
