//! Which of the entries that are due make the next batch, and their digest.

use std::collections::BTreeSet;

use super::queue::{Place, Rank};
use super::slots::Slots;
use crate::inbox::{Digest, Entry, Inbox, Shown};

/// A line that counts a single update would save nothing.
const FEWEST_FOLDED: usize = 2;

/// The entries come back in the order in which they were taken.
pub(super) fn fill(inbox: &Inbox, slots: &Slots, budget: usize) -> (Vec<Entry>, String) {
    let due = &slots.due;
    if let Some(rank) = due.first().filter(|rank| rank.goes_alone()) {
        return take(inbox, slots, &[rank].into(), false, budget);
    }
    let whole = take(inbox, slots, &due.shared, false, budget);
    if whole.0.len() == due.shared.len() || !due.has_series() {
        return whole;
    }
    take(inbox, slots, &due.shared, true, budget)
}

/// Stops at the first that does not fit, so that nothing overtakes it.
fn take(inbox: &Inbox, slots: &Slots, ranks: &BTreeSet<Rank>, folds: bool, budget: usize) -> (Vec<Entry>, String) {
    let mut digest = Digest::reading(inbox.home());
    let mut taken: Vec<Entry> = Vec::new();
    for &rank in ranks {
        let entry = slots.entry(rank.place);
        let series = slots.due.series(rank, entry).filter(|series| folds && series.len() > FEWEST_FOLDED);
        let room = if taken.is_empty() { usize::MAX } else { budget };
        match series {
            Some(series) if series.first() == Some(&rank.place) => {
                let older = series.len() - 1;
                if !digest.push_within(&count_of(inbox, slots, entry, series), older, room) {
                    break;
                }
                taken.extend(series.iter().take(older).map(|place| slots.entry(*place).clone()));
            }
            Some(series) if series.last() != Some(&rank.place) => {}
            _ if digest.push_within(&entry.shown(), 1, room) => taken.push(entry.clone()),
            _ => break,
        }
    }
    (taken, digest.text())
}

/// The line that stands for all of a series but its newest.
fn count_of<'a>(inbox: &Inbox, slots: &Slots, first: &'a Entry, series: &BTreeSet<Place>) -> Shown<'a> {
    let last = series.iter().nth_back(1).map_or(first, |place| slots.entry(*place));
    let (count, path, from, to) = (series.len() - 1, inbox.path(), &first.entry_id, &last.entry_id);
    let label = format!("{count} earlier updates are not shown. Read them in {path}, from entry {from} to entry {to}.");
    Shown { label: label.into(), reference: None, body: None, ..first.shown() }
}
