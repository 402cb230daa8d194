//! Reads that are being held until something happens or their time is up.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::group::Errand;
use super::presence::Presence;
use crate::ledger::Topic;

/// When a wait ends, and a number that tells apart waits that end together.
type Ticket = (i64, u64);

#[derive(Default)]
pub struct Waiting {
    pub presence: Presence,
    errands: BTreeMap<Ticket, (Errand, Topic)>,
    by_topic: HashMap<Topic, BTreeSet<Ticket>>,
    parked_so_far: u64,
}

impl Waiting {
    pub fn park(&mut self, mut errand: Errand, topic: Topic) {
        errand.job.crowded_since = None;
        errand.job.reservation.iter().for_each(|reservation| reservation.start_waiting());
        self.hold(errand.wait_until, errand, topic);
    }

    /// Keeps any errand, a write too, for a later turn.
    pub fn put_off(&mut self, errand: Errand, until: i64) {
        // No organisation has this key, so only the time wakes it.
        self.hold(until, errand, Topic::Org(0));
    }

    fn hold(&mut self, until: i64, errand: Errand, topic: Topic) {
        self.parked_so_far += 1;
        let ticket = (until, self.parked_so_far);
        self.presence.count_waiting(errand.caller.agent, 1);
        self.by_topic.entry(topic).or_default().insert(ticket);
        self.errands.insert(ticket, (errand, topic));
    }

    pub fn next_expiry(&self) -> Option<i64> {
        self.errands.first_key_value().map(|((until, _), _)| *until)
    }

    pub fn take_expired(&mut self, now: i64) -> Vec<Errand> {
        self.take(self.errands.range(..=(now, u64::MAX)).map(|(ticket, _)| *ticket).collect())
    }

    pub fn take_woken(&mut self, topics: &[Topic]) -> Vec<Errand> {
        self.take(topics.iter().filter_map(|topic| self.by_topic.get(topic)).flatten().copied().collect())
    }

    pub fn drop_abandoned(&mut self) {
        let abandoned = self.errands.iter().filter(|(_, (errand, _))| errand.job.reply_to.is_canceled());
        self.take(abandoned.map(|(ticket, _)| *ticket).collect());
    }

    /// A read whose caller has gone is dropped here, so that it marks and leases nothing.
    fn take(&mut self, tickets: Vec<Ticket>) -> Vec<Errand> {
        let mut taken = Vec::new();
        for ticket in tickets {
            let Some((errand, topic)) = self.errands.remove(&ticket) else { continue };
            if self.by_topic.get_mut(&topic).is_some_and(|tickets| tickets.remove(&ticket) && tickets.is_empty()) {
                self.by_topic.remove(&topic);
            }
            self.presence.count_waiting(errand.caller.agent, -1);
            taken.extend((!errand.job.reply_to.is_canceled()).then_some(errand));
        }
        taken
    }
}
