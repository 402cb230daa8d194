//! The post office's records, and all the SQL that reads and writes them. No rule lives here.

mod agents;
mod handoffs;
mod messages;
mod pages;
mod receipts;
mod retention;
mod runs;
mod threads;
mod tokens;

pub use agents::Agent;
use foldhash::{HashMap, HashSet};
pub use handoffs::HandoffRecord;
pub use messages::{Content, Letter, MessageRecord};
pub use pages::{Filter, Listing, Span};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
pub use receipts::{Receipt, Success};
pub use retention::{Chore, Seen, Sweep};
pub use runs::RunRecord;
pub use tokens::{Caller, TokenHash, TokenRecord};

use crate::id::{Id, Key, NONCE_MASK};
use crate::store::{Store, StoreError, StoreResult, params};

/// Something that a read can wait on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Topic {
    /// New mail for an agent.
    Inbox(Key),
    /// A run that an agent could take.
    Work(Key),
    /// The end of a run.
    Run(Key),
    /// Any change in an organisation.
    Org(Key),
}

/// Facts that never stop being true, kept so that a send need not look them up.
#[derive(Default)]
struct Known {
    /// A restore changes these, but only while no server runs.
    epochs: HashMap<Key, i64>,
    agents: HashMap<Key, Agent>,
    addresses: HashMap<(Key, String), Agent>,
    threads: HashSet<Id>,
    participants: HashSet<(Key, Key)>,
}

const MAX_KNOWN: usize = 100_000;
const COUNTER: &str = "SELECT value FROM counters WHERE key = ?1";
/// The row is always there. Written as an insert, it is one that PostgreSQL's store can make for many rows at once.
const SET_COUNTER: &str =
    "INSERT INTO counters (key, value) VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = excluded.value";

pub struct Ledger {
    pub store: Box<dyn Store>,
    /// The moment at which everything in the current transaction happens.
    pub now: i64,
    now_iso: String,
    random: StdRng,
    known: Known,
    /// Each counter used in this transaction, as it is now and as it is stored. They are written once, at the commit.
    counters: HashMap<Key, (i64, i64)>,
    expected_counters: HashSet<Key>,
    changed: HashSet<Topic>,
    unannounced: Vec<Topic>,
    /// Organisations whose deadlines have been applied in this transaction.
    pub swept: HashSet<Key>,
    /// Leases that this transaction has granted, renewed or ended.
    pub holds: Vec<(Key, Option<crate::engine::Hold>)>,
}

impl Ledger {
    /// `seed` makes the ids repeatable, for tests.
    pub fn new(store: Box<dyn Store>, seed: Option<u64>) -> Self {
        Self {
            store,
            now: 0,
            now_iso: String::new(),
            random: seed.map_or_else(rand::make_rng, StdRng::seed_from_u64),
            known: Known::default(),
            counters: HashMap::default(),
            expected_counters: HashSet::default(),
            changed: HashSet::default(),
            unannounced: Vec::new(),
            swept: HashSet::default(),
            holds: Vec::new(),
        }
    }

    /// Runs `work` with these organisations to itself, and returns once its changes are on disk or all undone.
    pub fn transaction<T, E: From<StoreError>>(
        &mut self,
        mut orgs: Vec<Key>,
        now: i64,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        orgs.sort_unstable();
        orgs.dedup();
        self.now = now;
        self.now_iso = crate::time::iso(now);
        let result = self.store.begin(&orgs).map_err(E::from).and_then(|()| work(self)).and_then(|output| {
            self.commit()?;
            Ok(output)
        });
        if result.is_err() {
            self.store.rollback();
        }
        if result.is_err() || self.known.participants.len() + self.known.threads.len() > MAX_KNOWN {
            self.forget();
        }
        self.counters.clear();
        self.expected_counters.clear();
        self.changed.clear();
        self.unannounced.clear();
        self.swept.clear();
        result
    }

    fn commit(&mut self) -> StoreResult<()> {
        for (key, (value, _)) in self.counters.iter().filter(|(_, (value, stored))| value != stored) {
            self.store.execute(SET_COUNTER, params![*key, *value])?;
        }
        self.store.commit(&self.changed.iter().copied().collect::<Vec<_>>())
    }

    /// Drops what was remembered, because it may have been undone.
    pub fn forget(&mut self) {
        self.known = Known::default();
    }

    pub fn expect_counter(&mut self, key: Key) {
        if self.expected_counters.insert(key) {
            self.store.expect(COUNTER, params![key]);
        }
    }

    pub fn counter(&mut self, key: Key) -> StoreResult<i64> {
        self.count(key, 0)
    }

    fn count(&mut self, key: Key, change: i64) -> StoreResult<i64> {
        let counter = match self.counters.get_mut(&key) {
            Some(counter) => counter,
            None => {
                let stored = self.store.int(COUNTER, params![key])?.ok_or_else(|| missing("counter", key))?;
                self.counters.entry(key).or_insert((stored, stored))
            }
        };
        counter.0 += change;
        Ok(counter.0)
    }

    /// The organisation is locked until the commit, so the order of its keys is the order of its commits.
    fn new_id(&mut self, org: Key) -> StoreResult<Id> {
        Ok(Id { key: self.count(org, 1)?, nonce: self.new_nonce() })
    }

    pub fn new_nonce(&mut self) -> i64 {
        self.random.random::<i64>() & NONCE_MASK
    }

    fn touch(&mut self, topic: Topic) {
        if self.changed.insert(topic) || self.unannounced.iter().rev().take(4).all(|recent| *recent != topic) {
            self.unannounced.push(topic);
        }
    }

    /// The topics that have changed since this was last asked.
    pub fn take_changes(&mut self) -> Vec<Topic> {
        std::mem::take(&mut self.unannounced)
    }
}

fn missing(what: &str, key: Key) -> StoreError {
    StoreError::Other(format!("the database has lost the {what} with key {key}"))
}

/// A status is stored as its place in its list.
fn status_at<T: Copy>(statuses: &[T], place: i64) -> StoreResult<T> {
    statuses.get(place as usize).copied().ok_or_else(|| missing("status", place))
}
