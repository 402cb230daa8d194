//! The index of some thousands of messages in a row, in memory and as pages.
//!
//! One page lists the messages, each as the steps from the key and the thread of the one before. Each of the others has
//! the terms that begin with its number, and for each of them the steps from place to place in that list. So a search
//! reads one small page for each of its terms. Pages are in postcard's format, whose small numbers take one byte.

use serde::{Deserialize, Serialize};

use super::terms::{Term, terms_of};
use crate::store::{Indexable, Key, SearchStore, StoreError, StoreResult};

const PAGE_BITS: u32 = 10;
const MESSAGES_PAGE: i64 = -1;

/// A message's key and thread.
pub type Entry = (Key, Key);
/// A term, and the steps between its places. Those are encoded apart, so that other terms' can be passed over.
type Postings<'a> = (u32, &'a [u8]);

#[derive(Default)]
pub struct Segment {
    /// In the order of their keys.
    pub messages: Vec<Entry>,
    /// A term, and the place of a message that has it. Each term's places are in order.
    pub(super) postings: Vec<(Term, u32)>,
}

fn page_of(term: Term) -> i64 {
    (term.0 >> (u32::BITS - PAGE_BITS)).into()
}

fn encode(list: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(list, Vec::new()).expect("a list of numbers has a length")
}

fn decode<'a, T: Deserialize<'a>>(page: &'a [u8]) -> StoreResult<Vec<T>> {
    match page {
        [] => Ok(Vec::new()),
        _ => postcard::from_bytes(page).map_err(|_| StoreError::Other("a page of the search index is damaged".into())),
    }
}

fn places(steps: &[u8]) -> StoreResult<Vec<u32>> {
    let (mut steps, mut place) = (decode::<u32>(steps)?, 0_u32);
    for step in &mut steps {
        place = place.wrapping_add(*step);
        *step = place;
    }
    Ok(steps)
}

fn entries(page: &[u8]) -> StoreResult<Vec<Entry>> {
    let (mut entries, mut last) = (decode::<Entry>(page)?, (0_i64, 0_i64));
    for step in &mut entries {
        last = (last.0.wrapping_add(step.0), last.1.wrapping_add(step.1));
        *step = last;
    }
    Ok(entries)
}

/// The places that are in every list.
fn shared(lists: impl Iterator<Item = Vec<u32>>) -> Vec<u32> {
    let both = |mut kept: Vec<u32>, other: Vec<u32>| {
        let mut other = other.into_iter().peekable();
        kept.retain(|place| {
            while other.next_if(|earlier| earlier < place).is_some() {}
            other.peek() == Some(place)
        });
        kept
    };
    lists.reduce(both).unwrap_or_default()
}

fn newest_first(messages: &[Entry], places: Vec<u32>) -> impl Iterator<Item = Entry> {
    places.into_iter().rev().filter_map(|place| messages.get(place as usize).copied())
}

impl Segment {
    pub(super) fn add(&mut self, message: &Indexable) {
        let place = self.messages.len() as u32;
        self.messages.push((message.key, message.thread));
        self.postings.extend(terms_of(message).into_iter().map(|term| (term, place)));
    }

    /// The messages that have all of the terms, newest first.
    pub(super) fn find(&self, terms: &[Term]) -> impl Iterator<Item = Entry> {
        let of =
            |term: &Term| self.postings.iter().filter(|(other, _)| other == term).map(|(_, place)| *place).collect();
        newest_first(&self.messages, shared(terms.iter().map(of)))
    }

    /// The same for stored segments, in their order.
    pub(super) fn find_stored(
        store: &mut dyn SearchStore,
        segments: &[Key],
        terms: &[Term],
        mut take: impl FnMut(Entry),
    ) -> StoreResult<()> {
        let asked: Vec<_> =
            segments.iter().flat_map(|segment| terms.iter().map(|term| (*segment, page_of(*term)))).collect();
        let mut hits = Vec::new();
        for (segment, pages) in segments.iter().zip(store.pages(&asked)?.chunks(terms.len())) {
            let mut lists = Vec::new();
            for (page, term) in pages.iter().zip(terms) {
                lists.extend(decode::<Postings>(page)?.into_iter().find(|(other, _)| *other == term.0));
            }
            if lists.len() < terms.len() {
                continue;
            }
            let lists: Vec<_> = lists.into_iter().map(|(_, steps)| places(steps)).collect::<StoreResult<_>>()?;
            hits.extend(Some((*segment, shared(lists.into_iter()))).filter(|(_, places)| !places.is_empty()));
        }
        let asked: Vec<_> = hits.iter().map(|(segment, _)| (*segment, MESSAGES_PAGE)).collect();
        for ((_, places), page) in hits.into_iter().zip(store.pages(&asked)?) {
            newest_first(&entries(&page)?, places).for_each(&mut take);
        }
        Ok(())
    }

    pub fn into_pages(mut self) -> Vec<(i64, Vec<u8>)> {
        self.postings.sort_unstable_by_key(|(term, place)| u64::from(term.0) << 32 | u64::from(*place));
        let steps = |postings: &[(Term, u32)]| {
            let steps = postings.iter().scan(0, |last, (_, place)| Some(place - std::mem::replace(last, *place)));
            (postings[0].0.0, encode(&Vec::from_iter(steps)))
        };
        let pages = self.postings.chunk_by(|one, other| page_of(one.0) == page_of(other.0)).map(|postings| {
            let terms: Vec<_> = postings.chunk_by(|one, other| one.0 == other.0).map(steps).collect();
            (page_of(postings[0].0), encode(&terms))
        });
        let before = [(0, 0)].iter().chain(&self.messages);
        let messages: Vec<Entry> =
            self.messages.iter().zip(before).map(|(this, last)| (this.0 - last.0, this.1 - last.1)).collect();
        [(MESSAGES_PAGE, encode(&messages))].into_iter().chain(pages).collect()
    }

    /// A stored segment with only those of its messages whose keys are given, in order. `None` if that is all of them.
    pub fn narrowed(store: &mut dyn SearchStore, segment: Key, kept: &[Key]) -> StoreResult<Option<Self>> {
        let all = entries(&store.pages(&[(segment, MESSAGES_PAGE)])?.concat())?;
        let mut narrowed = Self::default();
        let keep = |entry: &Entry| {
            kept.binary_search(&entry.0).ok()?;
            narrowed.messages.push(*entry);
            Some(narrowed.messages.len() as u32 - 1)
        };
        let new_places: Vec<Option<u32>> = all.iter().map(keep).collect();
        if narrowed.messages.len() == all.len() {
            return Ok(None);
        }
        for page in store.pages(&Vec::from_iter((0..1 << PAGE_BITS).map(|number| (segment, number))))? {
            for (term, steps) in decode::<Postings>(&page)? {
                let places = places(steps)?.into_iter().filter_map(|place| *new_places.get(place as usize)?);
                narrowed.postings.extend(places.map(|place| (Term(term), place)));
            }
        }
        Ok(Some(narrowed))
    }
}
