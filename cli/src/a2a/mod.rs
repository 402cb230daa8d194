//! A2A, in both directions: `serve` gives each agent an address, and `work` gives an A2A agent a mailbox.
//!
//! Both share one model, which reads either version of the protocol and writes the one that is asked for.

mod event;
mod json;
mod mail;
mod model;
mod part;
mod serve;
mod state;
mod work;

pub use serve::{public_url, routes};
pub use work::{Bridge, http_url};

const CARD_PATH: &str = ".well-known/agent-card.json";
const VERSION_HEADER: &str = "a2a-version";
const JSON_RPC: &str = "JSONRPC";
const HTTP_JSON: &str = "HTTP+JSON";
const EVENT_STREAM: &str = "text/event-stream";
/// The limit of a message's `attachments`.
const MAX_FILES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Version {
    /// 0.3.
    Old,
    /// 1.0.
    New,
}

impl Version {
    /// Only the major number counts, and none at all means 0.3.
    fn named(text: &str) -> Option<Self> {
        match text.trim().split('.').next() {
            Some("" | "0") => Some(Self::Old),
            Some("1") => Some(Self::New),
            _ => None,
        }
    }

    fn pick<T>(self, new: T, old: T) -> T {
        if self == Self::New { new } else { old }
    }

    fn number(self) -> &'static str {
        self.pick("1.0", "0.3")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    Push,
    ExtendedCard,
}

impl Method {
    /// Their names in JSON-RPC, in 1.0 and in 0.3.
    const NAMES: [(Self, &str, Option<&str>); 11] = [
        (Self::Send, "SendMessage", Some("message/send")),
        (Self::Stream, "SendStreamingMessage", Some("message/stream")),
        (Self::Get, "GetTask", Some("tasks/get")),
        (Self::List, "ListTasks", None),
        (Self::Cancel, "CancelTask", Some("tasks/cancel")),
        (Self::Subscribe, "SubscribeToTask", Some("tasks/resubscribe")),
        (Self::Push, "CreateTaskPushNotificationConfig", Some("tasks/pushNotificationConfig/set")),
        (Self::Push, "GetTaskPushNotificationConfig", Some("tasks/pushNotificationConfig/get")),
        (Self::Push, "ListTaskPushNotificationConfigs", Some("tasks/pushNotificationConfig/list")),
        (Self::Push, "DeleteTaskPushNotificationConfig", Some("tasks/pushNotificationConfig/delete")),
        (Self::ExtendedCard, "GetExtendedAgentCard", Some("agent/getAuthenticatedExtendedCard")),
    ];

    fn named(name: &str) -> Option<(Self, Version)> {
        let (method, new, _) = Self::NAMES.into_iter().find(|(_, new, old)| *new == name || *old == Some(name))?;
        Some((method, if new == name { Version::New } else { Version::Old }))
    }

    fn name(self, version: Version) -> Option<&'static str> {
        Self::NAMES.into_iter().find(|row| row.0 == self).and_then(|(_, new, old)| version.pick(Some(new), old))
    }

    fn streams(self) -> bool {
        matches!(self, Self::Stream | Self::Subscribe)
    }
}
