//! Reads that are being held until something happens or their time is up.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::queue::Task;
use crate::presence::Presence;
use crate::store::Topic;

/// When a wait ends, and a number that tells apart waits that end together.
type Ticket = (i64, u64);

#[derive(Default)]
pub struct Waiting {
    pub presence: Presence,
    tasks: BTreeMap<Ticket, (Task, Topic)>,
    by_topic: HashMap<Topic, BTreeSet<Ticket>>,
    parked_so_far: u64,
}

impl Waiting {
    pub fn park(&mut self, task: Task, topic: Topic) {
        task.job.reservation.iter().for_each(|reservation| reservation.start_waiting());
        self.hold(task.wait_until, task, topic);
    }

    /// Keeps any task, a write too, for a later group.
    pub fn put_off(&mut self, task: Task, until: i64) {
        // No organisation has this key, so only the time wakes it.
        self.hold(until, task, Topic::Org(0));
    }

    fn hold(&mut self, until: i64, task: Task, topic: Topic) {
        self.parked_so_far += 1;
        let ticket = (until, self.parked_so_far);
        self.presence.count_waiting(task.caller.agent, 1);
        self.by_topic.entry(topic).or_default().insert(ticket);
        self.tasks.insert(ticket, (task, topic));
    }

    pub fn next_expiry(&self) -> Option<i64> {
        self.tasks.first_key_value().map(|((until, _), _)| *until)
    }

    pub fn take_expired(&mut self, now: i64) -> Vec<Task> {
        self.take(self.tasks.range(..=(now, u64::MAX)).map(|(ticket, _)| *ticket).collect())
    }

    pub fn take_woken(&mut self, topics: impl IntoIterator<Item = Topic>) -> Vec<Task> {
        self.take(topics.into_iter().filter_map(|topic| self.by_topic.get(&topic)).flatten().copied().collect())
    }

    pub fn drop_abandoned(&mut self) {
        let abandoned = self.tasks.iter().filter(|(_, (task, _))| task.job.is_abandoned());
        self.take(abandoned.map(|(ticket, _)| *ticket).collect());
    }

    /// A read whose caller has gone is dropped here, so that it marks and leases nothing.
    fn take(&mut self, tickets: Vec<Ticket>) -> Vec<Task> {
        let mut taken = Vec::new();
        for ticket in tickets {
            let Some((task, topic)) = self.tasks.remove(&ticket) else { continue };
            if self.by_topic.get_mut(&topic).is_some_and(|tickets| tickets.remove(&ticket) && tickets.is_empty()) {
                self.by_topic.remove(&topic);
            }
            self.presence.count_waiting(task.caller.agent, -1);
            taken.extend((!task.job.is_abandoned()).then_some(task));
        }
        taken
    }
}
