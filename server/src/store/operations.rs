//! What a group asks of a store, what it gets, and what it has the store write.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{MessageStatus, RunStatus, Tier};

use super::agent::Agent;
use super::feed::*;
use super::files::*;
use super::rows::*;
use super::run::*;
use crate::id::{KEYS_PER_ORG, Key, org_of};

/// A fetch passes over further messages, and further bodies, once those before them come to this much.
pub const MAX_FETCH_BYTES: usize = 4 << 20;

/// Declares [`Lookups`], and [`Found`] with the answer to each.
macro_rules! lookups {
    ($($(#[$doc:meta])* $name:ident: $question:ty => $answer:ty,)*) => {
        #[derive(Default)]
        pub struct Lookups {
            $($(#[$doc])* pub $name: Vec<$question>,)*
        }

        impl Lookups {
            pub fn is_empty(&self) -> bool {
                true $(&& self.$name.is_empty())*
            }

            pub(crate) fn drop_repeats(&mut self) {
                $(if self.$name.len() > 1 {
                    let mut seen = foldhash::HashSet::default();
                    let firsts: Vec<bool> = self.$name.iter().map(|question| seen.insert(question)).collect();
                    let mut firsts = firsts.into_iter();
                    self.$name.retain(|_| firsts.next() == Some(true));
                })*
            }
        }

        /// The answers to each kind of lookup, in the order of the questions.
        #[derive(Default)]
        pub struct Found {
            $(pub $name: Vec<$answer>,)*
        }
    };
}

lookups! {
    heads: Key => Option<Head>,
    directories: Key => Directory,
    /// Under an agent's key, its unacked messages. One that has never been set is 0.
    counters: Key => i64,
    /// For each agent of an organisation.
    backlogs: Key => Vec<(Key, Backlog)>,
    threads: Key => Option<Thread>,
    /// When a thread's last message was sent.
    last_messages: Key => Option<i64>,
    messages: Key => Option<Message>,
    /// Where the message with this origin is now, if it has been moved.
    moves: Key => Option<Key>,
    steps: StepKey => Option<Step>,
    alarms: AlarmKey => Option<Alarm>,
    /// JSON strings.
    bodies: Key => Option<Arc<str>>,
    handoffs: Key => Option<Handoff>,
    files: FileKey => Option<FoundFile>,
    pieces: PieceKey => Option<Bytes>,
    receipts: ReceiptKey => Option<Receipt>,
    feeds: FeedQuery => Vec<FeedEntry>,
    /// In any order. There may be more than the limit, if the first ones are among them.
    pages: Query => Vec<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    Messages,
    Threads,
    Handoffs,
    Runs,
    /// Open runs that are due, that nobody holds, and whose deadline is after this.
    FreeRuns(i64),
}

/// The keys of the first rows, strictly between `above` and `below`, that meet every condition that is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub listing: Listing,
    pub thread: Option<Key>,
    pub sender: Option<Key>,
    /// For threads, a participant.
    pub recipient: Option<Key>,
    /// A bit for each of the listing's own statuses.
    pub statuses: u8,
    /// Only for one recipient's unacked messages or free runs.
    pub tier: Option<Tier>,
    /// Only for runs.
    pub parent: Option<Key>,
    /// Only for runs: leaves out those whose request is delayed.
    pub is_delivered: bool,
    pub above: Key,
    pub below: Key,
    pub newest_first: bool,
    pub limit: usize,
}

impl Query {
    pub const ANY_STATUS: u8 = u8::MAX;
    pub const UNACKED: u8 = 1 << MessageStatus::Sent as u8 | 1 << MessageStatus::Read as u8;

    /// All of an organisation's rows of one kind, oldest first.
    pub fn all(listing: Listing, org: Key) -> Self {
        let (statuses, above, below) = (Self::ANY_STATUS, org, org + KEYS_PER_ORG);
        Self {
            listing,
            thread: None,
            sender: None,
            recipient: None,
            statuses,
            tier: None,
            parent: None,
            is_delivered: false,
            above,
            below,
            newest_first: false,
            limit: usize::MAX,
        }
    }

    /// The parameters of its SQL.
    pub(super) fn values(&self) -> [Option<i64>; 9] {
        let Self { thread, sender, recipient, above, below, .. } = *self;
        let eighth = if let Listing::FreeRuns(now) = self.listing { Some(now) } else { self.parent };
        let (tier, limit) = (self.tier.map(|tier| tier as i64), self.limit as i64);
        [Some(above), Some(below), thread, sender, recipient, tier, Some(org_of(above)), eighth, Some(limit)]
    }

    /// The SQL for `is_delivered`, which is the same for every store.
    pub(super) fn delivery_condition(&self, status: u8) -> &'static str {
        match self.is_delivered && status == RunStatus::Started as u8 {
            true => " AND (due_at IS NULL OR (SELECT delayed_tier FROM messages WHERE key = runs.key) IS NULL)",
            false => "",
        }
    }

    pub fn has_status(&self, status: u8) -> bool {
        self.statuses >> status & 1 == 1
    }

    /// Whether it is for one agent's mail that is not yet acked.
    pub fn is_pending(&self) -> bool {
        self.listing == Listing::Messages && self.recipient.is_some() && self.statuses & !Self::UNACKED == 0
    }

    /// Whether it is for all such mail.
    pub fn is_all_pending(&self) -> bool {
        self.is_pending()
            && self.statuses == Self::UNACKED
            && self.thread.or(self.sender).is_none()
            && self.tier.is_none()
    }
}

/// Everything that a store is to write at once. What is in a map replaces any row with its key.
#[derive(Default)]
pub struct Changes {
    pub orgs: Vec<Org>,
    pub heads: BTreeMap<Key, Head>,
    /// What to add to each.
    pub counters: BTreeMap<Key, i64>,
    pub epochs: Vec<(Key, i64)>,
    pub agents: BTreeMap<Key, Agent>,
    pub tokens: Vec<Token>,
    /// Without their participants.
    pub threads: BTreeMap<Key, Thread>,
    /// A thread, an agent, and the key by which that joined.
    pub participants: Vec<[Key; 3]>,
    pub bodies: Vec<(Key, Arc<str>)>,
    pub messages: BTreeMap<Key, MessageChange>,
    /// The recipients and keys that messages have been moved away from.
    pub vacated: Vec<[Key; 2]>,
    pub steps: BTreeMap<StepKey, Step>,
    pub alarms: BTreeMap<AlarmKey, Option<Alarm>>,
    pub handoffs: BTreeMap<Key, Handoff>,
    pub files: FileChanges,
    pub receipts: BTreeMap<ReceiptKey, Receipt>,
    /// The keys above the first and up to the second are to be added to history.
    pub to_index: Vec<(Key, Key)>,
    /// Each goes unless it has been made anew since the time beside it.
    pub expired_receipts: Vec<(ReceiptKey, i64)>,
    /// A message takes with it its run and steps, and its text unless another shares that.
    pub pruned: Vec<(Prunable, Key)>,
}

impl Changes {
    fn those(&self, is_meant: fn(&MessageChange) -> bool) -> impl Iterator<Item = &Message> {
        self.messages.values().filter(move |change| is_meant(change)).map(|change| &change.message)
    }

    /// Each retired agent, and when its tokens were revoked.
    pub fn retirements(&self) -> impl Iterator<Item = [i64; 2]> {
        self.agents.values().filter_map(|agent| Some([agent.id.key, agent.retired_at?]))
    }

    pub fn new_messages(&self) -> impl Iterator<Item = &Message> {
        self.those(|change| change.is_new)
    }

    /// Those that are new or newly read, and not acked.
    pub fn pending(&self) -> impl Iterator<Item = &Message> {
        self.those(|change| change.has_new_status && change.message.acked_at.is_none() && !change.message.is_delayed)
    }

    pub fn acked(&self) -> impl Iterator<Item = &Message> {
        self.those(|change| change.has_new_status && change.message.acked_at.is_some())
    }

    pub fn to_reindex(&self) -> impl Iterator<Item = &Message> {
        self.those(|change| change.has_new_status && change.is_indexed)
    }

    /// The numbers in the order of the table's columns, and then the details.
    pub fn runs(&self) -> impl Iterator<Item = ([Option<i64>; 15], String)> {
        self.those(|change| change.has_new_run).filter_map(|Message { id, thread, sender, recipient, run, .. }| {
            let Run { status, tier, deadline_at, attempts, lease, due_at, parent, ended_at, text, ref details } =
                **run.as_ref()?;
            let [a, b, c, d, e, f, g] =
                [id.key, *thread, *sender, *recipient, status as i64, deadline_at, attempts].map(Some);
            let [h, i, j] = lease.map_or([None; 3], |lease| [Some(lease.nonce), Some(lease.length_ms), lease.ends_at]);
            Some(([a, b, c, d, e, f, g, h, i, j, ended_at, text, Some(tier as i64), parent, due_at], to_text(details)))
        })
    }

    /// Each as its key, chore, time and mark.
    pub fn set_alarms(&self) -> impl Iterator<Item = [i64; 4]> {
        self.alarms.iter().filter_map(|(key, alarm)| alarm.map(|Alarm { at, mark }| [key.0, key.1 as i64, at, mark]))
    }

    pub fn cleared_alarms(&self) -> impl Iterator<Item = [i64; 2]> {
        self.alarms.iter().filter(|(_, alarm)| alarm.is_none()).map(|(key, _)| [key.0, key.1 as i64])
    }

    pub fn steps(&self) -> impl Iterator<Item = [i64; 6]> {
        self.steps.iter().map(|(key, step)| [key.0, key.1, key.2, step[0], step[1], step[2]])
    }
}

/// A message as it now is, and which of its parts are to be written.
pub struct MessageChange {
    pub message: Message,
    pub is_new: bool,
    pub has_new_status: bool,
    pub has_new_run: bool,
    /// Whether history has it, and so must follow its status.
    pub is_indexed: bool,
}

/// What time may bring.
#[derive(Default)]
pub struct Due {
    pub revocations: i64,
    /// Deadlines and keys, soonest first.
    pub runs: Vec<(i64, Key)>,
    pub handoffs: Vec<(i64, Key)>,
    pub alarms: Vec<(i64, AlarmKey)>,
    /// All that are held, by their runs.
    pub leases: Vec<(Key, Lease)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prunable {
    Messages,
    Handoffs,
    Threads,
}

/// What pruning needs to know of a row.
pub struct Age {
    pub key: Key,
    pub thread: Key,
    pub created_at: i64,
    /// When its run ended, or else it was acked. For a closed offer, its making; for a thread, its last message.
    pub finished_at: Option<i64>,
    pub has_run: bool,
    /// What its children know it by, if it has any.
    pub as_parent: Option<Key>,
    /// Its run's parent, if that is still stored.
    pub parent: Option<Key>,
}
