//! The rows that the rules work on: those in memory, the changes to them, and the lookups for those that are missing.
//!
//! A rule reads as if every row were here. One that is not reads as absent, and is noted. Before its first write the
//! rule calls [`Records::ready`], which stops it if anything is noted. The store is then asked for all that the whole
//! group has noted, and the stopped rules start again in their order. So a group costs as many fetches as its deepest
//! rule, however many rules it has.
//!
//! Rows stay in memory between transactions, for as long as nobody else commits to their organisation.

mod agents;
mod alarms;
mod files;
mod mail;
mod pages;
mod runs;
mod threads;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use agents::Roster;
use axum::body::Bytes;
use foldhash::HashMap;
use pages::Pages;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::id::{NONCE_MASK, org_of};
use crate::store::*;
use crate::time::{Now, iso};

const MAX_KEPT_BYTES: usize = 12 << 20;
/// Roughly what a row takes beside its text.
const ROW_BYTES: usize = 320;

/// A rule has read something that is not yet here.
pub struct Unready;

#[derive(Default)]
struct OrgState {
    head: Head,
    roster: Option<Roster>,
    /// This server has begun an epoch, and has seen no sign of a restore since.
    has_epoch: bool,
    /// When it was last seen to give out a key, by the steady clock.
    grew_at: i64,
}

/// `None` is for a row that is known not to exist.
#[derive(Default)]
struct Rows {
    counters: HashMap<Key, i64>,
    threads: HashMap<Key, Option<Thread>>,
    last_messages: HashMap<Key, Option<i64>>,
    messages: HashMap<Key, Option<Message>>,
    moves: HashMap<Key, Option<Key>>,
    steps: HashMap<StepKey, Option<Step>>,
    alarms: HashMap<AlarmKey, Option<Alarm>>,
    bodies: HashMap<Key, Option<Arc<str>>>,
    handoffs: HashMap<Key, Option<Handoff>>,
    bytes: usize,
}

/// What lasts for one transaction.
#[derive(Default)]
struct Transaction {
    orgs: Vec<Key>,
    changes: Changes,
    changed_orgs: BTreeSet<Key>,
    /// Those that the commit is to give them, if they have been asked for.
    stamps: HashMap<Key, i64>,
    has_stored_mail: bool,
    receipts: HashMap<ReceiptKey, Option<Receipt>>,
    files: HashMap<FileKey, Option<FoundFile>>,
    pieces: HashMap<PieceKey, Option<Bytes>>,
    pages: Pages,
    /// Topics that have changed since the waiting reads were last told, and before that.
    new_topics: BTreeSet<Topic>,
    topics: BTreeSet<Topic>,
    /// Runs whose lease has changed, and the lease if it is now held.
    leases: Vec<(Key, Option<Lease>)>,
    soonest_deadline: Option<i64>,
    /// Those that have been set for now.
    due_alarms: Vec<AlarmKey>,
    /// A rule has finished since the rows were last dropped, so dropping them again cannot go on for ever.
    has_advanced: bool,
}

/// What a commit means for the engine.
pub struct Committed {
    pub has_stored_mail: bool,
    pub leases: Vec<(Key, Option<Lease>)>,
    pub soonest_deadline: Option<i64>,
}

pub struct Records {
    pub store: Box<dyn Store>,
    /// The moment at which everything in the current transaction happens.
    pub now: Now,
    pub now_iso: String,
    /// Goes up whenever rows are dropped. While it is the same, every change has been made here.
    pub generation: u64,
    pub fetches: u64,
    random: RefCell<StdRng>,
    orgs: HashMap<Key, OrgState>,
    rows: Rows,
    lookups: RefCell<Lookups>,
    current: Transaction,
}

impl Records {
    /// `seed` makes the ids repeatable, for tests.
    pub fn new(store: Box<dyn Store>, seed: Option<u64>) -> Self {
        Self {
            store,
            now: Now::default(),
            now_iso: String::new(),
            generation: 0,
            fetches: 0,
            random: seed.map_or_else(rand::make_rng, StdRng::seed_from_u64).into(),
            orgs: HashMap::default(),
            rows: Rows::default(),
            lookups: RefCell::default(),
            current: Transaction::default(),
        }
    }

    /// Runs `work` with these organisations to itself, and returns once its changes are on disk or all undone.
    pub fn transaction(
        &mut self,
        orgs: impl IntoIterator<Item = Key>,
        now: Now,
        work: impl FnOnce(&mut Self) -> StoreResult<()>,
    ) -> StoreResult<Committed> {
        (self.now, self.now_iso) = (now, iso(now.wall));
        self.current.orgs = BTreeSet::from_iter(orgs).into_iter().collect();
        self.lookups.get_mut().heads.extend(self.current.orgs.iter().filter(|org| **org != ORG_LIST));
        self.ask_for_rosters();
        let result = self.store.begin(&self.current.orgs).and_then(|()| work(self)).and_then(|()| self.commit());
        if result.is_err() {
            self.store.rollback();
            self.forget();
            self.orgs.clear();
        }
        self.drop_lookups();
        let Transaction { has_stored_mail, leases, soonest_deadline, .. } = take(&mut self.current);
        if self.rows.bytes > MAX_KEPT_BYTES {
            self.drop_rows();
        }
        result.map(|()| Committed { has_stored_mail, leases, soonest_deadline })
    }

    fn commit(&mut self) -> StoreResult<()> {
        for org in self.current.changed_orgs.clone() {
            let stamp = self.next_stamp(org);
            let head = &mut self.orgs.entry(org).or_default().head;
            head.stamp = stamp;
            self.current.changes.heads.insert(org, *head);
        }
        self.write_changes()?;
        self.take_topics();
        self.store.commit(&Vec::from_iter(take(&mut self.current.topics)))
    }

    fn write_changes(&mut self) -> StoreResult<()> {
        self.current.has_stored_mail |= self.current.changes.new_messages().next().is_some();
        self.store.write(take(&mut self.current.changes))
    }

    pub fn ready(&self) -> Result<(), Unready> {
        if self.lookups.borrow().is_empty() { Ok(()) } else { Err(Unready) }
    }

    /// Applies `rule` to each item in order. It gives back one for which it was not ready. After a failure, the items
    /// that are left are in `items`.
    pub fn each<T>(&mut self, items: &mut Vec<T>, mut rule: impl FnMut(&mut Self, T) -> Option<T>) -> StoreResult<()> {
        loop {
            let (count, mut is_sound) = (items.len(), true);
            for item in take(items) {
                let left = rule(self, item);
                // Such a rule has written on a guess, or would never be ready.
                is_sound &= left.is_some() == self.ready().is_err();
                items.extend(left);
            }
            self.current.has_advanced |= items.len() < count;
            match (is_sound, items.is_empty()) {
                (false, _) => return Err(StoreError::Other("a rule read a row after its first write".into())),
                (_, true) => return Ok(()),
                (_, false) => self.fetch()?,
            }
        }
    }

    /// [`Records::each`] for a rule that needs no hold on its items.
    pub fn apply<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut rule: impl FnMut(&mut Self, &T) -> Result<(), Unready>,
    ) -> StoreResult<()> {
        self.each(&mut items.into_iter().collect(), |records, item| {
            rule(records, &item).and(records.ready()).err().map(|_| item)
        })
    }

    pub fn drop_lookups(&mut self) {
        self.lookups.take();
    }

    fn fetch(&mut self) -> StoreResult<()> {
        let mut asked = self.lookups.take();
        asked.drop_repeats();
        self.write_changes()?;
        if self.rows.bytes > MAX_KEPT_BYTES && take(&mut self.current.has_advanced) {
            self.drop_rows();
        }
        self.fetches += 1;
        let found = self.store.fetch(&asked)?;
        for (org, head) in asked.heads.into_iter().zip(found.heads) {
            let lost = || StoreError::Other(format!("the database has lost the organisation with key {org}"));
            self.take_in_head(org, head.ok_or_else(lost)?);
        }
        for (org, directory) in asked.directories.into_iter().zip(found.directories) {
            self.orgs.entry(org).or_default().roster = Some(directory.into());
        }
        self.ask_for_rosters();
        let rows = &mut self.rows;
        rows.bytes += ROW_BYTES
            * (found.threads.len() + found.messages.len() + found.handoffs.len() + found.bodies.len())
            + ROW_BYTES * (found.moves.len() + found.steps.len() + found.alarms.len())
            + found.threads.iter().flatten().map(threads::size).sum::<usize>()
            + found.messages.iter().flatten().map(mail::size).sum::<usize>()
            + found.bodies.iter().flatten().map(|json| json.len()).sum::<usize>();
        rows.counters.extend(asked.counters.into_iter().zip(found.counters));
        rows.threads.extend(asked.threads.into_iter().zip(found.threads));
        rows.last_messages.extend(asked.last_messages.into_iter().zip(found.last_messages));
        rows.messages.extend(asked.messages.into_iter().zip(found.messages));
        rows.moves.extend(asked.moves.into_iter().zip(found.moves));
        rows.steps.extend(asked.steps.into_iter().zip(found.steps));
        rows.alarms.extend(asked.alarms.into_iter().zip(found.alarms));
        rows.bodies.extend(asked.bodies.into_iter().zip(found.bodies));
        rows.handoffs.extend(asked.handoffs.into_iter().zip(found.handoffs));
        self.current.files.extend(asked.files.into_iter().zip(found.files));
        self.current.pieces.extend(asked.pieces.into_iter().zip(found.pieces));
        self.current.pages.take_in_feeds(asked.feeds.into_iter().zip(found.feeds));
        self.current.receipts.extend(asked.receipts.into_iter().zip(found.receipts));
        self.current
            .pages
            .take_in(asked.pages.into_iter().zip(found.pages), asked.backlogs.into_iter().zip(found.backlogs));
        Ok(())
    }

    fn take_in_head(&mut self, org: Key, head: Head) {
        let state = self.orgs.entry(org).or_default();
        let before = std::mem::replace(&mut state.head, head);
        state.has_epoch &= head.last_key >= before.last_key;
        if head.last_key != before.last_key {
            state.grew_at = self.now.steady;
        }
        if head.directory != before.directory {
            state.roster = None;
        }
        if head.stamp != before.stamp {
            let (
                Rows { counters, threads, last_messages, messages, moves, steps, alarms, bodies, handoffs, .. },
                other,
            ) = (&mut self.rows, |key: &Key| org_of(*key) != org);
            counters.retain(|key, _| other(key));
            threads.retain(|key, _| other(key));
            last_messages.retain(|key, _| other(key));
            messages.retain(|key, _| other(key));
            moves.retain(|key, _| other(key));
            steps.retain(|key, _| other(&key.0));
            alarms.retain(|key, _| other(&key.0));
            bodies.retain(|key, _| other(key));
            handoffs.retain(|key, _| other(key));
            self.generation += 1;
        }
    }

    /// Drops all that was remembered, since it may no longer be so.
    pub fn forget(&mut self) {
        self.drop_rows();
        self.orgs.values_mut().for_each(|state| state.roster = None);
    }

    pub fn drop_rows(&mut self) {
        (self.rows, self.current.pages) = Default::default();
        self.generation += 1;
    }

    /// The value if it is here. Otherwise its key is noted in the lookups that `list` picks.
    fn get<'a, K: Eq + std::hash::Hash + Clone, V>(
        &self,
        map: &'a HashMap<K, V>,
        key: &K,
        list: fn(&mut Lookups) -> &mut Vec<K>,
    ) -> Option<&'a V> {
        map.get(key).or_else(|| {
            list(&mut self.lookups.borrow_mut()).push(key.clone());
            None
        })
    }

    pub fn head(&self, org: Key) -> Head {
        self.orgs.get(&org).map(|state| state.head).unwrap_or_default()
    }

    /// The organisation's stamp, as it will be once the changes so far are committed.
    pub fn next_stamp(&mut self, org: Key) -> i64 {
        if !self.current.changed_orgs.contains(&org) {
            return self.head(org).stamp;
        }
        let drawn = self.new_nonce();
        *self.current.stamps.entry(org).or_insert(drawn)
    }

    /// Each organisation that this server has served, and its last key as last seen.
    pub fn last_keys(&self) -> impl Iterator<Item = (Key, Key)> {
        self.orgs.iter().map(|(org, state)| (*org, state.head.last_key))
    }

    /// The changes, for a write in the organisation that `key` belongs to.
    pub fn changes(&mut self, key: Key) -> &mut Changes {
        self.current.changed_orgs.insert(org_of(key));
        &mut self.current.changes
    }

    pub fn new_nonce(&self) -> i64 {
        self.random.borrow_mut().random::<i64>() & NONCE_MASK
    }

    /// The organisation is locked until the commit, so the order of its keys is the order of its commits.
    pub fn new_id(&mut self, org: Key) -> Id {
        let nonce = self.new_nonce();
        self.current.changed_orgs.insert(org);
        let state = self.orgs.entry(org).or_default();
        (state.head.last_key, state.grew_at) = (state.head.last_key + 1, self.now.steady);
        let key = state.head.last_key;
        if !std::mem::replace(&mut state.has_epoch, true) {
            self.begin_epoch(key);
        }
        Id { key, nonce }
    }

    fn touch(&mut self, topic: Topic) {
        self.current.new_topics.insert(topic);
    }

    /// The topics that have changed since this was last asked.
    pub fn take_topics(&mut self) -> BTreeSet<Topic> {
        self.current.topics.extend(&self.current.new_topics);
        take(&mut self.current.new_topics)
    }
}
