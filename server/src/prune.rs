//! Deletes old mail in transactions so short that a server beside it carries on.
//!
//! What is acked or ended stays so, and therefore finding it needs no transaction.

mod files;
mod search;

use std::time::{Duration, Instant};

use foldhash::HashSet;
use serde::Serialize;

use crate::admin::Admin;
use crate::records::{Records, Unready};
use crate::store::{Age, Key, Listing, Prunable, Query, ReceiptKey, StoreResult};
use crate::time::Now;
use crate::verbs::RECEIPT_LIFETIME_MS;

/// One transaction's worth.
const STEP_ROWS: usize = 250;

pub struct Prune {
    /// Unix milliseconds.
    pub now: i64,
    pub older_than: Duration,
    /// Also deletes old threads that have nothing left in them.
    pub threads: bool,
    /// Only counts.
    pub dry_run: bool,
}

impl Prune {
    pub fn older_than(older_than: Duration) -> Self {
        Self { now: crate::time::now_ms(), older_than, threads: false, dry_run: false }
    }
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    pub messages: u64,
    pub runs: u64,
    pub handoffs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<u64>,
    /// Those past their 24 hours, whatever the age that was asked for.
    pub idempotency_keys: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Rows of any kind that have been looked at.
    pub rows: u64,
    /// How far it is through the messages' keys, since counting a large table could outlast a statement's time limit.
    pub done: u64,
    pub total: u64,
}

impl Admin<'_> {
    /// Stopping at any point does no harm.
    pub fn prune(&mut self, prune: &Prune, mut report: impl FnMut(Progress)) -> StoreResult<Pruned> {
        let (now, dry_run) = (Now::at(prune.now), prune.dry_run);
        let cutoff = now.wall.saturating_sub(prune.older_than.as_millis().try_into().unwrap_or(i64::MAX));
        let mut pruned = Pruned {
            idempotency_keys: self.prune_receipts(now, dry_run)?,
            threads: prune.threads.then_some(0),
            ..Pruned::default()
        };
        let heads = self.heads()?;
        let mut progress = Progress {
            total: heads.iter().map(|(org, head)| head.last_key.abs_diff(*org)).sum(),
            ..Progress::default()
        };
        for (org, head) in heads {
            let (before, mut in_use, mut old_parents) = (progress.done, HashSet::default(), HashSet::default());
            let mut as_if_pruned = Vec::new();
            for table in
                [Prunable::Messages, Prunable::Handoffs].into_iter().chain(prune.threads.then_some(Prunable::Threads))
            {
                let mut after = org;
                while let ages = self.0.store.ages(table, after, head.last_key, STEP_ROWS)?
                    && let Some(last) = ages.last()
                {
                    (after, progress.rows) = (last.key, progress.rows + ages.len() as u64);
                    let (mut old, kept): (Vec<_>, Vec<_>) = ages.into_iter().partition(|age| {
                        // A child lasts as long as its parent, which may replay it or end it.
                        let is_old = age.finished_at.is_some_and(|at| at.max(age.created_at) <= cutoff)
                            && age.parent.is_none_or(|parent| old_parents.contains(&parent))
                            && !in_use.contains(&age.key);
                        old_parents.extend(age.as_parent.filter(|_| is_old));
                        is_old
                    });
                    in_use.extend(kept.iter().filter(|_| prune.threads).map(|age| age.thread));
                    if !dry_run && !old.is_empty() {
                        politely(|| self.0.transaction([org], now, |records| delete(records, org, table, &mut old)))?;
                    }
                    as_if_pruned
                        .extend(old.iter().map(|age| age.key).filter(|_| dry_run && table == Prunable::Messages));
                    match table {
                        Prunable::Messages => pruned.messages += old.len() as u64,
                        Prunable::Handoffs => pruned.handoffs += old.len() as u64,
                        Prunable::Threads => pruned.threads = pruned.threads.map(|count| count + old.len() as u64),
                    }
                    pruned.runs += old.iter().filter(|age| age.has_run).count() as u64;
                    progress.done = progress.done.max(before + after.abs_diff(org));
                    report(progress);
                }
            }
            match self.prune_files(head.last_key, cutoff, now, dry_run.then_some(&as_if_pruned))? {
                0 => {}
                count => *pruned.files.get_or_insert(0) += count,
            }
            if !dry_run {
                self.prune_index(org, now)?;
            }
            progress.done = before + head.last_key.abs_diff(org);
            report(progress);
        }
        while !dry_run && politely(|| self.0.store.reclaim())? {}
        Ok(pruned)
    }

    fn prune_receipts(&mut self, now: Now, dry_run: bool) -> StoreResult<u64> {
        let (mut after, mut count) = (ReceiptKey::default(), 0);
        loop {
            let mut receipts = self.0.store.receipt_ages(&after, 4 * STEP_ROWS)?;
            let Some((last, _)) = receipts.last() else { return Ok(count) };
            after = last.clone();
            receipts.retain(|(_, created_at)| *created_at <= now.wall - RECEIPT_LIFETIME_MS);
            count += receipts.len() as u64;
            if !dry_run {
                politely(|| self.0.delete_receipts(receipts, now))?;
            }
        }
    }
}

/// Leaves in `old` those that were deleted. A thread may have come back into use since it was found.
fn delete(records: &mut Records, org: Key, table: Prunable, old: &mut Vec<Age>) -> StoreResult<()> {
    records.apply([()], |records, ()| {
        let is_in_use = |thread: Key| {
            let rows =
                |listing| records.page(&Query { thread: Some(thread), limit: 1, ..Query::all(listing, org) }, 1, false);
            rows(Listing::Messages).len() + rows(Listing::Handoffs).len() > 0
        };
        let in_use: Vec<Key> =
            old.iter().map(|age| age.key).filter(|key| table == Prunable::Threads && is_in_use(*key)).collect();
        records.ready()?;
        old.retain(|age| !in_use.contains(&age.key));
        records.changes(org).pruned.extend(old.iter().map(|age| (table, age.key)));
        records.drop_rows();
        Ok::<_, Unready>(())
    })
}

/// SQLite's lock has no queue, so a server gets its half of the time only if we stay away.
fn politely<T>(write: impl FnOnce() -> StoreResult<T>) -> StoreResult<T> {
    let began = Instant::now();
    write().inspect(|_| std::thread::sleep(began.elapsed().min(Duration::from_millis(50))))
}
