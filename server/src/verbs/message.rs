//! Messages as JSON. What never changes is stored as the text that readers get, so reading one is little more than a copy.

use serde::{Deserialize, Serialize};
use sortroom_core::json::{Json, to_text};
use sortroom_core::postoffice::wire::{Attachment, Intent, MessageStatus, Outcome, Tier};

use crate::id::{SYSTEM, org_of};
use crate::records::Records;
use crate::store::{Carrier, Id, Key, Message};
use crate::time::iso;

/// What a message says.
#[derive(Clone, Default, Serialize)]
pub struct Content<'a> {
    pub summary: &'a str,
    pub context_refs: &'a [String],
    pub request: Option<&'a str>,
    pub expected_output: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handoff: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify_after_ms: Option<u64>,
    /// It is delayed if this is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliver_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub attachments: &'a [Attachment],
}

/// A message that is yet to be addressed.
pub struct Draft<'a> {
    pub thread: Id,
    pub sender: Key,
    pub intent: Intent,
    pub content: Content<'a>,
    /// From [`Records::add_body`].
    pub body: Option<Key>,
}

#[derive(Serialize)]
struct Doc<'a> {
    id: Id,
    thread: Id,
    from: Option<&'a str>,
    to: &'a str,
    intent: Intent,
    #[serde(flatten)]
    content: &'a Content<'a>,
    created_at: &'a str,
}

impl Draft<'_> {
    pub fn doc(&self, records: &Records, id: Id, recipient: Key, created_at: &str) -> String {
        let Self { thread, sender, intent, ref content, .. } = *self;
        let from = (sender != SYSTEM).then(|| records.name_of(sender));
        to_text(&Doc { id, thread, from, to: records.name_of(recipient), intent, content, created_at })
    }

    /// What is for a retired agent goes to its heir. If it has none, it is only kept.
    pub fn post(&self, records: &mut Records, recipient: Key) -> Message {
        let reader = records.successor(recipient);
        let recipient = reader.unwrap_or(recipient);
        let id = records.new_id(org_of(recipient));
        let message = Message {
            id,
            origin: id.key,
            is_delayed: self.content.deliver_at.is_some(),
            thread: self.thread.key,
            sender: self.sender,
            recipient,
            created_at: records.now.wall,
            body: self.body,
            doc: self.doc(records, id, recipient, &records.now_iso).into(),
            tier: self.content.tier.unwrap_or(Tier::Normal),
            read_at: None,
            acked_at: None,
            run: None,
        };
        records.add_message(message.clone());
        if reader.is_none() {
            records.mark_acked(id.key);
        }
        records.carry(Carrier(id.key, false), self.thread.key, self.content.attachments);
        message
    }
}

/// Whether it is one agent's word to another, and no part of a run or a handoff.
pub fn is_talk(message: &Message) -> bool {
    #[derive(Deserialize)]
    struct Kind {
        outcome: Option<Outcome>,
        handoff: Option<String>,
    }
    let is_plain = |kind: Kind| kind.outcome.is_none() && kind.handoff.is_none();
    message.sender != SYSTEM && message.run.is_none() && serde_json::from_str(&message.doc).is_ok_and(is_plain)
}

/// The message as a reader gets it. `body` is a JSON string.
pub fn shown(message: &Message, body: Option<&str>) -> String {
    with_status(&message.doc, message.status(), [message.read_at, message.acked_at], body)
}

/// The same for one that has just been sent.
pub fn shown_new(doc: &str, is_delayed: bool, body: Option<&str>) -> String {
    with_status(doc, if is_delayed { MessageStatus::Delayed } else { MessageStatus::Sent }, [None, None], body)
}

fn with_status(doc: &str, status: MessageStatus, moments: [Option<i64>; 2], body: Option<&str>) -> String {
    let mut json = String::with_capacity(doc.len() + body.map_or(0, str::len) + 192);
    json.extend([doc.strip_suffix('}').unwrap_or_default(), r#","status":""#, status.word(), "\""]);
    for (field, moment) in [r#","read_at":"#, r#","acked_at":"#].into_iter().zip(moments) {
        match moment {
            Some(moment) => json.extend([field, "\"", &iso(moment), "\""]),
            None => json.extend([field, "null"]),
        }
    }
    json.extend(body.into_iter().flat_map(|body| [r#","body":"#, body]));
    json + "}"
}
