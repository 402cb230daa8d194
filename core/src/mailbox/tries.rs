//! How often each pending entry has been handed out, and how long it waits after failing alone.
//!
//! A try is written down before its batch leaves, since a consumer that dies of an entry reports nothing. If that
//! write fails the mail still flows, and the count lasts as long as the process.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::slots::Event;
use crate::host::Host;
use crate::inbox::{Inbox, Result, SHARED_TRIES, Tried};

const FIRST_WAIT_MS: u64 = 1000;
const LONGEST_WAIT_MS: u64 = 300_000;
/// So that a file of a few entries is not rewritten at every try.
const SPARE_LINES: usize = 64;

/// After so many tries that failed.
fn wait_ms(tries: u32) -> u64 {
    let doublings = tries.checked_sub(SHARED_TRIES + 1);
    doublings.map_or(0, |doublings| (FIRST_WAIT_MS << doublings.min(20)).min(LONGEST_WAIT_MS))
}

pub(super) fn has_longest_wait(tries: u32) -> bool {
    wait_ms(tries) == LONGEST_WAIT_MS
}

pub(super) struct Tries {
    host: Arc<dyn Host>,
    inbox: Inbox,
    pub by_entry: BTreeMap<String, Tried>,
    /// In the file.
    lines: usize,
}

impl Tries {
    pub fn new(host: Arc<dyn Host>, inbox: Inbox) -> Self {
        Self { host, inbox, by_entry: BTreeMap::new(), lines: 0 }
    }

    pub fn load(&mut self) -> Result<()> {
        let lines = self.inbox.read_tries()?;
        self.lines = lines.len();
        self.by_entry = lines.into_iter().map(|tried| (tried.entry_id.clone(), tried)).collect();
        Ok(())
    }

    /// Counts one more for each, and gives the most that any now has.
    pub fn begin(&mut self, ids: &BTreeSet<String>) -> u32 {
        let counted: Vec<_> = ids.iter().map(|id| (id, self.of(id).saturating_add(1))).collect();
        self.write(&counted);
        counted.iter().map(|(_, tries)| *tries).max().unwrap_or(0)
    }

    /// Starts the wait of those that failed alone.
    pub fn fail(&mut self, ids: &BTreeSet<String>) {
        let counted = ids.iter().map(|id| (id, self.of(id)));
        self.write(&counted.filter(|(_, tries)| wait_ms(*tries) > 0).collect::<Vec<_>>());
    }

    /// Only the wall clock spans a restart, so it says how much of a wait is left. The steady clock then times that.
    pub fn offer(&self, id: &str) -> Event {
        let tries = self.of(id);
        let waited_ms = self.by_entry.get(id).map_or(0, |tried| self.host.now_ms().abs_diff(tried.at_ms));
        let left_ms = wait_ms(tries).saturating_sub(waited_ms);
        Event::Offered { tries, wait_until_ms: (left_ms > 0).then(|| self.host.steady_ms() + left_ms) }
    }

    /// Rewrites the file once most of its lines no longer count.
    pub fn compact(&mut self) {
        let live = self.by_entry.len();
        if self.lines > if live == 0 { 0 } else { 2 * live + SPARE_LINES } {
            let _ = self.inbox.replace_tries(&self.by_entry.values().cloned().collect::<Vec<_>>());
            self.lines = live;
        }
    }

    fn of(&self, id: &str) -> u32 {
        self.by_entry.get(id).map_or(0, |tried| tried.tries)
    }

    fn write(&mut self, counted: &[(&String, u32)]) {
        let at_ms = self.host.now_ms();
        let lines: Vec<_> = counted.iter().map(|&(id, tries)| Tried { entry_id: id.clone(), tries, at_ms }).collect();
        if !lines.is_empty() {
            let _ = self.inbox.add_tries(&lines);
            self.lines += lines.len();
            self.by_entry.extend(lines.into_iter().map(|tried| (tried.entry_id.clone(), tried)));
        }
    }
}
