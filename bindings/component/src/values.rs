//! The core's types as the WIT's, and back.

use serde_json::json;
use sortroom_core::delegation::{DetachedDelegationOutcome, DetachedDelegationReceipt};
use sortroom_core::inbox::InboxKind;
use sortroom_core::postoffice::{Code, Error, wire};

use crate::calls::{CallError, ErrorCode};
use crate::digests::EntryKind;
use crate::mail::{Attachment, Ending, Intent, Message, MessageStatus, Tier};
use crate::receipts::{Outcome, Receipt};

macro_rules! words {
    ($($core:ty = $wit:ty { $($variant:ident),* })*) => {$(
        impl From<$core> for $wit {
            fn from(word: $core) -> Self {
                match word { $(<$core>::$variant => Self::$variant),* }
            }
        }

        impl From<$wit> for $core {
            fn from(word: $wit) -> Self {
                match word { $(<$wit>::$variant => Self::$variant),* }
            }
        }
    )*};
}

words! {
    wire::Tier = Tier { Critical, Urgent, Normal, Deferred }
    wire::Intent = Intent { Inform, Request, Respond, HandoffRequest, HandoffRespond }
    wire::MessageStatus = MessageStatus { Sent, Read, Acked, Delayed }
    wire::Outcome = Ending { Delivered, Failed, Cancelled }
    InboxKind = EntryKind { Update, Urgent, Final, Message, Completed }
    Code = ErrorCode { NotConfigured, Unauthorized, Forbidden, NotFound, Rejected, Unavailable }
}

impl From<Error> for CallError {
    fn from(Error { error, code, maybe_applied, hint, status, reason, retry_after_ms }: Error) -> Self {
        Self { code: code.into(), text: error, maybe_applied, hint, status, reason, retry_after_ms }
    }
}

impl From<DetachedDelegationReceipt> for Receipt {
    fn from(DetachedDelegationReceipt { agent, run_id, note, .. }: DetachedDelegationReceipt) -> Self {
        Self { agent, run_id, note }
    }
}

impl From<DetachedDelegationOutcome> for Outcome {
    fn from(DetachedDelegationOutcome { status, agent, run_id, text, error, .. }: DetachedDelegationOutcome) -> Self {
        Self { status: status.into(), agent, run_id, text, error }
    }
}

impl From<wire::Message> for Message {
    fn from(row: wire::Message) -> Self {
        let attachment =
            |wire::Attachment { id, name, r#type, size }| Attachment { id, name, media_type: r#type, size };
        Self {
            id: row.id,
            thread: row.thread,
            sender: row.from,
            to: row.to,
            intent: row.intent.into(),
            summary: row.summary,
            status: row.status.into(),
            tier: row.tier.map_or(Tier::Normal, Into::into),
            created_at: row.created_at,
            context_refs: row.context_refs,
            attachments: row.attachments.into_iter().flatten().map(attachment).collect(),
            request: row.request,
            expected_output: row.expected_output,
            body: row.body,
            meta: row.meta.map(|meta| meta.text().into()),
            reply_to: row.reply_to,
            deadline_at: row.deadline_at,
            outcome: row.outcome.map(Into::into),
            agent: row.agent,
            handoff: row.handoff,
        }
    }
}

/// The fields that a digest shows, as the post office writes them.
pub fn row(message: &Message) -> String {
    let file =
        |file: &Attachment| json!({ "id": file.id, "name": file.name, "type": file.media_type, "size": file.size });
    json!({
        "id": message.id,
        "thread": message.thread,
        "from": message.sender,
        "intent": wire::Intent::from(message.intent),
        "summary": message.summary,
        "context_refs": message.context_refs,
        "attachments": message.attachments.iter().map(file).collect::<Vec<_>>(),
        "request": message.request,
        "expected_output": message.expected_output,
        "body": message.body,
        "reply_to": message.reply_to,
        "deadline_at": message.deadline_at,
        "outcome": message.outcome.map(wire::Outcome::from),
        "agent": message.agent,
        "handoff": message.handoff,
    })
    .to_string()
}
