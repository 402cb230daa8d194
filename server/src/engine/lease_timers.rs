//! When each lease lapses, by this server's own steady clock.
//!
//! The store says only that a lease is held, and changes its `ends_at` with each renewal. A lease lapses once a server
//! has seen no change for the lease's length, so no wall clock, and no difference between two of them, can end it.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::store::{Key, Lease};
use crate::time::Now;

/// After an outage, a worker has its lease's length to come back, up to this.
const MAX_GRACE_MS: i64 = 30_000;
/// A server that runs this late, or a quarter of a lease late, has had an outage.
const MAX_LATENESS_MS: i64 = 1000;
const SHORTEST_PAUSE_MS: i64 = 10;

fn grace_ms(lease: Lease) -> i64 {
    lease.length_ms.min(MAX_GRACE_MS)
}

pub struct LeaseTimers {
    timers: HashMap<Key, (Lease, i64)>,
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
    /// `held` is the run's lease, if it now has one.
    pub fn restart(&mut self, run: Key, held: Option<Lease>, now: Now) {
        if let Some((_, due)) = self.timers.remove(&run) {
            self.by_due.remove(&(due, run));
        }
        held.inspect(|lease| self.add(run, *lease, now.steady + lease.length_ms));
    }

    fn add(&mut self, run: Key, lease: Lease, due: i64) {
        self.timers.insert(run, (lease, due));
        self.by_due.insert((due, run));
        self.shortest_ms = self.shortest_ms.min(lease.length_ms);
    }

    /// Takes in all the leases that the store has, other servers' among them.
    pub fn survey(&mut self, leases: Vec<(Key, Lease)>, now: Now) {
        let known = std::mem::replace(self, Self { has_surveyed: true, ..Self::default() });
        for (run, lease) in leases {
            let due = match known.timers.get(&run) {
                Some((seen, due)) if *seen == lease => *due,
                _ if known.has_surveyed => now.steady + lease.length_ms,
                // Of the time before this server started, the wall clock is all that tells.
                _ => now.steady + (lease.ends_at.unwrap_or(0) - now.wall).min(lease.length_ms).max(grace_ms(lease)),
            };
            self.add(run, lease, due);
        }
    }

    /// The server or its store was away for `absence_ms`, in which no renewal could be made.
    pub fn excuse(&mut self, absence_ms: i64, now: Now) {
        let is_outage = |length_ms: i64| absence_ms > (length_ms / 4).min(MAX_LATENESS_MS);
        if is_outage(self.shortest_ms) {
            let affected = self.timers.values_mut().filter(|(lease, _)| is_outage(lease.length_ms));
            affected.for_each(|(lease, due)| *due = (*due).max(now.steady + grace_ms(*lease)));
            self.by_due = self.timers.iter().map(|(run, (_, due))| (*due, *run)).collect();
        }
    }

    pub fn lapsed(&self, now: Now) -> impl Iterator<Item = (Key, Lease)> {
        self.by_due.range(..=(now.steady, Key::MAX)).map(|(_, run)| (*run, self.timers[run].0))
    }

    /// Also soon enough that an outage of a third of a lease shows as lateness. A worker renews after another third,
    /// which leaves the last for the network.
    pub fn next_due(&self, now: Now) -> Option<i64> {
        let (first, _) = self.by_due.first()?;
        Some((*first).min(now.steady + (self.shortest_ms / 12).max(SHORTEST_PAUSE_MS)))
    }
}
