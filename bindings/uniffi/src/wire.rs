//! The core's own types, described to uniffi. A field or a word that is missing here is a compile error.

use sortroom::Json;
use sortroom::delegation::{Delegate, DetachedDelegationOutcome, DetachedDelegationReceipt, DetachedDelivery};
use sortroom::inbox::InboxKind;
use sortroom::wire::*;
use sortroom_core::delegation::Started;

use crate::error::PostOfficeError;

/// Fields after `optional` are `Option`s that a caller may leave out.
macro_rules! records {
    ($($name:ident { $($field:ident: $type:ty),* } $(optional { $($optional:ident: $optional_type:ty),* })?;)*) => {$(
        #[uniffi::remote(Record)]
        pub struct $name {
            $(pub $field: $type,)*
            $($(#[uniffi(default = None)] pub $optional: Option<$optional_type>,)*)?
        }
    )*};
}

macro_rules! words {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[uniffi::remote(Enum)]
        pub enum $name { $($variant),* }
    )*};
}

uniffi::custom_type!(Json, String, {
    remote,
    lower: |json| json.text().to_owned(),
    try_lift: |text| serde_json::from_str(&text).map_err(|cause| {
        PostOfficeError::from(sortroom::Error::unsendable(&cause.to_string())).into()
    }),
});

#[uniffi::remote(Enum)]
pub enum Recipients {
    One(String),
    Many(Vec<String>),
}

words! {
    Tier { Critical, Urgent, Normal, Deferred }
    Intent { Inform, Request, Respond, HandoffRequest, HandoffRespond }
    SendIntent { Inform, Request, Respond }
    MessageStatus { Sent, Read, Acked, Delayed }
    HandoffStatus { Open, Accepted, Declined, Expired, Replaced }
    RunStatus { Started, Delivered, Failed, Cancelled }
    Outcome { Delivered, Failed, Cancelled }
    Started { Started }
    Stage { Queued, Working, Waiting, Delayed }
    MailBox { Sent, Thread, All, Received }
    View { Threads, Handoffs, Runs }
    Order { Oldest, Newest, Tier }
    InboxKind { Update, Urgent, Final, Message, Completed }
}

records! {
    AgentsCreate { name: String } optional {
        description: String, groups: Vec<String>, scopes: Vec<String>, idempotency_key: String
    };
    AgentsUpdate {} optional { name: String, description: String, groups: Vec<String>, idempotency_key: String };
    AgentsRetire { name: String } optional { forward_to: String, idempotency_key: String };
    ThreadsOpen { subject: String } optional { project: String, intent: String, idempotency_key: String };
    MessagesSend {} optional {
        to: Recipients, thread: String, summary: String, intent: SendIntent, context_refs: Vec<String>,
        request: String, expected_output: String, tier: Tier, body: String, meta: Json, reply_to: String,
        deadline_ms: u64, outcome: Outcome, idempotency_key: String, subject: String, delay_ms: u64, retries: u32,
        attachments: Vec<String>, traceparent: String, parent: String, lease: String, key: String, awaited: bool,
        notify_after_ms: u64, break_loops: bool
    };
    MessagesRead {} optional {
        thread: String, status: String, limit: u64, wait_ms: u64, after: String, peek: bool, r#box: MailBox,
        view: View, id: String, from: String, to: String, order: Order, bodies: bool, lease_ms: u64,
        renew: Vec<String>, release: Vec<String>, working: Vec<String>, tier: Tier, parent: String
    };
    MessagesSearch { query: String } optional { thread: String, from: String, to: String, limit: u64, after: String };
    MessagesWithdraw { message: String } optional { idempotency_key: String };
    RunsProgress { run: String, text: String } optional { data: Json };
    RunsRetry { lease: String } optional { delay_ms: u64, error: String };
    RunsAttach { run: String, file: String };
    RunsWatch { run: String } optional { version: u64, wait_ms: u64 };
    HandoffRequest { thread: String } optional {
        to: String, summary: String, deadline_ms: u64, idempotency_key: String
    };
    HandoffRespond { thread: String, accept: bool } optional { summary: String, idempotency_key: String, handoff: String };
    Delegate { to: String, summary: String } optional {
        thread: String, deadline_ms: u64, delivery: DetachedDelivery, parent_run_id: String, idempotency_key: String,
        intent: SendIntent, context_refs: Vec<String>, request: String, expected_output: String, tier: Tier,
        body: String, meta: Json, reply_to: String, retries: u32, delay_ms: u64, key: String, traceparent: String,
        attachments: Vec<String>, notify_after_ms: u64
    };

    Agent { id: String, name: String, online: bool, last_seen_at: Option<String> } optional {
        unacked: u64, oldest_unacked_at: Option<String>, open_runs: u64, has_token: bool, description: String,
        groups: Vec<String>
    };
    Message {
        id: String, thread: String, from: Option<String>, to: String, intent: Intent, summary: String,
        context_refs: Vec<String>, request: Option<String>, expected_output: Option<String>, status: MessageStatus,
        created_at: String, read_at: Option<String>, acked_at: Option<String>
    } optional {
        tier: Tier, body: String, meta: Json, reply_to: String, deadline_ms: u64, deadline_at: String,
        outcome: Outcome, agent: String, handoff: String, lease: String, attempts: u32, retries: u32, retried: u32,
        deliver_at: String, parent: String, traceparent: String, attachments: Vec<Attachment>, notify_after_ms: u64,
        forwarded_from: String, snippet: String
    };
    Attachment { id: String, name: String, r#type: String, size: u64 };
    Thread {
        id: String, subject: String, project: Option<String>, intent: Option<String>, owner: String,
        participants: Vec<String>, created_at: String, last_message_at: Option<String>
    };
    Handoff {
        id: String, thread: String, from: String, to: Vec<String>, declined: Vec<String>, status: HandoffStatus,
        created_at: String, deadline_at: String
    };
    Run {
        id: String, thread: String, from: String, to: String, summary: String, status: RunStatus, created_at: String,
        deadline_at: String, ended_at: Option<String>, attempts: u32
    } optional {
        text: String, error: String, meta: Json, tier: Tier, stage: Stage, stage_since: String, due_at: String,
        progress: Progress, parent: String, has_children: bool, retries: u32, retried: u32, last_error: String,
        attachments: Vec<Attachment>, outcome_message: String, version: u64
    };

    AgentReply { agent: Agent } optional { ignored: Vec<String> };
    NewAgentReply { agent: Agent, token: String } optional { ignored: Vec<String> };
    RunReply { run: Run } optional { ignored: Vec<String> };
    AgentsReply { caller: String, scopes: Vec<String>, agents: Vec<Agent> } optional { ignored: Vec<String> };
    ThreadReply { thread: Thread } optional { ignored: Vec<String> };
    MessageReply { message: Message } optional {
        messages: Vec<Message>, ignored: Vec<String>, offline: Vec<String>, turns: u32
    };
    MessagesPage { messages: Vec<Message>, cursor: String } optional { ignored: Vec<String> };
    HandoffReply { handoff: Handoff } optional { ignored: Vec<String> };
    HandoffResponseReply { handoff: Handoff, thread: Thread } optional { ignored: Vec<String> };

    DetachedDelivery { thread_id: String, tool_call_id: String };
    DetachedDelegationReceipt { detached: bool, status: Started, agent: String, run_id: String, note: String } optional {
        offline: Vec<String>, stage: Stage, progress: Progress
    };
    Progress { text: String, at: String } optional { data: Json };
    DetachedDelegationOutcome { detached: bool, status: Outcome, agent: String, run_id: String } optional {
        text: String, error: String, attachments: Vec<Attachment>
    };
}
