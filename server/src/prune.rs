//! Deletes old mail in transactions so short that a server beside it carries on.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::admin::Admin;
use crate::ledger::{Chore, Ledger, Seen, Sweep};
use crate::store::StoreResult;

/// A transaction takes on no more work after this long.
const TURN: Duration = Duration::from_millis(10);

pub struct Prune {
    /// Unix milliseconds.
    pub now: i64,
    pub older_than: Duration,
    /// Only counts.
    pub dry_run: bool,
}

impl Prune {
    pub fn older_than(older_than: Duration) -> Self {
        Self { now: crate::time::now_ms(), older_than, dry_run: false }
    }
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    pub messages: u64,
    pub runs: u64,
    pub handoffs: u64,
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
        let Prune { now, older_than, dry_run } = *prune;
        let cutoff = now.saturating_sub(older_than.as_millis().try_into().unwrap_or(i64::MAX));
        let orgs = self.0.orgs()?;
        let sweeps: Vec<Sweep> =
            orgs.into_iter().map(|org| self.0.plan_sweep(org, now, cutoff)).collect::<StoreResult<_>>()?;
        let total = sweeps.iter().map(|sweep| sweep.last.abs_diff(sweep.first)).sum();
        let progress = Progress { total, ..Progress::default() };
        let mut pruner = Pruner { ledger: self.0, dry_run, pruned: Pruned::default(), progress, report: &mut report };
        for sweep in sweeps {
            let before = pruner.progress.done;
            let reached = |key: &i64| before + key.abs_diff(sweep.first);
            // Receipts come first, since they refer to messages.
            pruner.walk(sweep, Ledger::sweep_receipts, |_| before)?;
            pruner.walk(sweep, Ledger::sweep_messages, reached)?;
            pruner.walk(sweep, Ledger::sweep_handoffs, |_| reached(&sweep.last))?;
            pruner.progress.done = reached(&sweep.last);
            (pruner.report)(pruner.progress);
        }
        Ok(pruner.pruned)
    }
}

struct Pruner<'a> {
    ledger: &'a mut Ledger,
    dry_run: bool,
    pruned: Pruned,
    progress: Progress,
    report: &'a mut dyn FnMut(Progress),
}

impl Pruner<'_> {
    fn walk<P>(
        &mut self,
        sweep: Sweep,
        next: impl Fn(&mut Ledger, Sweep, Option<&P>) -> StoreResult<Vec<Seen<P>>>,
        done_at: impl Fn(&P) -> u64,
    ) -> StoreResult<()> {
        let mut after = None;
        loop {
            let mut rows = next(self.ledger, sweep, after.as_ref())?;
            let chores: Vec<_> = rows.iter().filter_map(|row| row.chore.as_ref()).collect();
            if !self.dry_run {
                self.carry_out(sweep, &chores)?;
            }
            chores.into_iter().for_each(|chore| self.count(chore));
            self.progress.rows += rows.len() as u64;
            let Some(last) = rows.pop() else { return Ok(()) };
            self.progress.done = done_at(&last.place);
            (self.report)(self.progress);
            after = Some(last.place);
        }
    }

    fn carry_out(&mut self, sweep: Sweep, mut chores: &[&Chore]) -> StoreResult<()> {
        while !chores.is_empty() {
            let mut began = Instant::now();
            self.ledger.transaction(vec![sweep.org], sweep.now, |ledger| {
                began = Instant::now();
                while let Some(chore) = chores.split_off_first() {
                    ledger.do_chore(chore)?;
                    if began.elapsed() > TURN {
                        break;
                    }
                }
                StoreResult::Ok(())
            })?;
            // SQLite's lock has no queue, so the server gets its half of the time only if we stay away.
            std::thread::sleep(began.elapsed());
        }
        Ok(())
    }

    fn count(&mut self, chore: &Chore) {
        match chore {
            Chore::DropReceipt(_) => self.pruned.idempotency_keys += 1,
            Chore::DetachReceipt(..) => {}
            Chore::DropMessage { with_run, .. } => {
                self.pruned.messages += 1;
                self.pruned.runs += u64::from(*with_run);
            }
            Chore::DropHandoff(_) => self.pruned.handoffs += 1,
        }
    }
}
