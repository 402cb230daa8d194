//! The entries that are due, in the order in which batches take them.

use std::collections::{BTreeMap, BTreeSet};

use super::tries::has_longest_wait;
use crate::inbox::{Entry, InboxKind, SHARED_TRIES};
use crate::postoffice::wire::Tier;

/// Counts entries in file order.
pub(super) type Place = usize;

/// The lowest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// A consumer that dies of an entry, and takes longer to restart than any wait, would never get to lower tiers.
    pub goes_last: bool,
    pub tier: Tier,
    pub tries: u32,
    pub place: Place,
}

impl Rank {
    pub fn goes_alone(self) -> bool {
        self.tries >= SHARED_TRIES
    }
}

/// The updates that may be folded into one line are those of one sender, tier and number of tries.
type Series = (Option<String>, Tier, u32);

#[derive(Default)]
pub(super) struct Queue {
    /// Those that may share a batch.
    pub shared: BTreeSet<Rank>,
    alone: BTreeSet<Rank>,
    series: BTreeMap<Series, BTreeSet<Place>>,
}

impl Queue {
    pub fn set_member(&mut self, place: Place, entry: &Entry, tries: u32, is_in: bool) {
        let rank = Rank { goes_last: has_longest_wait(tries), tier: entry.tier, tries, place };
        set_member(if rank.goes_alone() { &mut self.alone } else { &mut self.shared }, rank, is_in);
        if let Some(series) = series_of(rank, entry) {
            let places = self.series.entry(series.clone()).or_default();
            set_member(places, place, is_in);
            if places.is_empty() {
                self.series.remove(&series);
            }
        }
    }

    pub fn first(&self) -> Option<Rank> {
        self.shared.first().into_iter().chain(self.alone.first()).min().copied()
    }

    /// Deferred entries wait to share a batch with other mail, which one that goes alone never will.
    pub fn is_worth_waking_for(&self) -> bool {
        !self.alone.is_empty() || self.shared.first().is_some_and(|rank| rank.tier != Tier::Deferred)
    }

    pub fn has_series(&self) -> bool {
        !self.series.is_empty()
    }

    /// The places of all that may be folded with this entry, its own among them.
    pub fn series(&self, rank: Rank, entry: &Entry) -> Option<&BTreeSet<Place>> {
        self.series.get(&series_of(rank, entry)?)
    }
}

/// Mail from the post office is never an update.
fn series_of(rank: Rank, entry: &Entry) -> Option<Series> {
    let may_fold = entry.kind == InboxKind::Update && rank.tier >= Tier::Normal && !rank.goes_alone();
    may_fold.then(|| (entry.from.clone(), rank.tier, rank.tries))
}

pub(super) fn set_member<T: Ord>(set: &mut BTreeSet<T>, item: T, is_in: bool) {
    let _has_changed = if is_in { set.insert(item) } else { set.remove(&item) };
}
