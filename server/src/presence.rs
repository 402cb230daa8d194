//! Who has been seen, and when. It is written down only now and then, so that a look at empty mail costs no sync.

use foldhash::HashMap;

use crate::store::{Agent, Key};
use crate::time::Now;

pub const ONLINE_MS: i64 = 60_000;
/// Well within that minute, so that other servers agree.
const RECORD_EVERY_MS: i64 = 15_000;

struct Sighting {
    at: Now,
    waiting_reads: i64,
    is_recorded: bool,
}

#[derive(Default)]
pub struct Presence {
    agents: HashMap<Key, Sighting>,
    /// Those whom other servers may take for offline.
    returned: Vec<Key>,
    recorded_at: i64,
}

impl Presence {
    pub fn saw(&mut self, agent: Key, now: Now) {
        let away = Sighting { at: Now { steady: now.steady - ONLINE_MS, ..now }, waiting_reads: 0, is_recorded: false };
        let sighting = self.agents.entry(agent).or_insert(away);
        if sighting.waiting_reads == 0 && now.steady - sighting.at.steady > ONLINE_MS - RECORD_EVERY_MS {
            self.returned.push(agent);
        }
        (sighting.at, sighting.is_recorded) = (now, false);
    }

    pub fn count_waiting(&mut self, agent: Key, change: i64) {
        self.agents.entry(agent).and_modify(|sighting| sighting.waiting_reads += change);
    }

    fn seen_here(&self, agent: Key, now: Now) -> Option<i64> {
        let sighting = self.agents.get(&agent)?;
        let at = if sighting.waiting_reads > 0 { now } else { sighting.at };
        // If the wall clock has been set since, the sighting moves with it.
        let moved = now.wall - (now.steady - at.steady);
        Some(if (moved - at.wall).abs() > 1000 { moved } else { at.wall })
    }

    pub fn last_seen(&self, agent: &Agent, now: Now) -> Option<i64> {
        // A record from well ahead is of a clock that has since been set back.
        let (recorded, here) = (agent.last_seen_at, self.seen_here(agent.id.key, now));
        if recorded > Some(now.wall + ONLINE_MS) { here.or(recorded) } else { here.max(recorded) }
    }

    pub fn is_online(&self, agent: &Agent, now: Now) -> bool {
        agent.has_token(now.wall) && self.last_seen(agent, now).is_some_and(|seen| (now.wall - seen).abs() <= ONLINE_MS)
    }

    /// The sightings that should be written down now.
    pub fn take_unrecorded(&mut self, now: Now, is_last_chance: bool) -> Vec<(Key, i64)> {
        let mut agents = std::mem::take(&mut self.returned);
        if is_last_chance || now.steady - self.recorded_at >= RECORD_EVERY_MS {
            self.recorded_at = now.steady;
            let is_news = |sighting: &mut Sighting| {
                !std::mem::replace(&mut sighting.is_recorded, true) || sighting.waiting_reads > 0
            };
            agents =
                self.agents.iter_mut().filter_map(|(agent, sighting)| is_news(sighting).then_some(*agent)).collect();
            agents.sort_unstable();
        }
        agents.into_iter().filter_map(|agent| Some((agent, self.seen_here(agent, now)?))).collect()
    }
}
