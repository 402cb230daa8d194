//! Carries out requests in groups: one transaction and one sync for each, and only then the replies.
//!
//! Waiting reads live here too. Since nothing else runs between a read's query and its parking, no wake-up can be
//! missed, and a read that a send wakes is answered in that send's own transaction.

mod callers;
mod group;
mod job;
mod lease_timers;
mod queue;
mod searches;
mod upkeep;
mod waiting;

use callers::Callers;
use group::Group;
pub use job::Job;
pub(crate) use job::{Content, Hold, Outgoing, Route};
use lease_timers::LeaseTimers;
use queue::{Queue, Task};
use searches::Searches;
use sortroom_core::postoffice::MAX_WAIT_MS;
use upkeep::Schedule;
use waiting::Waiting;

use crate::admin::Admin;
use crate::call::Calls;
use crate::metrics::CallCounts;
use crate::presence::Presence;
use crate::records::Records;
use crate::refusal::{Refusal, Reply};
use crate::store::{Key, Store, StoreError, StoreResult};
use crate::time::Now;

/// The same failure is logged only this often.
const LOG_EVERY_MS: i64 = 10_000;
/// The two clocks are rounded apart, and a wait that ends with its token must find that expired.
const CLOCK_SLACK_MS: i64 = 2;

pub struct Engine {
    records: Records,
    callers: Callers,
    queue: Queue,
    waiting: Waiting,
    searches: Searches,
    timers: LeaseTimers,
    schedule: Schedule,
    counts: CallCounts,
    next_due: i64,
    is_draining: bool,
    /// Nothing has failed since the last look at what is due.
    is_in_touch: bool,
    /// No mail has been stored since the disk was found full. A smaller write, such as a sighting, may still fit.
    is_disk_full: bool,
    /// Those of the last transaction that failed, whose locks a health check tries.
    failed_orgs: Vec<Key>,
    last_logged: (String, i64),
}

impl Engine {
    /// `seed` makes the ids repeatable, for tests.
    pub fn new(store: Box<dyn Store>, seed: Option<u64>) -> Self {
        Self {
            records: Records::new(store, seed),
            callers: Callers::default(),
            queue: Queue::default(),
            waiting: Waiting::default(),
            searches: Searches::default(),
            timers: LeaseTimers::default(),
            schedule: Schedule::default(),
            counts: CallCounts::default(),
            next_due: 0,
            is_draining: false,
            is_in_touch: true,
            is_disk_full: false,
            failed_orgs: Vec::new(),
            last_logged: Default::default(),
        }
    }

    /// The operator's commands, on this engine's own connection.
    pub fn admin(&mut self) -> Admin<'_> {
        Admin(&mut self.records)
    }

    /// Drops every connection and all that was in memory, as a crash would, and gives back the store.
    pub fn into_store(self) -> Box<dyn Store> {
        self.records.store
    }

    /// When [`Engine::handle`] must next be called, even with no jobs, by the steady clock.
    pub fn next_due(&self) -> i64 {
        self.next_due
    }

    /// How many times the rules have waited for rows, each of which is a round trip to a store that is far away.
    pub fn fetches(&self) -> u64 {
        self.records.fetches
    }

    pub(crate) fn start_serving(&mut self, wake: Box<dyn Fn() + Send>) -> StoreResult<()> {
        self.admin().index_history()?;
        self.records.store.start_serving(wake)
    }

    /// From the next group on, no read waits.
    pub fn drain(&mut self) {
        self.is_draining = true;
    }

    /// Writes down what only this server knows.
    pub fn stop(mut self, now: Now) {
        self.record_sightings(now, true);
    }

    /// Queues the jobs, carries out one group, and does whatever else is due at `now`.
    pub fn handle(&mut self, jobs: Vec<Job>, now: Now) {
        self.timers.excuse(if self.is_in_touch { now.steady - self.next_due } else { i64::MAX }, now);
        self.catch_up(now);
        self.queue.extend(self.waiting.take_expired(if self.is_draining { i64::MAX } else { now.steady }));
        let (probes, jobs) = jobs.into_iter().partition(|job| matches!(job.calls, Calls::Health));
        self.admit(jobs, now);
        self.probe(probes, now);

        let mut tasks: Vec<Task> =
            self.queue.take_group().into_iter().filter_map(|task| self.begin_task(task, now)).collect();
        self.searches.take_from(&mut tasks, now);
        let mut orgs: Vec<Key> = tasks.iter().map(|task| task.caller.org).collect();
        orgs.sort_unstable();
        orgs.dedup();
        self.transact(orgs.clone(), tasks, now, |_, _| Ok(()));
        self.tidy_up(&orgs, now);
        self.take_search_step(now);

        let dues = [
            self.waiting.next_expiry(),
            self.searches.next_due(now),
            self.timers.next_due(now).filter(|_| self.is_in_touch),
            (!self.queue.is_empty()).then_some(now.steady),
        ];
        self.next_due = dues.into_iter().flatten().fold(self.schedule.next_due(now), i64::min).max(now.steady);
    }

    fn admit(&mut self, jobs: Vec<Job>, now: Now) {
        let learnt = self.callers.learn(&mut *self.records.store, jobs.iter().map(|job| job.token));
        let refusal =
            learnt.inspect_err(|error| self.note_failure(error, now)).err().map(|error| Refusal::from(&error));
        for job in jobs {
            let wait_until = now.steady + job.calls.wait_ms().min(MAX_WAIT_MS) as i64;
            match self.callers.get(job.token, now.wall) {
                Some(caller) => {
                    self.queue.extend([Task { job, caller, wait_until, parked_in: None, crowded_since: None }])
                }
                None => job.answer(refusal.clone().unwrap_or_else(Refusal::unauthorized)),
            }
        }
    }

    /// Its token may have been revoked, or have expired, while it waited.
    fn begin_task(&mut self, mut task: Task, now: Now) -> Option<Task> {
        let Some(caller) = self.callers.get(task.job.token, now.wall) else {
            task.job.answer(Refusal::unauthorized());
            return None;
        };
        if task.job.credit().is_some() {
            if self.is_draining {
                task.job.answer(Refusal::stopped());
                return None;
            }
            task.wait_until = now.steady + MAX_WAIT_MS as i64;
        }
        self.waiting.presence.saw(caller.agent, now);
        let token_left = caller.expires_at.map_or(i64::MAX, |expiry| expiry - now.wall + CLOCK_SLACK_MS);
        task.wait_until = task.wait_until.min(now.steady.saturating_add(if self.is_draining { 0 } else { token_left }));
        Some(task)
    }

    /// An empty transaction needs all that a send does, but for space.
    fn probe(&mut self, probes: Vec<Job>, now: Now) {
        if probes.is_empty() {
            return;
        }
        let probed = self
            .records
            .transaction(self.failed_orgs.clone(), now, |_| Ok(()))
            .inspect_err(|error| self.note_failure(error, now));
        let reply =
            probed.map_or_else(|error| Refusal::from(&error).into(), |_| Reply::ok(r#"{"status":"ok"}"#.into()));
        probes.into_iter().for_each(|job| job.answer(reply.clone()));
    }

    /// Does the upkeep and then the tasks in one transaction, if there are any organisations. Says whether all is well.
    fn transact(
        &mut self,
        orgs: Vec<Key>,
        tasks: Vec<Task>,
        now: Now,
        upkeep: impl FnOnce(&mut Records, &Presence) -> StoreResult<()>,
    ) -> bool {
        if orgs.is_empty() {
            return true;
        }
        let failure = self.is_disk_full.then(|| Refusal::from(&StoreError::Full).error);
        let mut group = Group::new(tasks, &mut self.waiting, &mut self.queue, &mut self.counts, failure);
        match self.records.transaction(orgs.iter().copied(), now, |records| {
            upkeep(records, group.presence()).and_then(|()| group.run(records))
        }) {
            Ok(committed) => {
                group.reply();
                committed.leases.into_iter().for_each(|(run, held)| self.timers.restart(run, held, now));
                self.schedule.deadline = self.schedule.deadline.into_iter().chain(committed.soonest_deadline).min();
                self.is_disk_full &= !committed.has_stored_mail;
                self.failed_orgs.retain(|org| !orgs.contains(org));
                true
            }
            Err(error) => {
                group.fail(&error);
                self.note_failure(&error, now);
                self.failed_orgs = orgs;
                false
            }
        }
    }

    fn note_failure(&mut self, error: &StoreError, now: Now) {
        self.is_in_touch = false;
        self.is_disk_full |= matches!(error, StoreError::Full);
        let (cause, (last_cause, at)) = (error.to_string(), &self.last_logged);
        if cause != *last_cause || now.steady - at >= LOG_EVERY_MS {
            tracing::error!(cause, "cannot use the database");
            self.last_logged = (cause, now.steady);
        }
    }
}
