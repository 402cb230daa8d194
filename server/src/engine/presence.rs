//! Who has been seen, and when. It is written down only now and then, so that a look at empty mail costs no sync.

use foldhash::HashMap;

use crate::id::Key;

/// Well within the minute for which an agent counts as online, so that other servers agree.
const RECORD_EVERY_MS: i64 = 15_000;

#[derive(Default)]
struct Sighting {
    at: i64,
    waiting_reads: i64,
    is_recorded: bool,
}

#[derive(Default)]
pub struct Presence {
    agents: HashMap<Key, Sighting>,
    recorded_at: i64,
}

impl Presence {
    pub fn saw(&mut self, agent: Key, now: i64) {
        let sighting = self.agents.entry(agent).or_default();
        (sighting.at, sighting.is_recorded) = (now, false);
    }

    pub fn count_waiting(&mut self, agent: Key, change: i64) {
        self.agents.entry(agent).or_default().waiting_reads += change;
    }

    pub fn last_seen(&self, agent: Key, now: i64) -> Option<i64> {
        self.agents.get(&agent).map(|sighting| if sighting.waiting_reads > 0 { now } else { sighting.at })
    }

    pub fn take_unrecorded(&mut self, now: i64) -> Vec<(Key, i64)> {
        if (now - self.recorded_at).abs() < RECORD_EVERY_MS {
            return Vec::new();
        }
        self.recorded_at = now;
        let mut unrecorded = Vec::new();
        for (agent, sighting) in &mut self.agents {
            if sighting.waiting_reads > 0 {
                (sighting.at, sighting.is_recorded) = (now, false);
            }
            if !std::mem::replace(&mut sighting.is_recorded, true) {
                unrecorded.push((*agent, sighting.at));
            }
        }
        unrecorded
    }
}
