//! The first success of each write, under its idempotency key.

use sortroom_core::postoffice::Verb;

use super::Ledger;
use crate::id::Key;
use crate::store::{StoreResult, params};

pub const RECEIPT_LIFETIME_MS: i64 = 24 * 3_600_000;
const RECEIPT: &str = "SELECT fingerprint, reply, first_message, messages FROM receipts
                       WHERE agent = ?1 AND verb = ?2 AND idempotency_key = ?3 AND created_at > ?4";

pub enum Success {
    Reply(String),
    /// A send's reply can be made again from its messages, whose keys are consecutive.
    Messages {
        first: Key,
        count: i64,
    },
}

pub struct Receipt {
    pub fingerprint: i64,
    pub success: Success,
}

impl Ledger {
    pub fn expect_receipt(&mut self, agent: Key, verb: Verb, key: &str) {
        self.store.expect(RECEIPT, params![agent, verb as i64, key, self.now - RECEIPT_LIFETIME_MS]);
    }

    pub fn receipt(&mut self, agent: Key, verb: Verb, key: &str) -> StoreResult<Option<Receipt>> {
        self.store.row(RECEIPT, params![agent, verb as i64, key, self.now - RECEIPT_LIFETIME_MS], |row| {
            let success = match row.maybe_text(1)? {
                Some(reply) => Success::Reply(reply.to_owned()),
                None => Success::Messages { first: row.int(2)?, count: row.int(3)? },
            };
            Ok(Receipt { fingerprint: row.int(0)?, success })
        })
    }

    /// Replaces any receipt under this key, which can only be one that has run out.
    pub fn keep_receipt(&mut self, agent: Key, verb: Verb, key: &str, receipt: &Receipt) -> StoreResult<()> {
        let (reply, first, count) = match &receipt.success {
            Success::Reply(reply) => (Some(reply.as_str()), None, None),
            Success::Messages { first, count } => (None, Some(*first), Some(*count)),
        };
        self.store.execute(
            "INSERT INTO receipts (agent, verb, idempotency_key, fingerprint, created_at, reply, first_message, messages)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT (agent, verb, idempotency_key)
             DO UPDATE SET fingerprint = excluded.fingerprint, created_at = excluded.created_at, reply = excluded.reply,
               first_message = excluded.first_message, messages = excluded.messages",
            params![agent, verb as i64, key, receipt.fingerprint, self.now, reply, first, count],
        )
    }
}
