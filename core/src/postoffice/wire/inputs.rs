//! The payload of each verb.

use serde::{Deserialize, Serialize};

use super::{Outcome, Tier, records, words};
use crate::json::Json;

words! {
    /// Why a message is sent.
    pub enum SendIntent { Inform = "inform", Request = "request", Respond = "respond" }

    /// Whose messages a read shows, in place of the caller's unacked mail.
    pub enum MailBox { Sent = "sent", Thread = "thread", All = "all", Received = "received" }

    /// Which rows a read shows in place of messages.
    pub enum View { Threads = "threads", Handoffs = "handoffs", Runs = "runs" }

    /// `tier` is for unacked mail: the most pressing first, and within a tier new before seen.
    pub enum Order { Oldest = "oldest", Newest = "newest", Tier = "tier" }
}

/// An agent's name or id, `"@group"` for a group's other members, `"*"` for every other agent, or a list of those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a name, or a list of names")]
pub enum Recipients {
    One(String),
    Many(Vec<String>),
}

impl From<&str> for Recipients {
    fn from(name: &str) -> Self {
        Self::One(name.to_owned())
    }
}

records! {
    #[derive(Default)]
    pub struct AgentsList {
        optional:
        /// Adds each agent's `unacked`, `oldest_unacked_at` and `open_runs`.
        pub stats: bool,
    }

    #[derive(Default)]
    pub struct ThreadsOpen {
        pub subject: String,
        optional:
        /// A UUID of your choosing that groups threads.
        pub project: String,
        pub intent: String,
        /// A repeat with this key within 24 hours returns the first success. Generated if unset.
        pub idempotency_key: String,
    }

    #[derive(Default)]
    pub struct MessagesSend {
        optional:
        /// Required unless `reply_to` is given.
        pub to: Recipients,
        /// Required unless `reply_to` or `subject` is given.
        pub thread: String,
        /// Opens a new thread with this subject, in the same step as the send.
        pub subject: String,
        /// Up to 2,048 characters. Required unless `outcome` is given.
        pub summary: String,
        /// Default `inform`.
        pub intent: SendIntent,
        pub context_refs: Vec<String>,
        pub request: String,
        pub expected_output: String,
        /// How soon the recipient's inbox shows it. Default `normal`.
        pub tier: Tier,
        /// Long text beside the summary, up to 256 KiB.
        pub body: String,
        /// Any JSON of the sender's, up to 16 KiB.
        pub meta: Json,
        /// The id of the message answered, from which `to` and `thread` default.
        pub reply_to: String,
        /// With intent `request`: starts a run, which fails unless it has ended by then.
        pub deadline_ms: u64,
        /// Ends the run that `reply_to` names.
        pub outcome: Outcome,
        /// Stores it now and delivers it this much later. A run's deadline counts from then.
        pub delay_ms: u64,
        /// How many times a run is tried again after its handler throws. Default 0.
        pub retries: u32,
        /// The ids of uploaded files.
        pub attachments: Vec<String>,
        /// A W3C trace context, which a run's children inherit.
        pub traceparent: String,
        /// Starts a child of this run, which the caller was given.
        pub parent: String,
        /// With `parent`: the lease under which the caller is working on it.
        pub lease: String,
        /// With `parent`: what the child is known by when its parent is run again, in place of its content.
        pub key: String,
        /// With `parent`: its handler waits for this child, whose outcome is therefore no mail.
        pub awaited: bool,
        /// With intent `request`: the sender is told if it lies unread this long. Default 15 minutes, and 0 for never.
        pub notify_after_ms: u64,
        /// Refuses it after 30 turns between the same agents with no person among them. The MCP tools set this.
        pub break_loops: bool,
        /// A repeat with this key within 24 hours returns the first success. Generated if unset.
        pub idempotency_key: String,
    }

    #[derive(Default)]
    pub struct MessagesRead {
        optional:
        pub thread: String,
        /// Only rows with this status. Never poll with `sent`: a reader that dies then never sees that mail again.
        pub status: String,
        /// Default 25, at most 100.
        pub limit: u64,
        /// Holds an empty read until something comes, up to 60,000.
        pub wait_ms: u64,
        /// The `cursor` of an earlier reply, to continue from.
        pub after: String,
        /// Marks nothing as read.
        pub peek: bool,
        pub r#box: MailBox,
        pub view: View,
        pub id: String,
        pub from: String,
        pub to: String,
        /// Only unacked mail of this tier.
        pub tier: Tier,
        /// Only the runs that are children of this one.
        pub parent: String,
        pub order: Order,
        /// `false` leaves out each message's `body` and each run's `text`.
        pub bodies: bool,
        /// Takes the requests of open runs, each under a lease this long.
        pub lease_ms: u64,
        /// Leases to extend. The reply has only those that are still held.
        pub renew: Vec<String>,
        /// Leases to give back, without spending an attempt.
        pub release: Vec<String>,
        /// With `lease_ms`: leases whose runs the caller is still working on, and is not to be given again.
        pub working: Vec<String>,
    }

    #[derive(Default)]
    pub struct MessagesAck {
        /// The message's id.
        pub message: String,
    }

    #[derive(Default)]
    pub struct MessagesWithdraw {
        /// The id of a delayed message that the caller sent.
        pub message: String,
        optional:
        /// A repeat with this key within 24 hours returns the first success. Generated if unset.
        pub idempotency_key: String,
    }

    #[derive(Default)]
    pub struct HandoffRequest {
        pub thread: String,
        optional:
        /// Default: the thread's other participants.
        pub to: String,
        pub summary: String,
        /// The offer expires after this long. Default 24 hours.
        pub deadline_ms: u64,
        /// A repeat with this key within 24 hours returns the first success. Generated if unset.
        pub idempotency_key: String,
    }

    #[derive(Default)]
    pub struct HandoffRespond {
        pub thread: String,
        pub accept: bool,
        optional:
        /// The id of the offer meant. The answer is refused if the thread has been offered again since.
        pub handoff: String,
        pub summary: String,
        /// A repeat with this key within 24 hours returns the first success. Generated if unset.
        pub idempotency_key: String,
    }
}
