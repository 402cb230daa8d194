//! Pages as they are now: what the store found, and what the transaction has changed since.

use foldhash::HashMap;
use sortroom_core::postoffice::wire::Stage;

use super::Records;
use crate::store::{Backlog, FeedEntry, FeedQuery, Key, Listing, Query};

#[derive(Default)]
pub(super) struct Pages {
    /// The rows that the transaction has changed, each message with its recipient.
    changed: Vec<(Key, Option<Key>)>,
    /// Each with how many changes the store had by then.
    found: HashMap<Query, (Vec<Key>, usize)>,
    backlogs: HashMap<Key, (HashMap<Key, Backlog>, usize)>,
    feeds: HashMap<FeedQuery, (Vec<FeedEntry>, usize)>,
}

impl Pages {
    pub fn note(&mut self, key: Key, recipient: Option<Key>) {
        self.changed.push((key, recipient));
    }

    pub fn take_in_feeds(&mut self, feeds: impl Iterator<Item = (FeedQuery, Vec<FeedEntry>)>) {
        self.feeds.extend(feeds.map(|(query, entries)| (query, (entries, self.changed.len()))));
    }

    pub fn take_in(
        &mut self,
        pages: impl Iterator<Item = (Query, Vec<Key>)>,
        backlogs: impl Iterator<Item = (Key, Vec<(Key, Backlog)>)>,
    ) {
        let changes = self.changed.len();
        for (query, mut keys) in pages {
            arrange(&mut keys, &query);
            keys.truncate(query.limit);
            self.found.insert(query, (keys, changes));
        }
        self.backlogs.extend(backlogs.map(|(org, agents)| (org, (agents.into_iter().collect(), changes))));
    }
}

fn arrange(keys: &mut Vec<Key>, query: &Query) {
    keys.sort_unstable_by_key(|key| if query.newest_first { -key } else { *key });
    keys.dedup();
}

impl Records {
    /// The first keys, which are at least `needed` if there are that many. `was_empty` says that the query found
    /// nothing earlier, and that every change since which could matter is this transaction's.
    pub fn page(&self, query: &Query, needed: usize, was_empty: bool) -> Vec<Key> {
        let pages = &self.current.pages;
        let found = pages.found.get(query).map(|(keys, changes)| (&keys[..], *changes));
        if let Some((found, changes)) = found.or(was_empty.then_some((&[], 0))) {
            // Past the end of a page that the limit cut short, there may be rows that we know nothing of.
            let end = found.last().filter(|_| found.len() == query.limit);
            let is_known = |key: &Key| end.is_none_or(|end| if query.newest_first { key >= end } else { key <= end });
            let may_match = |to: &Option<Key>| to.zip(query.recipient).is_none_or(|(one, other)| one == other);
            let changed = pages.changed[changes..].iter().filter(|(_, to)| may_match(to)).map(|(key, _)| *key);
            let mut keys: Vec<Key> =
                changed.filter(|key| is_known(key) && self.matches(query, *key) == Some(true)).collect();
            keys.extend(found.iter().filter(|key| self.matches(query, **key) != Some(false)));
            arrange(&mut keys, query);
            if end.is_none() || keys.len() >= needed || changes == pages.changed.len() {
                return keys;
            }
        }
        self.lookups.borrow_mut().pages.push(*query);
        Vec::new()
    }

    /// The same for a rule that wants just the query's limit.
    pub fn first_keys(&self, query: &Query) -> Vec<Key> {
        self.page(query, query.limit, false).into_iter().take(query.limit).collect()
    }

    /// Whether the row meets the query, if the row is here.
    pub fn matches(&self, query: &Query, key: Key) -> Option<bool> {
        let meets = |thread: Key, sender: Key, status: u8, is_for: &dyn Fn(Key) -> bool| {
            query.thread.is_none_or(|asked| asked == thread)
                && query.sender.is_none_or(|asked| asked == sender)
                && query.recipient.is_none_or(is_for)
                && query.has_status(status)
        };
        let is_met = match query.listing {
            Listing::Threads => self
                .rows
                .threads
                .get(&key)?
                .as_ref()
                .is_some_and(|thread| query.recipient.is_none_or(|agent| thread.participants.contains_key(&agent))),
            Listing::Handoffs => self.rows.handoffs.get(&key)?.as_ref().is_some_and(|handoff| {
                meets(handoff.thread.key, handoff.sender, handoff.status as u8, &|agent| {
                    handoff.offers.contains_key(&agent)
                })
            }),
            listing => self.rows.messages.get(&key)?.as_ref().is_some_and(|message| {
                let status = match (listing, &message.run) {
                    (Listing::Runs, _) if query.is_delivered && message.is_delayed => return false,
                    (Listing::Runs, Some(run)) if query.parent.is_none() || query.parent == run.parent => {
                        run.status as u8
                    }
                    (Listing::FreeRuns(now), Some(run))
                        if run.stage() == Some(Stage::Queued)
                            && run.deadline_at > now
                            && query.tier == Some(run.tier) =>
                    {
                        run.status as u8
                    }
                    (Listing::Messages, _) if query.tier.is_none_or(|tier| tier == message.tier) => {
                        message.status() as u8
                    }
                    _ => return false,
                };
                meets(message.thread, message.sender, status, &|agent| agent == message.recipient)
            }),
        };
        Some(is_met && query.above < key && key < query.below)
    }

    pub fn feed(&self, query: &FeedQuery) -> Option<&Vec<FeedEntry>> {
        let pages = &self.current.pages;
        let current = pages.feeds.get(query).filter(|(_, changes)| *changes == pages.changed.len());
        if current.is_none() {
            self.lookups.borrow_mut().feeds.push(*query);
        }
        current.map(|(entries, _)| entries)
    }

    /// For each agent of the organisation.
    pub fn backlogs(&self, org: Key) -> Option<&HashMap<Key, Backlog>> {
        let pages = &self.current.pages;
        let current = pages.backlogs.get(&org).filter(|(_, changes)| *changes == pages.changed.len());
        if current.is_none() {
            self.lookups.borrow_mut().backlogs.push(org);
        }
        current.map(|(backlogs, _)| backlogs)
    }
}
