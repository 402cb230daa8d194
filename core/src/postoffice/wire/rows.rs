//! The things that a post office keeps. Times are ISO 8601 in UTC.

use super::{records, words};
use crate::json::Json;

words! {
    /// How soon something should have its reader's attention, most pressing first.
    pub enum Tier { Critical = "critical", Urgent = "urgent", Normal = "normal", Deferred = "deferred" }

    pub enum Intent {
        Inform = "inform",
        Request = "request",
        Respond = "respond",
        HandoffRequest = "handoff_request",
        HandoffRespond = "handoff_respond",
    }

    // The server stores each of the three statuses as its place in its list, so their orders must stay.
    pub enum MessageStatus { Sent = "sent", Read = "read", Acked = "acked", Delayed = "delayed" }

    pub enum HandoffStatus {
        Open = "open",
        Accepted = "accepted",
        Declined = "declined",
        Expired = "expired",
        Replaced = "replaced",
    }

    pub enum RunStatus { Started = "started", Delivered = "delivered", Failed = "failed", Cancelled = "cancelled" }

    /// Where an open run is. `waiting` is for its children.
    pub enum Stage { Queued = "queued", Working = "working", Waiting = "waiting", Delayed = "delayed" }

    /// How a run ended.
    pub enum Outcome { Delivered = "delivered", Failed = "failed", Cancelled = "cancelled" }
}

records! {
    pub struct Agent {
        pub id: String,
        pub name: String,
        /// It has a live token, and is waiting for mail now or was seen within a minute.
        pub online: bool,
        pub last_seen_at: Option<String>,
        optional:
        /// What it is for, so that others can choose whom to ask.
        pub description: String,
        /// Those that it is in, if any. A send to `"@group"` reaches their members.
        pub groups: Vec<String>,
        /// False if all of its tokens are expired or revoked, and otherwise left out.
        pub has_token: bool,
        /// With `stats`: how many of its messages are not acked.
        pub unacked: u64,
        /// With `stats`: when the oldest of those was sent, or null if there is none.
        #[cfg_attr(feature = "schema", schemars(extend("x-nullable" = true)))]
        pub oldest_unacked_at: Option<String>,
        /// With `stats`: how many runs it has been given that have not ended.
        pub open_runs: u64,
    }

    pub struct Message {
        pub id: String,
        pub thread: String,
        /// The sender's name, or null on the post office's own notices.
        pub from: Option<String>,
        pub to: String,
        pub intent: Intent,
        pub summary: String,
        pub context_refs: Vec<String>,
        pub request: Option<String>,
        pub expected_output: Option<String>,
        /// In a read, the status from before that read.
        pub status: MessageStatus,
        pub created_at: String,
        pub read_at: Option<String>,
        pub acked_at: Option<String>,
        optional:
        pub tier: Tier,
        pub body: String,
        pub meta: Json,
        pub reply_to: String,
        pub deadline_ms: u64,
        /// On a request that starts a run, and on an offer.
        pub deadline_at: String,
        /// On the one message that tells a delegator how the run `reply_to` ended.
        pub outcome: Outcome,
        /// Beside `outcome`: the agent that the run was given to.
        pub agent: String,
        /// The id of the offer that this message makes, answers or closes.
        pub handoff: String,
        /// In a read with `lease_ms` or `renew`.
        pub lease: String,
        /// Beside `lease`: 1, and the lapses and retries that have been counted against the run.
        pub attempts: u32,
        pub retries: u32,
        /// Beside `lease`: how many of its `retries` the run has used.
        pub retried: u32,
        /// When a delayed message is, or was, due.
        pub deliver_at: String,
        /// The run whose child this request starts.
        pub parent: String,
        pub traceparent: String,
        pub notify_after_ms: u64,
        /// The retired agent that it was first sent to.
        pub forwarded_from: String,
        pub attachments: Vec<Attachment>,
        /// In a search, which leaves out `body`: the text around the first match, on one line.
        pub snippet: String,
    }

    pub struct Attachment {
        pub id: String,
        /// Only text, and never a path.
        pub name: String,
        pub r#type: String,
        /// In bytes.
        pub size: u64,
    }

    pub struct Progress {
        pub text: String,
        pub at: String,
        optional:
        pub data: Json,
    }

    pub struct Thread {
        pub id: String,
        pub subject: String,
        pub project: Option<String>,
        pub intent: Option<String>,
        pub owner: String,
        /// The opener, and everyone who has sent or received mail in it.
        pub participants: Vec<String>,
        pub created_at: String,
        pub last_message_at: Option<String>,
    }

    pub struct Handoff {
        pub id: String,
        pub thread: String,
        pub from: String,
        pub to: Vec<String>,
        /// Those of `to` who have declined.
        pub declined: Vec<String>,
        pub status: HandoffStatus,
        pub created_at: String,
        pub deadline_at: String,
    }

    pub struct Run {
        /// Also the id of its request.
        pub id: String,
        pub thread: String,
        pub from: String,
        pub to: String,
        pub summary: String,
        pub status: RunStatus,
        pub created_at: String,
        pub deadline_at: String,
        pub ended_at: Option<String>,
        pub attempts: u32,
        optional:
        /// The answer, on `delivered` only.
        pub text: String,
        /// The reason, on `failed` only.
        pub error: String,
        pub meta: Json,
        pub tier: Tier,
        /// Until it has ended.
        pub stage: Stage,
        pub stage_since: String,
        /// When a delayed run is due.
        pub due_at: String,
        /// The latest that its handler gave.
        pub progress: Progress,
        pub parent: String,
        pub has_children: bool,
        pub retries: u32,
        /// How many of them it has used.
        pub retried: u32,
        /// The last throw that was tried again.
        pub last_error: String,
        /// Its outcome's.
        pub attachments: Vec<Attachment>,
        /// The id of the message that tells how it ended.
        pub outcome_message: String,
        /// Goes up with each change.
        pub version: u64,
    }
}
