//! What the engine does unasked. Each step is bounded, and is a transaction of its own between groups.

use super::Engine;
use crate::id::org_of;
use crate::store::{Key, News, ReceiptKey, StoreResult};
use crate::time::Now;
use crate::verbs::{RECEIPT_LIFETIME_MS, expire_if_overdue, fail_if_overdue, lapse, ring};

/// How often deadlines, revocations and other processes' changes are looked for.
const TICK_MS: i64 = 200;
/// How often other servers' leases are.
const SURVEY_MS: i64 = 1000;
/// Runs, offers or alarms that one step deals with.
const STEP_ROWS: usize = 256;
const RECEIPT_STEP_ROWS: usize = 2000;
const RECEIPT_PAUSE_MS: i64 = 5000;

/// When each kind of upkeep is next due, by the steady clock.
#[derive(Default)]
pub(super) struct Schedule {
    tick: i64,
    survey: i64,
    receipts: i64,
    /// By the wall clock.
    pub deadline: Option<i64>,
    /// Where the round through the receipts has got to.
    last_receipt: ReceiptKey,
}

impl Schedule {
    pub fn next_due(&self, now: Now) -> i64 {
        self.deadline.map_or(self.tick, |at| self.tick.min(now.steady + (at - now.wall)))
    }
}

fn passed<T: Copy>(rows: &[(i64, T)], now: Now) -> impl Iterator<Item = T> + Clone {
    rows.iter().filter(move |(at, _)| *at <= now.wall).map(|(_, key)| *key)
}

/// When the rest are due. After a full step there may be more that have passed.
fn next<T>(rows: &[(i64, T)], now: Now) -> Option<i64> {
    rows.iter().map(|(at, _)| *at).find(|at| *at > now.wall).or((rows.len() == STEP_ROWS).then_some(now.wall))
}

impl Engine {
    /// What must come before the calls, so that they see the present.
    pub(super) fn catch_up(&mut self, now: Now) {
        let is_tick = now.steady >= self.schedule.tick;
        match self.records.store.news(is_tick) {
            Ok(News::Topics(topics)) => self.queue.extend(self.waiting.take_woken(topics)),
            // After a failover, the database may lack even what this server saw committed.
            _ => {
                self.records.forget();
                self.callers.checked_at = None;
                self.queue.extend(self.waiting.take_expired(i64::MAX));
            }
        }
        if now.steady >= self.schedule.next_due(now) {
            self.schedule.deadline = None;
            self.apply_deadlines(now).unwrap_or_else(|error| self.note_failure(&error, now));
        }
        if is_tick {
            self.schedule.tick = now.steady + TICK_MS;
            self.waiting.drop_abandoned();
            self.record_sightings(now, false);
            self.index_history(None, now);
        }
    }

    fn apply_deadlines(&mut self, now: Now) -> StoreResult<()> {
        let is_survey = now.steady >= self.schedule.survey;
        let due = self.records.store.due(now.wall + TICK_MS, STEP_ROWS, is_survey)?;
        self.is_in_touch = true;
        if is_survey {
            self.schedule.survey = now.steady + SURVEY_MS;
            self.timers.survey(due.leases, now);
        }
        if self.callers.check(&mut *self.records.store, due.revocations)? {
            self.queue.extend(self.waiting.take_expired(i64::MAX));
        }
        let (runs, handoffs) = (passed(&due.runs, now), passed(&due.handoffs, now));
        let (alarms, mut are_alarms_left) = (passed(&due.alarms, now), false);
        let orgs =
            runs.clone().chain(handoffs.clone()).chain(alarms.clone().map(|alarm| alarm.0)).map(org_of).collect();
        let is_stored = self.transact(orgs, Vec::new(), now, |records, presence| {
            records.apply(runs, |records, key| fail_if_overdue(records, *key).map(drop))?;
            records.apply(handoffs, |records, key| expire_if_overdue(records, *key))?;
            ring(records, presence, alarms).map(|are_left| are_alarms_left = are_left)
        });
        let nexts = [
            next(&due.runs, now),
            next(&due.handoffs, now),
            next(&due.alarms, now),
            are_alarms_left.then_some(now.wall),
        ];
        self.schedule.deadline =
            nexts.into_iter().chain([self.schedule.deadline]).flatten().min().filter(|_| is_stored);
        Ok(())
    }

    /// What comes after the calls, among which may be renewals.
    pub(super) fn tidy_up(&mut self, orgs: &[Key], now: Now) {
        let lapsed: Vec<_> = self.timers.lapsed(now).take(STEP_ROWS).filter(|_| self.is_in_touch).collect();
        // One that has been renewed through another server is timed again from the next survey.
        if self.transact(lapsed.iter().map(|(run, _)| org_of(*run)).collect(), Vec::new(), now, |records, _| {
            records.apply(&lapsed, |records, (run, lease)| lapse(records, *run, *lease))
        }) {
            let unchanged: Vec<_> =
                self.timers.lapsed(now).filter(|timed| lapsed.contains(timed)).take(lapsed.len()).collect();
            unchanged.into_iter().for_each(|(run, _)| self.timers.restart(run, None, now));
        }
        self.index_history(Some(orgs), now);
        if now.steady >= self.schedule.receipts && self.is_in_touch {
            self.schedule.receipts = now.steady + RECEIPT_PAUSE_MS;
            self.expire_receipts(now).unwrap_or_else(|error| self.note_failure(&error, now));
        }
    }

    pub(super) fn record_sightings(&mut self, now: Now, is_last_chance: bool) {
        let sightings =
            if self.is_in_touch { self.waiting.presence.take_unrecorded(now, is_last_chance) } else { Vec::new() };
        self.transact(sightings.iter().map(|(agent, _)| org_of(*agent)).collect(), Vec::new(), now, |records, _| {
            records.apply(&sightings, |records, (agent, at)| records.ready().map(|()| records.record_seen(*agent, *at)))
        });
    }

    fn index_history(&mut self, among: Option<&[Key]>, now: Now) {
        let orgs: Vec<_> =
            self.records.orgs_to_index(among, now.steady).into_iter().take(4).filter(|_| self.is_in_touch).collect();
        self.transact(orgs.clone(), Vec::new(), now, |records, _| {
            records.apply(orgs, |records, org| records.index(*org))
        });
    }

    /// Our clients' keys are in the order of time, so the first run out first. A slow round finds any others.
    fn expire_receipts(&mut self, now: Now) -> StoreResult<()> {
        let mut receipts = self.records.store.receipt_ages(&self.schedule.last_receipt, RECEIPT_STEP_ROWS)?;
        let last = receipts.get(RECEIPT_STEP_ROWS - 1).map(|(key, _)| key.clone()).unwrap_or_default();
        if std::mem::replace(&mut self.schedule.last_receipt, last) != ReceiptKey::default() {
            receipts.extend(self.records.store.receipt_ages(&ReceiptKey::default(), RECEIPT_STEP_ROWS)?);
        }
        receipts.retain(|(_, created_at)| *created_at <= now.wall - RECEIPT_LIFETIME_MS);
        if receipts.len() > RECEIPT_STEP_ROWS / 10 {
            self.schedule.receipts = now.steady;
        }
        self.records.delete_receipts(receipts, now)
    }
}
