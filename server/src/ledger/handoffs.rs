//! Offers to hand a thread over.

use sortroom_core::postoffice::wire::{Handoff, HandoffStatus};

use super::{Ledger, Topic, missing, status_at};
use crate::id::{Id, Key, org_of};
use crate::store::{StoreResult, params};
use crate::time::iso;

pub struct HandoffRecord {
    pub id: Id,
    pub thread: Id,
    pub sender: Key,
    pub recipients: Vec<Key>,
    pub declined: Vec<Key>,
    pub status: HandoffStatus,
    pub created_at: i64,
    pub deadline_at: i64,
}

impl Ledger {
    pub fn add_handoff(
        &mut self,
        thread: Key,
        sender: Key,
        recipients: &[Key],
        deadline_at: i64,
    ) -> StoreResult<HandoffRecord> {
        let Id { key, nonce } = self.new_id(org_of(sender))?;
        self.store.execute(
            "INSERT INTO handoffs (key, nonce, thread, sender, status, created_at, deadline_at) VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6)",
            params![key, nonce, thread, sender, self.now, deadline_at],
        )?;
        for recipient in recipients {
            self.store.execute(
                "INSERT INTO offers (key, recipient, declined, thread, sender, status) VALUES (?1, ?2, 0, ?3, ?4, 0)",
                params![key, *recipient, thread, sender],
            )?;
        }
        self.handoff(key)
    }

    pub fn handoff(&mut self, key: Key) -> StoreResult<HandoffRecord> {
        let sql = "SELECT recipient, declined FROM offers WHERE key = ?1 ORDER BY recipient";
        let offers = self.store.rows(sql, params![key], |row| Ok((row.int(0)?, row.int(1)? != 0)))?;
        let sql = "SELECT handoffs.nonce, thread, threads.nonce, sender, status, handoffs.created_at, deadline_at
                   FROM handoffs JOIN threads ON threads.key = thread WHERE handoffs.key = ?1";
        let stored = self.store.row(sql, params![key], |row| {
            Ok(HandoffRecord {
                id: Id { key, nonce: row.int(0)? },
                thread: Id { key: row.int(1)?, nonce: row.int(2)? },
                sender: row.int(3)?,
                recipients: offers.iter().map(|(recipient, _)| *recipient).collect(),
                declined: offers.iter().filter(|(_, declined)| *declined).map(|(recipient, _)| *recipient).collect(),
                status: status_at(HandoffStatus::ALL, row.int(4)?)?,
                created_at: row.int(5)?,
                deadline_at: row.int(6)?,
            })
        })?;
        stored.ok_or_else(|| missing("handoff", key))
    }

    /// Only a thread's latest offer can be open.
    pub fn latest_handoff(&mut self, thread: Key) -> StoreResult<Option<HandoffRecord>> {
        let sql =
            "SELECT key FROM handoffs WHERE thread = ?1 AND status = ?2 ORDER BY key /*pg + 0 + 0 pg*/ DESC LIMIT 1";
        let mut latest = None;
        for status in HandoffStatus::ALL {
            latest = latest.max(self.store.int(sql, params![thread, *status as i64])?);
        }
        latest.map(|key| self.handoff(key)).transpose()
    }

    pub fn decline(&mut self, handoff: &mut HandoffRecord, agent: Key) -> StoreResult<()> {
        handoff.declined.push(agent);
        self.store
            .execute("UPDATE offers SET declined = 1 WHERE key = ?1 AND recipient = ?2", params![handoff.id.key, agent])
    }

    pub fn close_handoff(&mut self, handoff: &mut HandoffRecord, status: HandoffStatus) -> StoreResult<()> {
        handoff.status = status;
        self.touch(Topic::Org(org_of(handoff.sender)));
        self.store.execute("UPDATE handoffs SET status = ?2 WHERE key = ?1", params![handoff.id.key, status as i64])?;
        self.store.execute("UPDATE offers SET status = ?2 WHERE key = ?1", params![handoff.id.key, status as i64])
    }

    /// Open offers of any organisation whose deadline has passed.
    pub fn due_handoffs(&mut self, now: i64) -> StoreResult<Vec<Key>> {
        let sql = "SELECT key FROM handoffs WHERE status = 0 AND deadline_at <= ?1 ORDER BY deadline_at";
        self.store.ints(sql, params![now])
    }

    pub fn handoff_row(&mut self, handoff: &HandoffRecord) -> StoreResult<Handoff> {
        Ok(Handoff {
            id: handoff.id.to_string(),
            thread: handoff.thread.to_string(),
            from: self.name_of(handoff.sender)?,
            to: self.names_of(&handoff.recipients)?,
            declined: self.names_of(&handoff.declined)?,
            status: handoff.status,
            created_at: iso(handoff.created_at),
            deadline_at: iso(handoff.deadline_at),
        })
    }
}
