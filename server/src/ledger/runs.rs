//! Runs and their leases.

use serde::Deserialize;
use sortroom_core::json::Json;
use sortroom_core::postoffice::wire::{Run, RunStatus};

use super::{Ledger, MessageRecord, Topic, missing, status_at};
use crate::engine::Hold;
use crate::id::{Id, Key, org_of};
use crate::store::{StoreError, StoreResult, params};
use crate::time::iso;

pub struct RunRecord {
    pub key: Key,
    pub sender: Key,
    pub recipient: Key,
    pub status: RunStatus,
    pub deadline_at: i64,
    pub attempts: i64,
    /// The last lease's nonce. Its length is negative once it has lapsed.
    pub lease: Option<i64>,
    pub lease_ms: Option<i64>,
    pub ended_at: Option<i64>,
    pub text: Option<Key>,
}

/// What a run takes from its request.
#[derive(Deserialize)]
pub struct RunRequest {
    id: String,
    thread: String,
    from: String,
    pub to: String,
    pub summary: String,
    pub meta: Option<Json>,
    created_at: String,
}

impl MessageRecord {
    pub fn as_request(&self) -> StoreResult<RunRequest> {
        serde_json::from_str(&self.doc).map_err(|_| missing("request", self.id.key))
    }
}

impl Ledger {
    pub fn start_run(&mut self, request: &MessageRecord, deadline_at: i64) -> StoreResult<()> {
        self.touch(Topic::Work(request.recipient));
        self.store.execute(
            "INSERT INTO runs (key, thread, sender, recipient, status, deadline_at, attempts, due_at)
             VALUES (?1, ?2, ?3, ?4, 0, ?5, 0, ?5)",
            params![request.id.key, request.thread, request.sender, request.recipient, deadline_at],
        )
    }

    pub fn find_run(&mut self, key: Key) -> StoreResult<Option<RunRecord>> {
        let sql = "SELECT sender, recipient, status, deadline_at, attempts, lease, lease_ms, ended_at, text FROM runs WHERE key = ?1";
        self.store.row(sql, params![key], |row| {
            Ok(RunRecord {
                key,
                sender: row.int(0)?,
                recipient: row.int(1)?,
                status: status_at(RunStatus::ALL, row.int(2)?)?,
                deadline_at: row.int(3)?,
                attempts: row.int(4)?,
                lease: row.maybe_int(5)?,
                lease_ms: row.maybe_int(6)?,
                ended_at: row.maybe_int(7)?,
                text: row.maybe_int(8)?,
            })
        })
    }

    pub fn run(&mut self, key: Key) -> StoreResult<RunRecord> {
        self.find_run(key)?.ok_or_else(|| missing("run", key))
    }

    /// Starts or extends a lease, and records the run's `attempts` with it.
    pub fn hold(&mut self, run: &RunRecord, lease: Id, lease_ms: i64) -> StoreResult<()> {
        let ends_at = run.deadline_at.min(self.now + lease_ms);
        self.holds.push((run.key, Some(Hold { run: run.key, lease_ms, ends_at })));
        self.store.execute(
            "UPDATE runs SET attempts = ?2, lease = ?3, lease_ms = ?4, due_at = ?5 WHERE key = ?1",
            params![run.key, run.attempts, lease.nonce, lease_ms, ends_at],
        )
    }

    /// Makes the run free to be taken again, and records its `attempts`.
    pub fn free(&mut self, run: &RunRecord) -> StoreResult<()> {
        self.touch(Topic::Work(run.recipient));
        self.holds.push((run.key, None));
        let sql = "UPDATE runs SET attempts = ?2, lease = ?3, lease_ms = ?4, due_at = deadline_at WHERE key = ?1";
        self.store.execute(sql, params![run.key, run.attempts, run.lease, run.lease_ms])
    }

    pub fn held_leases(&mut self) -> StoreResult<Vec<Hold>> {
        self.store.rows("SELECT key, lease_ms, due_at FROM runs WHERE status = 0 AND lease_ms > 0", &[], |row| {
            Ok(Hold { run: row.int(0)?, lease_ms: row.int(1)?, ends_at: row.int(2)? })
        })
    }

    pub fn is_unrenewed(&mut self, hold: Hold) -> StoreResult<bool> {
        let sql = "SELECT key FROM runs WHERE key = ?1 AND lease_ms > 0 AND due_at = ?2";
        Ok(self.store.int(sql, params![hold.run, hold.ends_at])?.is_some())
    }

    pub fn close_run(&mut self, run: &RunRecord, status: RunStatus, text: Option<Key>) -> StoreResult<()> {
        self.touch(Topic::Run(run.key));
        self.touch(Topic::Org(org_of(run.key)));
        self.store.execute(
            "UPDATE runs SET status = ?2, ended_at = ?3, text = ?4, lease = NULL, lease_ms = NULL, due_at = NULL WHERE key = ?1",
            params![run.key, status as i64, self.now, text],
        )
    }

    /// Open runs of any organisation whose deadline has passed.
    pub fn due_runs(&mut self, now: i64) -> StoreResult<Vec<Key>> {
        self.store.ints("SELECT key FROM runs WHERE due_at <= ?1 AND deadline_at <= ?1 ORDER BY due_at", params![now])
    }

    pub fn open_runs(&mut self, agent: Key) -> StoreResult<i64> {
        Ok(self
            .store
            .int("SELECT count(*) FROM runs WHERE recipient = ?1 AND status = 0", params![agent])?
            .unwrap_or(0))
    }

    pub fn run_row(&mut self, run: &RunRecord, with_text: bool) -> StoreResult<Run> {
        let RunRequest { id, thread, from, to, summary, meta, created_at } = self.message(run.key)?.as_request()?;
        let mut text_if = |wanted: bool| match self.body(run.text.filter(|_| wanted))? {
            Some(json) => serde_json::from_str(&json).map_err(|error| StoreError::Other(error.to_string())),
            None => Ok(wanted.then(String::new)),
        };
        Ok(Run {
            text: text_if(run.status == RunStatus::Delivered && with_text)?,
            error: text_if(run.status == RunStatus::Failed)?,
            id,
            thread,
            from,
            to,
            summary,
            status: run.status,
            created_at,
            deadline_at: iso(run.deadline_at),
            ended_at: run.ended_at.map(iso),
            attempts: run.attempts as u32,
            meta,
        })
    }
}
