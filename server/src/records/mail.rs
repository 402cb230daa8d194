//! Messages, their bodies and the receipts for them.

use std::sync::Arc;

use super::{ROW_BYTES, Records, Unready};
use crate::id::{SYSTEM, org_of};
use crate::store::{Changes, Id, Key, Message, MessageChange, Prunable, Receipt, ReceiptKey, Run, StoreResult, Topic};
use crate::time::Now;

/// History is indexed in steps of up to twice this many keys, once this many are waiting.
const INDEX_KEYS: i64 = 4096;
/// An organisation that has been quiet for a while is indexed from this many.
const QUIET_INDEX_KEYS: i64 = 64;
const QUIET_MS: i64 = 1000;

pub(super) fn size(message: &Message) -> usize {
    message.doc.len() + message.run.as_deref().map_or(0, super::runs::size)
}

impl Records {
    pub fn message(&self, key: Key) -> Option<&Message> {
        self.get(&self.rows.messages, &key, |lookups| &mut lookups.messages)?.as_ref()
    }

    /// The message that was sent with this key, wherever it is now.
    pub fn message_from(&self, origin: Key) -> Option<&Message> {
        match self.get(&self.rows.messages, &origin, |lookups| &mut lookups.messages)? {
            Some(message) => Some(message).filter(|message| message.origin == origin),
            None => self.message((*self.get(&self.rows.moves, &origin, |lookups| &mut lookups.moves)?)?),
        }
    }

    pub fn find_message(&self, org: Key, text: &str) -> Option<&Message> {
        Id::parse(text, org).and_then(|id| self.message_from(id.key).filter(|message| message.known_id() == id))
    }

    /// A JSON string.
    pub fn body(&self, key: Option<Key>) -> Option<&str> {
        self.get(&self.rows.bodies, &key?, |lookups| &mut lookups.bodies)?.as_deref()
    }

    pub fn unacked(&self, agent: Key) -> i64 {
        self.get(&self.rows.counters, &agent, |lookups| &mut lookups.counters).copied().unwrap_or(0)
    }

    pub fn receipt(&self, key: &ReceiptKey) -> Option<&Receipt> {
        self.get(&self.current.receipts, key, |lookups| &mut lookups.receipts)?.as_ref()
    }

    pub fn put_receipt(&mut self, key: ReceiptKey, receipt: Receipt) {
        self.changes(key.agent).receipts.insert(key.clone(), receipt.clone());
        self.current.receipts.insert(key, Some(receipt));
    }

    /// In a transaction of its own. Each is given with when it was made, and stays if it has been made anew since.
    pub fn delete_receipts(&mut self, receipts: Vec<(ReceiptKey, i64)>, now: Now) -> StoreResult<()> {
        if receipts.is_empty() {
            return Ok(());
        }
        let delete =
            |records: &mut Self| records.store.write(Changes { expired_receipts: receipts, ..Changes::default() });
        self.transaction([], now, delete).map(drop)
    }

    pub fn add_body(&mut self, org: Key, json: String) -> Key {
        let (key, json) = (self.new_id(org).key, Arc::<str>::from(json));
        self.rows.bytes += ROW_BYTES + json.len();
        self.changes(key).bodies.push((key, json.clone()));
        self.rows.bodies.insert(key, Some(json));
        key
    }

    /// Its thread has been looked up.
    pub fn add_message(&mut self, message: Message) {
        let Message { id: Id { key, .. }, thread, sender, recipient, is_delayed, .. } = message;
        [sender, if is_delayed { SYSTEM } else { recipient }]
            .into_iter()
            .filter(|party| *party != SYSTEM)
            .for_each(|party| self.join(thread, party, key));
        self.rows.last_messages.insert(thread, Some(message.created_at));
        self.rows.bytes += ROW_BYTES + message.doc.len();
        self.rows.messages.insert(key, Some(message));
        if !is_delayed {
            self.count_unacked(recipient, 1);
            self.touch(Topic::Inbox(recipient));
        }
        self.change_message(key, |change| (change.is_new, change.has_new_status) = (true, true));
    }

    /// Makes a message the newest unread mail of `recipient`, with its id and its run, which loses
    /// any lease. It and its thread have been looked up. Gives its new key.
    pub fn move_message(&mut self, key: Key, recipient: Key, doc: Arc<str>) -> Key {
        self.put_last(key, recipient, doc, false)
    }

    /// The same, except that a delayed message stays so.
    pub fn readdress(&mut self, key: Key, recipient: Key, doc: Arc<str>) -> Key {
        self.put_last(key, recipient, doc, self.message(key).is_some_and(|message| message.is_delayed))
    }

    fn put_last(&mut self, key: Key, recipient: Key, doc: Arc<str>, is_delayed: bool) -> Key {
        let Some(old) = self.take_out(key) else { return key };
        self.changes(key).vacated.push([old.recipient, key]);
        let id = Id { nonce: old.id.nonce, ..self.new_id(org_of(key)) };
        self.rows.moves.insert(old.origin, Some(id.key));
        let (created_at, read_at, acked_at) = (self.now.wall, None, None);
        self.add_message(Message { id, recipient, doc, created_at, read_at, acked_at, is_delayed, run: None, ..old });
        if let Some(run) = old.run.as_deref() {
            let due_at = run.due_at.filter(|_| is_delayed == old.is_delayed);
            let attempts = run.attempts - i64::from(run.lease.is_some());
            self.current.leases.push((key, None));
            self.put_run(id.key, Run { lease: None, due_at, attempts, ..run.clone() });
        }
        id.key
    }

    /// Only for one that is delayed, and has no run.
    pub fn delete_message(&mut self, key: Key) {
        self.take_out(key);
        self.touch(Topic::Org(org_of(key)));
        self.changes(key).pruned.push((Prunable::Messages, key));
    }

    fn take_out(&mut self, key: Key) -> Option<Message> {
        let message = self.rows.messages.get_mut(&key)?.take()?;
        self.current.pages.note(key, Some(message.recipient));
        if !message.is_delayed && message.acked_at.is_none() {
            self.count_unacked(message.recipient, -1);
        }
        Some(message)
    }

    pub fn mark_read(&mut self, key: Key) {
        let now = Some(self.now.wall);
        if let Some(&Message { recipient, read_at: None, acked_at: None, .. }) = self.message(key) {
            self.record_reading(recipient);
            self.change_message(key, |change| (change.message.read_at, change.has_new_status) = (now, true));
        }
    }

    pub fn mark_acked(&mut self, key: Key) {
        let now = Some(self.now.wall);
        if let Some(&Message { recipient, acked_at: None, .. }) = self.message(key) {
            self.count_unacked(recipient, -1);
            self.change_message(key, |change| (change.message.acked_at, change.has_new_status) = (now, true));
        }
    }

    pub(super) fn note_deadline(&mut self, at: i64) {
        self.current.soonest_deadline = Some(self.current.soonest_deadline.map_or(at, |soonest| soonest.min(at)));
    }

    fn count_unacked(&mut self, agent: Key, change: i64) {
        *self.changes(agent).counters.entry(agent).or_default() += change;
        self.rows.counters.entry(agent).and_modify(|count| *count += change);
    }

    /// Changes a message that has been looked up, both here and for the store.
    pub(super) fn change_message(&mut self, key: Key, edit: impl FnOnce(&mut MessageChange)) {
        let is_indexed = key <= self.head(org_of(key)).indexed;
        self.current.changed_orgs.insert(org_of(key));
        let Some(Some(message)) = self.rows.messages.get_mut(&key) else { return };
        let unchanged = || MessageChange {
            message: message.clone(),
            is_new: false,
            has_new_status: false,
            has_new_run: false,
            is_indexed,
        };
        let change = self.current.changes.messages.entry(key).or_insert_with(unchanged);
        edit(change);
        (message.read_at, message.acked_at, message.run) =
            (change.message.read_at, change.message.acked_at, change.message.run.clone());
        self.current.pages.note(key, Some(message.recipient));
        if change.has_new_status {
            self.touch(Topic::Org(org_of(key)));
        }
    }

    /// Those of these organisations, or else of all that this server knows, whose history should now be indexed.
    pub fn orgs_to_index(&self, among: Option<&[Key]>, steady: i64) -> Vec<Key> {
        let is_due = |org: &Key| {
            self.orgs.get(org).is_some_and(|state| {
                let least = if steady - state.grew_at >= QUIET_MS { QUIET_INDEX_KEYS } else { INDEX_KEYS };
                state.head.last_key - state.head.indexed >= least
            })
        };
        match among {
            Some(orgs) => orgs.iter().copied().filter(is_due).collect(),
            None => self.orgs.keys().copied().filter(is_due).collect(),
        }
    }

    /// One step, in a transaction that changes no message.
    pub fn index(&mut self, org: Key) -> Result<(), Unready> {
        self.ready()?;
        let head = &mut self.orgs.entry(org).or_default().head;
        let span = (head.indexed, head.last_key.min(head.indexed + 2 * INDEX_KEYS));
        head.indexed = span.1;
        self.changes(org).to_index.push(span);
        Ok(())
    }
}
