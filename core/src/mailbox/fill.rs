//! Which pending entries make the next batch, and their digest.

use std::collections::BTreeMap;

use crate::inbox::{Digest, Entry, Inbox, InboxKind, Shown};
use crate::postoffice::wire::Tier;

/// A pending entry, and its place in the file.
pub(super) type Pending<'a> = (usize, &'a Entry);

/// A line that counts a single update would save nothing.
const FEWEST_FOLDED: usize = 2;

/// `pending` is in file order and not empty. The entries come back in the order in which they were taken.
pub(super) fn fill(inbox: &Inbox, mut pending: Vec<Pending>, budget: usize) -> (Vec<Entry>, String) {
    pending.sort_by_key(|(_, entry)| entry.tier);
    let whole = take(inbox, &pending, &Folds::new(), budget);
    if whole.0.len() == pending.len() {
        return whole;
    }
    let mut folds = Folds::new();
    for &(place, entry) in pending.iter().filter(|(_, entry)| may_fold(entry)) {
        folds.entry(series_of(entry)).or_default().push((place, entry));
    }
    folds.retain(|_, updates| updates.len() > FEWEST_FOLDED);
    if folds.is_empty() { whole } else { take(inbox, &pending, &folds, budget) }
}

/// All of a sender's updates of one tier, oldest first.
type Folds<'a> = BTreeMap<(Option<&'a str>, Tier), Vec<Pending<'a>>>;

fn series_of(entry: &Entry) -> (Option<&str>, Tier) {
    (entry.from.as_deref(), entry.tier)
}

/// Mail from the post office is never of this kind.
fn may_fold(entry: &Entry) -> bool {
    entry.kind == InboxKind::Update && entry.tier >= Tier::Normal
}

/// Stops at the first that does not fit, so that nothing overtakes it.
fn take(inbox: &Inbox, pending: &[Pending], folds: &Folds, budget: usize) -> (Vec<Entry>, String) {
    let mut digest = Digest::reading(inbox.home());
    let mut taken: Vec<Entry> = Vec::new();
    for &(place, entry) in pending {
        let series = folds.get(&series_of(entry)).filter(|_| may_fold(entry));
        let older = series.map_or(&[][..], |updates| &updates[..updates.len() - 1]);
        let room = if taken.is_empty() { usize::MAX } else { budget };
        match older {
            [(first, _), ..] if place == *first => {
                if !digest.push_within(&count_of(inbox, older), older.len(), room) {
                    break;
                }
                taken.extend(older.iter().map(|(_, entry)| (*entry).clone()));
            }
            [.., (last, _)] if place <= *last => {}
            _ if digest.push_within(&entry.shown(), 1, room) => taken.push(entry.clone()),
            _ => break,
        }
    }
    (taken, digest.text())
}

/// The line that stands for `older`.
fn count_of<'a>(inbox: &Inbox, older: &[Pending<'a>]) -> Shown<'a> {
    let ((_, first), (_, last)) = (older[0], older[older.len() - 1]);
    let (count, path, from, to) = (older.len(), inbox.path(), &first.entry_id, &last.entry_id);
    let label = format!("{count} earlier updates are not shown. Read them in {path}, from entry {from} to entry {to}.");
    Shown { label: label.into(), reference: None, body: None, ..first.shown() }
}
