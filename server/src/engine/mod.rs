//! Carries out requests in groups: one transaction and one sync for all that have arrived, and only then the replies.
//!
//! Waiting reads live here too. Since nothing else runs between a read's query and its parking, no wake-up can be
//! missed, and a read that a send wakes is answered in that send's own transaction.

mod group;
mod lease_timers;
mod presence;
mod tally;
mod waiting;

use std::sync::Arc;

use foldhash::HashMap;
use futures_channel::oneshot;
use group::{Errand, Group};
pub(crate) use lease_timers::Hold;
use lease_timers::LeaseTimers;
pub(crate) use presence::Presence;
use sortroom_core::postoffice::MAX_WAIT_MS;
pub(crate) use tally::Tally;
use waiting::Waiting;

use crate::call::{Calls, Request};
use crate::id::{Key, org_of};
use crate::ledger::{Caller, Ledger, TokenHash};
use crate::load::Reservation;
use crate::refusal::{Refusal, Reply};
use crate::store::{News, Store, StoreResult};
use crate::time::Now;

/// How often deadlines, revocations and other processes' changes are looked for.
const TICK_MS: i64 = 200;

/// A request, and the way back to whoever sent it.
pub struct Job {
    token: TokenHash,
    calls: Calls,
    reply_to: oneshot::Sender<Reply>,
    /// Without one, its memory is not counted.
    pub(crate) reservation: Option<Arc<Reservation>>,
    /// When it first found no room for its reply.
    crowded_since: Option<i64>,
}

impl Job {
    /// Dropping the receiver withdraws a read that is waiting.
    pub fn new(token: &str, request: Request) -> (Self, oneshot::Receiver<Reply>) {
        let (reply_to, reply) = oneshot::channel();
        (
            Self { token: TokenHash::of(token), calls: request.0, reply_to, reservation: None, crowded_since: None },
            reply,
        )
    }

    fn answer(self, reply: impl Into<Reply>) {
        let _ = self.reply_to.send(reply.into());
    }
}

pub struct Engine {
    ledger: Ledger,
    callers: HashMap<TokenHash, Caller>,
    revocations: Option<i64>,
    waiting: Waiting,
    tally: Tally,
    next_tick: i64,
    next_due: i64,
    timers: LeaseTimers,
    is_in_touch: bool,
    is_draining: bool,
}

impl Engine {
    /// `seed` makes the ids repeatable, for tests.
    pub fn new(store: Box<dyn Store>, seed: Option<u64>) -> Self {
        Self {
            ledger: Ledger::new(store, seed),
            callers: HashMap::default(),
            revocations: None,
            waiting: Waiting::default(),
            tally: Tally::default(),
            next_tick: 0,
            next_due: 0,
            timers: LeaseTimers::default(),
            is_in_touch: true,
            is_draining: false,
        }
    }

    /// The operator's commands, on this engine's own connection.
    pub fn admin(&mut self) -> crate::admin::Admin<'_> {
        crate::admin::Admin(&mut self.ledger)
    }

    /// Drops every connection and all that was in memory, as a crash would, and gives back the store.
    pub fn into_store(self) -> Box<dyn Store> {
        self.ledger.store
    }

    /// When [`Engine::handle`] must next be called, even with no jobs.
    pub fn next_due(&self) -> i64 {
        self.next_due
    }

    /// For the loop that runs the engine, which owes the store its [`Store::settle`].
    pub(crate) fn store(&mut self) -> &mut dyn Store {
        &mut *self.ledger.store
    }

    /// From the next turn on, no read waits.
    pub fn drain(&mut self) {
        self.is_draining = true;
    }

    /// Answers or parks each job, and does whatever else is due at `now`.
    pub fn handle(&mut self, jobs: Vec<Job>, now: Now) {
        let mut group = Group::default();
        self.timers.excuse(if self.is_in_touch { now.steady - self.next_due } else { i64::MAX }, now);
        let is_tick = now.steady >= self.next_tick;
        if is_tick {
            self.next_tick = now.steady + TICK_MS;
            let ticked = self.tick(&mut group, now);
            self.is_in_touch =
                ticked.inspect_err(|error| tracing::error!(%error, "cannot look for what is due")).is_ok();
        }
        if is_tick || self.ledger.store.has_news() {
            self.hear_news(&mut group);
        }
        group.lapsed.extend(self.timers.lapsed(now));
        group.errands.extend(self.waiting.take_expired(if self.is_draining { i64::MAX } else { now.steady }));
        // A token may have been revoked or have expired while its read waited.
        for errand in std::mem::take(&mut group.errands) {
            self.admit(errand.job, errand.wait_until, now, &mut group);
        }
        for job in jobs {
            let wait_ms = job.calls.wait_ms().min(MAX_WAIT_MS) as i64;
            self.admit(job, now.steady + wait_ms, now, &mut group);
        }
        let is_stored = group.run(&mut self.ledger, &mut self.waiting, &mut self.tally, now);
        self.is_in_touch &= is_stored;
        for (run, hold) in self.ledger.holds.drain(..).filter(|_| is_stored) {
            match hold {
                Some(hold) => self.timers.start(hold, now),
                None => self.timers.stop(run),
            }
        }
        let dues = [self.waiting.next_expiry(), self.timers.next_due(now)];
        self.next_due = dues.into_iter().flatten().fold(self.next_tick, i64::min);
    }

    fn admit(&mut self, job: Job, wait_until: i64, now: Now, group: &mut Group) {
        let caller = match self.callers.get(&job.token) {
            Some(caller) => Ok(Some(*caller)),
            None => self.ledger.caller(job.token),
        };
        match caller {
            Ok(Some(caller)) if caller.expires_at.is_none_or(|expiry| expiry > now.wall) => {
                self.callers.insert(job.token, caller);
                self.waiting.presence.saw(caller.agent, now.wall);
                let latest = if self.is_draining {
                    now.steady
                } else {
                    caller.expires_at.map_or(i64::MAX, |at| now.steady.saturating_add(at - now.wall))
                };
                group.errands.push(Errand { job, caller, wait_until: wait_until.min(latest) });
            }
            Ok(_) => job.answer(Refusal::unauthorized()),
            Err(error) => job.answer(&error),
        }
    }

    fn hear_news(&mut self, group: &mut Group) {
        if let Ok(News::Topics(topics)) = self.ledger.store.news() {
            return group.errands.extend(self.waiting.take_woken(&topics));
        }
        // After a failover, the database may lack even what this server saw committed.
        self.ledger.forget();
        self.callers.clear();
        group.errands.extend(self.waiting.take_expired(i64::MAX));
    }

    fn tick(&mut self, group: &mut Group, now: Now) -> StoreResult<()> {
        self.timers.survey(self.ledger.held_leases()?, now);
        let now = now.wall;
        self.waiting.drop_abandoned();
        let revocations = self.ledger.revocations()?;
        let has_revoked = std::mem::replace(&mut self.revocations, revocations) != revocations;
        if has_revoked {
            self.callers.clear();
            group.errands.extend(self.waiting.take_expired(i64::MAX));
        }
        let due: Vec<Key> = [self.ledger.due_runs(now)?, self.ledger.due_handoffs(now)?].concat();
        group.overdue_orgs = due.into_iter().map(org_of).collect();
        group.sightings = self.waiting.presence.take_unrecorded(now);
        Ok(())
    }
}
