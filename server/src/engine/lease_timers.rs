//! When each lease lapses, by this server's own steady clock.
//!
//! The store says only that a lease is held, and changes its `ends_at` with each renewal. A lease lapses once a server
//! has seen no change for the lease's length, so no wall clock, and no difference between two of them, can end it.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::id::Key;
use crate::time::Now;

/// After an outage, a worker has its lease's length to come back, up to this.
const MAX_GRACE_MS: i64 = 30_000;
/// A server that runs this late, or a third of a lease late, has had an outage.
const MAX_LATENESS_MS: i64 = 1000;
const SHORTEST_PAUSE_MS: i64 = 10;

/// A lease that is held, as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub run: Key,
    pub lease_ms: i64,
    /// By the wall clock of the server that last granted or renewed it.
    pub ends_at: i64,
}

impl Hold {
    fn grace_ms(self) -> i64 {
        self.lease_ms.min(MAX_GRACE_MS)
    }
}

pub struct LeaseTimers {
    timers: HashMap<Key, (Hold, i64)>,
    by_due: BTreeSet<(i64, Key)>,
    shortest_ms: i64,
    has_surveyed: bool,
}

impl Default for LeaseTimers {
    fn default() -> Self {
        Self { timers: HashMap::default(), by_due: BTreeSet::new(), shortest_ms: i64::MAX, has_surveyed: false }
    }
}

impl LeaseTimers {
    pub fn start(&mut self, hold: Hold, now: Now) {
        self.set(hold, now.steady + hold.lease_ms);
    }

    pub fn stop(&mut self, run: Key) {
        if let Some((_, due)) = self.timers.remove(&run) {
            self.by_due.remove(&(due, run));
        }
    }

    fn set(&mut self, hold: Hold, due: i64) {
        self.stop(hold.run);
        self.timers.insert(hold.run, (hold, due));
        self.by_due.insert((due, hold.run));
        self.shortest_ms = self.shortest_ms.min(hold.lease_ms);
    }

    /// Takes in all the leases that the store has, other servers' among them.
    pub fn survey(&mut self, holds: Vec<Hold>, now: Now) {
        let known = std::mem::replace(self, Self { has_surveyed: true, ..Self::default() });
        for hold in holds {
            let due = match known.timers.get(&hold.run) {
                Some((seen, due)) if *seen == hold => *due,
                _ if known.has_surveyed => now.steady + hold.lease_ms,
                // Of the time before this server started, the wall clock is all that tells.
                _ => now.steady + (hold.ends_at - now.wall).clamp(hold.grace_ms(), hold.lease_ms),
            };
            self.set(hold, due);
        }
    }

    /// The server or its store was away for `absence_ms`, in which no renewal could be made.
    pub fn excuse(&mut self, absence_ms: i64, now: Now) {
        let is_outage = |lease_ms: i64| absence_ms > (lease_ms / 3).min(MAX_LATENESS_MS);
        if !is_outage(self.shortest_ms) {
            return;
        }
        let affected: Vec<_> = self.timers.values().filter(|(hold, _)| is_outage(hold.lease_ms)).copied().collect();
        affected.into_iter().for_each(|(hold, due)| self.set(hold, due.max(now.steady + hold.grace_ms())));
    }

    pub fn lapsed(&self, now: Now) -> impl Iterator<Item = Hold> {
        self.by_due.range(..=(now.steady, Key::MAX)).map(|(_, run)| self.timers[run].0)
    }

    /// Also soon enough that an outage which could cost a lease shows as lateness.
    pub fn next_due(&self, now: Now) -> Option<i64> {
        let (first, _) = self.by_due.first()?;
        Some((*first).min(now.steady + (self.shortest_ms / 3).max(SHORTEST_PAUSE_MS)))
    }
}
