//! A2A's errors, with the codes that the official SDKs give them.

use serde::Deserialize;
use serde_json::{Value, json};
use sortroom_server::Reply;

use crate::a2a::Version;
use crate::a2a::json::object;

pub struct Fault {
    pub kind: Kind,
    message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Parse,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    TaskNotFound,
    NotCancelable,
    NoPush,
    Unsupported,
    NoExtendedCard,
    Version,
    /// A2A has no error for it, so this status tells it in every binding.
    Http(u16),
}

/// A call that the post office did not carry out.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Refusal {
    #[serde(skip)]
    pub status: u16,
    pub error: String,
    pub detail: String,
    pub earlier: Option<String>,
}

impl From<Reply> for Refusal {
    fn from(reply: Reply) -> Self {
        Self { status: reply.status, ..serde_json::from_str(&reply.body).unwrap_or_default() }
    }
}

impl From<Refusal> for Fault {
    fn from(Refusal { status, error, detail, .. }: Refusal) -> Self {
        match (status, error.as_str()) {
            (_, "unknown_run") => Self::no_task(),
            (_, "run_settled") => Self::new(Kind::NotCancelable, detail),
            (400, _) | (_, "unknown_file") => Self::invalid(detail),
            _ => Self::new(Kind::Http(status), detail),
        }
    }
}

impl From<Reply> for Fault {
    fn from(reply: Reply) -> Self {
        Refusal::from(reply).into()
    }
}

impl Fault {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::InvalidParams, message)
    }

    pub fn no_task() -> Self {
        Self::new(Kind::TaskNotFound, "Task not found")
    }

    pub fn no_agent(name: &str) -> Self {
        Self::new(Kind::Http(404), format!("There is no agent {name:?}."))
    }

    pub fn no_push() -> Self {
        Self::new(Kind::NoPush, "Push notifications are not supported. Subscribe to the task, or get it.")
    }

    /// Its code in JSON-RPC, its status in HTTP and in gRPC, and its reason.
    fn codes(&self) -> (i32, u16, &'static str, &'static str) {
        const ARGUMENT: &str = "INVALID_ARGUMENT";
        const PRECONDITION: &str = "FAILED_PRECONDITION";
        match self.kind {
            Kind::Parse => (-32700, 400, ARGUMENT, "INVALID_REQUEST"),
            Kind::InvalidRequest => (-32600, 400, ARGUMENT, "INVALID_REQUEST"),
            Kind::MethodNotFound => (-32601, 404, "NOT_FOUND", "METHOD_NOT_FOUND"),
            Kind::InvalidParams => (-32602, 400, ARGUMENT, "INVALID_PARAMS"),
            Kind::TaskNotFound => (-32001, 404, "NOT_FOUND", "TASK_NOT_FOUND"),
            Kind::NotCancelable => (-32002, 400, PRECONDITION, "TASK_NOT_CANCELABLE"),
            Kind::NoPush => (-32003, 400, PRECONDITION, "PUSH_NOTIFICATION_NOT_SUPPORTED"),
            Kind::Unsupported => (-32004, 400, PRECONDITION, "UNSUPPORTED_OPERATION"),
            Kind::NoExtendedCard => (-32007, 400, PRECONDITION, "EXTENDED_AGENT_CARD_NOT_CONFIGURED"),
            Kind::Version => (-32009, 400, PRECONDITION, "VERSION_NOT_SUPPORTED"),
            Kind::Http(401) => (-32000, 401, "UNAUTHENTICATED", ""),
            Kind::Http(403) => (-32000, 403, "PERMISSION_DENIED", ""),
            Kind::Http(404) => (-32000, 404, "NOT_FOUND", ""),
            Kind::Http(429) => (-32000, 429, "RESOURCE_EXHAUSTED", ""),
            Kind::Http(status @ 500..) => (-32603, status, "UNAVAILABLE", "INTERNAL_ERROR"),
            Kind::Http(status) => (-32000, status, PRECONDITION, ""),
        }
    }

    pub fn status(&self) -> u16 {
        self.codes().1
    }

    fn details(&self) -> Value {
        let (info, (.., reason)) = ("type.googleapis.com/google.rpc.ErrorInfo", self.codes());
        let details = || json!([{ "@type": info, "reason": reason, "domain": "a2a-protocol.org", "metadata": {} }]);
        (!reason.is_empty()).then(details).into()
    }

    pub fn in_json_rpc(self, version: Version) -> Value {
        let data = version.pick(self.details(), Value::Null);
        object([("code", self.codes().0.into()), ("message", self.message.into()), ("data", data)])
    }

    pub fn in_rest(self) -> Value {
        let ((_, code, status, _), details) = (self.codes(), self.details());
        object([
            ("code", code.into()),
            ("status", status.into()),
            ("message", self.message.into()),
            ("details", details),
        ])
    }
}
