//! Messages. What never changes is stored as the JSON that readers get, so reading one is little more than a copy.

use std::fmt::Write;

use serde::Serialize;
use sortroom_core::json::{Json, to_text};
use sortroom_core::postoffice::wire::{Intent, MessageStatus, Outcome, Tier};

use super::{Ledger, Topic, missing, status_at};
use crate::id::{Id, Key, SYSTEM, org_of};
use crate::store::{StoreResult, params};
use crate::time::iso;

const MESSAGE: &str =
    "SELECT nonce, thread, sender, recipient, status, read_at, acked_at, body, doc FROM messages WHERE key = ?1";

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
}

/// A message that is yet to be addressed.
pub struct Letter<'a> {
    pub thread: Id,
    pub sender: Key,
    pub intent: Intent,
    pub content: Content<'a>,
    /// From [`Ledger::add_body`].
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

#[derive(Clone)]
pub struct MessageRecord {
    pub id: Id,
    pub thread: Key,
    pub sender: Key,
    pub recipient: Key,
    pub status: MessageStatus,
    pub read_at: Option<i64>,
    pub acked_at: Option<i64>,
    pub body: Option<Key>,
    pub doc: String,
}

impl MessageRecord {
    pub fn into_unread(self) -> Self {
        Self { status: MessageStatus::Sent, read_at: None, acked_at: None, ..self }
    }

    /// The message as a reader gets it. `body` is a JSON string, and `lease` has the number of attempts beside it.
    pub fn json(&self, body: Option<&str>, lease: Option<(Id, i64)>) -> String {
        let mut json = String::with_capacity(self.doc.len() + body.map_or(0, str::len) + 128);
        json.extend([self.doc.strip_suffix('}').unwrap_or_default(), r#","status":""#, self.status.word(), "\""]);
        for (field, moment) in [(r#","read_at":"#, self.read_at), (r#","acked_at":"#, self.acked_at)] {
            match moment {
                Some(moment) => json.extend([field, "\"", &iso(moment), "\""]),
                None => json.extend([field, "null"]),
            }
        }
        if let Some(body) = body {
            json.extend([r#","body":"#, body]);
        }
        if let Some((lease, attempts)) = lease {
            let _ = write!(json, r#","lease":"{lease}","attempts":{attempts}"#);
        }
        json + "}"
    }
}

impl Ledger {
    /// Stores a JSON string, and returns its key.
    pub fn add_body(&mut self, org: Key, json: &str) -> StoreResult<Key> {
        let key = self.count(org, 1)?;
        self.store.execute("INSERT INTO bodies (key, json) VALUES (?1, ?2)", params![key, json])?;
        Ok(key)
    }

    pub fn body(&mut self, key: Option<Key>) -> StoreResult<Option<String>> {
        let Some(key) = key else { return Ok(None) };
        let json = self
            .store
            .row("SELECT json FROM bodies WHERE key = ?1", params![key], |row| Ok(row.text(0)?.to_owned()))?;
        json.ok_or_else(|| missing("body", key)).map(Some)
    }

    pub fn post(&mut self, letter: &Letter, recipient: Key) -> StoreResult<MessageRecord> {
        let Letter { thread, sender, intent, ref content, body } = *letter;
        let id = self.new_id(org_of(recipient))?;
        let from = if sender == SYSTEM { None } else { Some(self.agent(sender)?.name) };
        let to = self.agent(recipient)?.name;
        let doc =
            to_text(&Doc { id, thread, from: from.as_deref(), to: &to, intent, content, created_at: &self.now_iso });
        self.store.execute(
            "INSERT INTO messages (key, nonce, thread, sender, recipient, status, acked, created_at, body, doc)
             VALUES (?1, ?2, ?3, ?4, ?5, 0, 0, ?6, ?7, ?8)",
            params![id.key, id.nonce, thread.key, sender, recipient, self.now, body, &*doc],
        )?;
        for party in [sender, recipient].into_iter().filter(|party| *party != SYSTEM) {
            self.join(thread.key, party, id.key)?;
        }
        self.count(recipient, 1)?;
        self.touch(Topic::Inbox(recipient));
        self.touch(Topic::Org(org_of(recipient)));
        let status = MessageStatus::Sent;
        Ok(MessageRecord {
            id,
            thread: thread.key,
            sender,
            recipient,
            status,
            read_at: None,
            acked_at: None,
            body,
            doc,
        })
    }

    pub fn expect_messages(&mut self, keys: &[Key]) {
        keys.iter().for_each(|key| self.store.expect(MESSAGE, params![*key]));
    }

    /// The reply to a send or an ack of these.
    pub fn message_reply(&mut self, messages: &[MessageRecord], with_list: bool) -> StoreResult<String> {
        let first = messages[0].json(self.body(messages[0].body)?.as_deref(), None);
        if !with_list {
            return Ok([r#"{"message":"#, &first, "}"].concat());
        }
        let all: Vec<_> = messages.iter().map(|message| message.json(None, None)).collect();
        Ok([r#"{"message":"#, &first, r#","messages":["#, &all.join(","), "]}"].concat())
    }

    pub(super) fn stored_message(&mut self, key: Key) -> StoreResult<Option<MessageRecord>> {
        self.store.row(MESSAGE, params![key], |row| {
            Ok(MessageRecord {
                id: Id { key, nonce: row.int(0)? },
                thread: row.int(1)?,
                sender: row.int(2)?,
                recipient: row.int(3)?,
                status: status_at(MessageStatus::ALL, row.int(4)?)?,
                read_at: row.maybe_int(5)?,
                acked_at: row.maybe_int(6)?,
                body: row.maybe_int(7)?,
                doc: row.text(8)?.to_owned(),
            })
        })
    }

    pub fn message(&mut self, key: Key) -> StoreResult<MessageRecord> {
        self.stored_message(key)?.ok_or_else(|| missing("message", key))
    }

    pub fn find_message(&mut self, org: Key, text: &str) -> StoreResult<Option<MessageRecord>> {
        let Some(id) = Id::parse(text, org) else { return Ok(None) };
        Ok(self.stored_message(id.key)?.filter(|message| message.id == id))
    }

    pub fn mark_read(&mut self, message: &MessageRecord) -> StoreResult<()> {
        if message.status != MessageStatus::Sent {
            return Ok(());
        }
        self.touch(Topic::Org(org_of(message.recipient)));
        self.store
            .execute("UPDATE messages SET status = 1, read_at = ?2 WHERE key = ?1", params![message.id.key, self.now])
    }

    pub fn mark_acked(&mut self, message: &mut MessageRecord) -> StoreResult<()> {
        if message.status == MessageStatus::Acked {
            return Ok(());
        }
        (message.status, message.acked_at) = (MessageStatus::Acked, Some(self.now));
        self.count(message.recipient, -1)?;
        self.touch(Topic::Org(org_of(message.recipient)));
        let sql = "UPDATE messages SET status = 2, acked = 1, acked_at = ?2 WHERE key = ?1";
        self.store.execute(sql, params![message.id.key, self.now])
    }

    pub fn oldest_unacked_at(&mut self, agent: Key) -> StoreResult<Option<i64>> {
        let sql = "SELECT created_at FROM messages WHERE recipient = ?1 AND status = ?2 ORDER BY key /*pg + 0 + 0 pg*/ LIMIT 1";
        let oldest = [self.store.int(sql, params![agent, 0])?, self.store.int(sql, params![agent, 1])?];
        Ok(oldest.into_iter().flatten().min())
    }
}
