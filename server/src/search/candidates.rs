//! The messages that may match one search, newest first, drawn from the index a few segments at a time.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::index::Index;
use super::segment::{Entry, Segment};
use super::terms::Term;
use crate::id::KEYS_PER_ORG;
use crate::store::{Key, SearchStore, StoreResult};

const MAX_SEGMENTS_AT_ONCE: usize = 64;
const THREADS_AT_ONCE: usize = 20_000;

/// The threads to look in. Those below `floor` are not yet known, and so are all looked in.
struct Threads {
    known: HashSet<Key>,
    floor: Key,
}

impl Threads {
    fn may_have(&self, thread: Key) -> bool {
        thread < self.floor || self.known.contains(&thread)
    }
}

pub struct Candidates {
    pub drawn: VecDeque<Entry>,
    org: Key,
    terms: Vec<Term>,
    threads: Threads,
    /// The index is yet to be asked for the keys below this.
    below: Key,
    /// A common word fills its page from the first segment, and a rare one needs them all.
    segments_at_once: usize,
}

impl Candidates {
    pub fn new(org: Key, terms: Vec<Term>, thread: Option<Key>, below: Key) -> Self {
        let threads = Threads { known: thread.into_iter().collect(), floor: org + thread.map_or(KEYS_PER_ORG, |_| 0) };
        Self { drawn: VecDeque::new(), org, terms, threads, below, segments_at_once: 1 }
    }

    pub fn are_spent(&self) -> bool {
        self.drawn.is_empty() && self.below <= self.org + 1
    }

    /// Draws some more, or perhaps none. The index has just been brought up to date.
    pub fn draw(&mut self, index: &Index, store: &mut dyn SearchStore) -> StoreResult<()> {
        let Self { drawn, terms, threads, below, .. } = self;
        let limit = *below;
        let take =
            |(key, thread): Entry| drawn.extend((key < limit && threads.may_have(thread)).then_some((key, thread)));
        if let Some(tail) = index.tails.get(&self.org).filter(|tail| tail.span.first < limit) {
            tail.segment.find(terms).for_each(take);
            *below = tail.span.first;
            return Ok(());
        }
        let segments: Vec<Key> =
            store.segments(self.org, limit, self.segments_at_once)?.iter().map(|span| span.first).collect();
        *below = segments.get(self.segments_at_once - 1).copied().unwrap_or(self.org);
        self.segments_at_once = MAX_SEGMENTS_AT_ONCE.min(4 * self.segments_at_once);
        Segment::find_stored(store, &segments, terms, take)
    }

    /// For when a candidate was not the agent's to read. Learns more of its threads, and drops what is in none of them.
    pub fn keep_to_threads_of(&mut self, agent: Key, store: &mut dyn SearchStore) -> StoreResult<()> {
        if self.threads.floor > self.org {
            let more = store.threads_of(agent, self.threads.floor, THREADS_AT_ONCE)?;
            self.threads.floor = more.get(THREADS_AT_ONCE - 1).copied().unwrap_or(self.org);
            self.threads.known.extend(more);
            self.drawn.retain(|(_, thread)| self.threads.may_have(*thread));
        }
        Ok(())
    }
}
