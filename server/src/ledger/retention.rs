//! Finds and deletes what is old and done with.
//!
//! What is acked or ended stays so, and therefore the finding needs no transaction.

use super::receipts::RECEIPT_LIFETIME_MS;
use super::{Ledger, MessageRecord};
use crate::id::{KEYS_PER_ORG, Key};
use crate::store::{StoreResult, params};

const ROWS_AT_ONCE: i64 = 1000;

/// What one prune may touch in one organisation.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub org: Key,
    /// The key of its oldest message.
    pub first: Key,
    /// The last key when the prune began. Later rows have receipts and runs that it has not looked at.
    pub last: Key,
    pub now: i64,
    pub cutoff: i64,
}

/// A row that was looked at. `P` is its place in its table's order.
pub struct Seen<P> {
    pub place: P,
    pub chore: Option<Chore>,
}

#[derive(Clone, Default)]
pub struct ReceiptPlace {
    agent: Key,
    verb: i64,
    key: String,
}

pub enum Chore {
    DropReceipt(ReceiptPlace),
    /// A live receipt whose messages may be about to go needs a reply of its own.
    DetachReceipt(ReceiptPlace, std::ops::Range<Key>),
    DropMessage {
        key: Key,
        thread: Key,
        created_at: i64,
        body: Option<Key>,
        with_run: bool,
    },
    DropHandoff(Key),
}

impl Ledger {
    pub fn orgs(&mut self) -> StoreResult<Vec<Key>> {
        self.store.ints("SELECT key FROM orgs ORDER BY key", &[])
    }

    /// Makes every cursor so far unknown.
    pub fn renew_epochs(&mut self) -> StoreResult<()> {
        let orgs = self.orgs()?;
        self.transaction(orgs.clone(), self.now, |ledger| {
            orgs.iter().try_for_each(|org| {
                let epoch = ledger.new_nonce();
                ledger.store.execute("UPDATE orgs SET epoch = ?2 WHERE key = ?1", params![*org, epoch])
            })
        })
    }

    pub fn plan_sweep(&mut self, org: Key, now: i64, cutoff: i64) -> StoreResult<Sweep> {
        let last = self.transaction(vec![org], now, |ledger| ledger.counter(org))?;
        let sql = "SELECT key FROM messages WHERE key > ?1 AND key <= ?2 ORDER BY key LIMIT 1";
        let first = self.store.int(sql, params![org, last])?.unwrap_or(last);
        Ok(Sweep { org, first, last, now, cutoff })
    }

    pub fn sweep_receipts(
        &mut self,
        sweep: Sweep,
        after: Option<&ReceiptPlace>,
    ) -> StoreResult<Vec<Seen<ReceiptPlace>>> {
        let after = after.cloned().unwrap_or(ReceiptPlace { agent: sweep.org, ..ReceiptPlace::default() });
        let sql = "SELECT agent, verb, idempotency_key, created_at, first_message, messages FROM receipts
                   WHERE (agent, verb, idempotency_key) > (?1, ?2, ?3) AND agent < ?4
                   ORDER BY agent, verb, idempotency_key LIMIT ?5";
        let values = params![after.agent, after.verb, &*after.key, sweep.org + KEYS_PER_ORG, ROWS_AT_ONCE];
        self.store.rows(sql, values, |row| {
            let place = ReceiptPlace { agent: row.int(0)?, verb: row.int(1)?, key: row.text(2)?.to_owned() };
            let chore = match (row.int(3)?, row.maybe_int(4)?) {
                (at, _) if at <= sweep.now - RECEIPT_LIFETIME_MS => Some(Chore::DropReceipt(place.clone())),
                (at, Some(first)) if at <= sweep.cutoff => {
                    Some(Chore::DetachReceipt(place.clone(), first..first + row.int(5)?))
                }
                _ => None,
            };
            Ok(Seen { place, chore })
        })
    }

    /// A request stays for as long as its run, and goes with it.
    pub fn sweep_messages(&mut self, sweep: Sweep, after: Option<&Key>) -> StoreResult<Vec<Seen<Key>>> {
        let sql = "SELECT key, thread, created_at, body, acked_at,
                     (SELECT status FROM runs WHERE runs.key = messages.key),
                     (SELECT ended_at FROM runs WHERE runs.key = messages.key)
                   FROM messages WHERE key > ?1 AND key <= ?2 ORDER BY key LIMIT ?3";
        self.store.rows(sql, params![*after.unwrap_or(&sweep.org), sweep.last, ROWS_AT_ONCE], |row| {
            let (key, thread, created_at, body) = (row.int(0)?, row.int(1)?, row.int(2)?, row.maybe_int(3)?);
            let with_run = row.maybe_int(5)?.is_some();
            let done_at = row.maybe_int(if with_run { 6 } else { 4 })?;
            let is_old = done_at.is_some_and(|at| at.max(created_at) <= sweep.cutoff);
            Ok(Seen {
                place: key,
                chore: is_old.then_some(Chore::DropMessage { key, thread, created_at, body, with_run }),
            })
        })
    }

    pub fn sweep_handoffs(&mut self, sweep: Sweep, after: Option<&Key>) -> StoreResult<Vec<Seen<Key>>> {
        let sql = "SELECT key, status, created_at FROM handoffs WHERE key > ?1 AND key <= ?2 ORDER BY key LIMIT ?3";
        self.store.rows(sql, params![*after.unwrap_or(&sweep.org), sweep.last, ROWS_AT_ONCE], |row| {
            let (key, is_old) = (row.int(0)?, row.int(1)? != 0 && row.int(2)? <= sweep.cutoff);
            Ok(Seen { place: key, chore: is_old.then_some(Chore::DropHandoff(key)) })
        })
    }

    /// Messages must come in the order of their keys, so that a run has gone before the text that it shares.
    pub fn do_chore(&mut self, chore: &Chore) -> StoreResult<()> {
        match *chore {
            // The key may have been used again since the receipt was found, hence each last condition.
            Chore::DropReceipt(ReceiptPlace { agent, verb, ref key }) => self.store.execute(
                "DELETE FROM receipts WHERE agent = ?1 AND verb = ?2 AND idempotency_key = ?3 AND created_at <= ?4",
                params![agent, verb, &**key, self.now - RECEIPT_LIFETIME_MS],
            ),
            Chore::DetachReceipt(ReceiptPlace { agent, verb, ref key }, ref keys) => {
                let stored: StoreResult<Vec<_>> = keys.clone().map(|key| self.stored_message(key)).collect();
                // One is missing only if another prune has already been here.
                let Some(messages): Option<Vec<_>> = stored?.into_iter().collect() else { return Ok(()) };
                let messages: Vec<_> = messages.into_iter().map(MessageRecord::into_unread).collect();
                let reply = self.message_reply(&messages, true)?;
                self.store.execute(
                    "UPDATE receipts SET reply = ?5, first_message = NULL, messages = NULL
                     WHERE agent = ?1 AND verb = ?2 AND idempotency_key = ?3 AND first_message = ?4",
                    params![agent, verb, &**key, keys.start, &*reply],
                )
            }
            Chore::DropMessage { key, thread, created_at, body, with_run } => {
                self.store.execute("DELETE FROM messages WHERE key = ?1", params![key])?;
                if with_run {
                    self.store.execute("DELETE FROM runs WHERE key = ?1", params![key])?;
                }
                if body.is_some() {
                    // The messages that share a body have the keys just after its own.
                    let sql = "DELETE FROM bodies WHERE key = ?1
                               AND key <> coalesce((SELECT body FROM messages WHERE key > ?1 ORDER BY key LIMIT 1), 0)";
                    self.store.execute(sql, params![body])?;
                }
                self.store.execute(
                    "UPDATE threads SET last_pruned_at = ?2 WHERE key = ?1 AND (last_pruned_at IS NULL OR last_pruned_at < ?2)",
                    params![thread, created_at],
                )
            }
            Chore::DropHandoff(key) => {
                self.store.execute("DELETE FROM offers WHERE key = ?1", params![key])?;
                self.store.execute("DELETE FROM handoffs WHERE key = ?1", params![key])
            }
        }
    }
}
