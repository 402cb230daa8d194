//! Keeps each organisation's index up with its mail.
//!
//! The newest messages are indexed in memory, and written as a segment once there are enough. So a search of fresh mail
//! writes nothing, and a server that starts, or shares its database, reads at most one segment's worth again.

use foldhash::HashMap;

use super::segment::Segment;
use crate::id::KEYS_PER_ORG;
use crate::records::Records;
use crate::store::{Key, Span, StoreResult};

/// One step's worth, which takes a few milliseconds.
const STEP_MESSAGES: usize = 1024;
const STEP_BYTES: usize = 512 << 10;
/// A segment is written at either of these.
const SEGMENT_MESSAGES: usize = 16_384;
const SEGMENT_POSTINGS: usize = 250_000;
/// For all organisations together, at 8 bytes each.
const MAX_POSTINGS_IN_MEMORY: usize = 2_000_000;
/// Fewer new keys than this are left for the next search.
const WORTH_A_STEP: i64 = 256;

/// What follows an organisation's last stored segment.
pub(super) struct Tail {
    pub span: Span,
    /// That of its last key. It is another after a restore.
    epoch: i64,
    pub segment: Segment,
}

#[derive(Default)]
pub struct Index {
    pub(super) tails: HashMap<Key, Tail>,
    /// How far each organisation has got, even if its tail has been dropped since.
    reached: HashMap<Key, Key>,
}

impl Index {
    pub fn is_behind(&self, org: Key, last_key: Key) -> bool {
        last_key - self.reached.get(&org).unwrap_or(&org) >= WORTH_A_STEP
    }

    /// Takes one step toward `target`, in the organisation's transaction. Says whether it is there.
    pub fn advance(&mut self, records: &mut Records, org: Key, target: Key) -> StoreResult<bool> {
        records.apply([()], |records, ()| records.ready())?;
        let (last_key, stored) =
            (records.head(org).last_key, records.store.search().segments(org, org + KEYS_PER_ORG, 1)?);
        let first = stored.first().map_or(org, |span| span.last) + 1;
        let is_sound = |Tail { span, epoch, .. }: &Tail| {
            span.first == first && span.last <= last_key && *epoch == records.epoch_at(span.last)
        };
        let (mut span, mut segment) = match self.tails.remove(&org).filter(is_sound) {
            Some(tail) => (tail.span, tail.segment),
            None => (Span { first, last: first - 1 }, Segment::default()),
        };
        let target = target.min(last_key);
        if span.last < target {
            let rest = Span { first: span.last + 1, last: last_key };
            let messages = records.store.search().indexables(rest, STEP_MESSAGES, STEP_BYTES)?;
            let bytes = messages.iter().map(|m| m.doc.len() + m.body.as_ref().map_or(0, String::len)).sum::<usize>();
            let is_cut_short = messages.len() == STEP_MESSAGES || bytes >= STEP_BYTES;
            span.last = messages.last().filter(|_| is_cut_short).map_or(last_key, |message| message.key);
            messages.iter().for_each(|message| segment.add(message));
        }
        if segment.messages.len() >= SEGMENT_MESSAGES || segment.postings.len() >= SEGMENT_POSTINGS {
            // If this is not committed, the next step finds that the tail begins too late.
            records.store.search().put_segment(span, Some(&std::mem::take(&mut segment).into_pages()))?;
            span.first = span.last + 1;
        }
        self.make_room();
        self.tails.insert(org, Tail { span, epoch: records.epoch_at(span.last), segment });
        self.reached.insert(org, span.last);
        Ok(span.last >= target)
    }

    fn make_room(&mut self) {
        let size = |tail: &Tail| tail.segment.postings.len();
        while self.tails.values().map(size).sum::<usize>() > MAX_POSTINGS_IN_MEMORY
            && let Some((&largest, _)) = self.tails.iter().max_by_key(|(_, tail)| size(tail))
        {
            self.tails.remove(&largest);
        }
    }
}
