//! The rows that a store keeps. Times are Unix milliseconds.

use std::collections::BTreeMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use sortroom_core::postoffice::wire::{HandoffStatus, MessageStatus, Tier};

use super::{Agent, Run, StoreError, StoreResult};
use crate::id::{Id, Key};
use crate::scope::Scopes;

/// Stands for the list of organisations, among those that a transaction has to itself.
pub const ORG_LIST: Key = 0;
/// The counter that goes up with each revocation, so that servers know to check their tokens again.
pub const REVOCATIONS: Key = 0;
/// The counter whose value tells this database from others.
pub const DATABASE_ID: Key = -2;

#[derive(Clone)]
pub struct Org {
    pub key: Key,
    pub name: String,
    /// Part of every cursor. `sortroom restore` changes it.
    pub epoch: i64,
}

/// Where an organisation stands.
#[derive(Clone, Copy, Default)]
pub struct Head {
    pub last_key: Key,
    /// Drawn anew by each commit, so that a server can tell whether what it remembers is still so.
    pub stamp: i64,
    /// The same, for the [`Directory`] alone.
    pub directory: i64,
    /// History is indexed up to this key.
    pub indexed: Key,
}

/// What nearly every call needs of its organisation, and what seldom changes.
#[derive(Default)]
pub struct Directory {
    pub epoch: i64,
    /// The first key and the salt of each later epoch, in order.
    pub epochs: Vec<(Key, i64)>,
    pub agents: Vec<Agent>,
}

/// A token has 256 random bits, so a fast unsalted hash is enough. It is stored in hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    pub(super) fn to_hex(self) -> String {
        hex::encode(self.0)
    }

    pub(super) fn from_hex(text: &str) -> StoreResult<Self> {
        hex::FromHex::from_hex(text).map(Self).map_err(|_| StoreError::Other("a token's hash is damaged".into()))
    }
}

#[derive(Clone)]
pub struct Token {
    pub hash: TokenHash,
    pub id: String,
    pub agent: Key,
    pub scopes: Scopes,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub revoked_at: Option<i64>,
}

#[derive(Clone)]
pub struct Thread {
    pub id: Id,
    pub subject: String,
    pub project: Option<String>,
    pub intent: Option<String>,
    pub owner: Key,
    pub created_at: i64,
    /// Its latest offer, which alone can be open.
    pub handoff: Option<Key>,
    /// Each agent, and the key of the thread or message by which it joined.
    pub participants: BTreeMap<Key, Key>,
}

/// A message, and what has become of it.
#[derive(Clone)]
pub struct Message {
    /// Its key is its place in the order of delivery.
    pub id: Id,
    /// The key that it was sent with, and is known by wherever it has been moved since.
    pub origin: Key,
    /// It is not yet due, and so in nobody's mail.
    pub is_delayed: bool,
    pub thread: Key,
    pub sender: Key,
    pub recipient: Key,
    pub created_at: i64,
    /// The key of its long text, which its copies share.
    pub body: Option<Key>,
    /// The fields that never change, as the JSON object that a reader gets.
    pub doc: Arc<str>,
    /// Kept only until it is acked.
    pub tier: Tier,
    pub read_at: Option<i64>,
    pub acked_at: Option<i64>,
    /// The run that it is the request of.
    pub run: Option<Arc<Run>>,
}

impl Message {
    /// The id that callers know.
    pub fn known_id(&self) -> Id {
        Id { key: self.origin, ..self.id }
    }

    /// As it is stored: null unless the message has been moved.
    pub(super) fn moved_from(&self) -> Option<Key> {
        (self.origin != self.id.key).then_some(self.origin)
    }

    /// As it is stored: null unless the message is delayed.
    pub(super) fn delayed_tier(&self) -> Option<i64> {
        self.is_delayed.then_some(self.tier as i64)
    }

    pub fn status(&self) -> MessageStatus {
        match (self.read_at, self.acked_at) {
            (_, Some(_)) => MessageStatus::Acked,
            (Some(_), None) => MessageStatus::Read,
            (None, None) if self.is_delayed => MessageStatus::Delayed,
            (None, None) => MessageStatus::Sent,
        }
    }
}

/// Something that the post office is to do unasked, for the row with this key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AlarmKey(pub Key, pub Chore);

/// Stored as its place in [`Chore::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Chore {
    /// Deliver a delayed message.
    Deliver,
    /// Let a run that was given back be taken again.
    Resume,
    /// Cancel the children that a delivered run was waiting for.
    EndAwaited,
    /// Cancel all of a run's descendants.
    EndTree,
    /// Delete the pieces of a file that was pruned, or never finished.
    DeleteFile,
    /// Look through an organisation's unread requests.
    SweepUnread,
    /// Look at one request that has a time of its own.
    CheckUnread,
    /// Pass on a retired agent's mail and runs.
    PassOnMail,
    /// Pass on its threads and offers.
    PassOnThreads,
}

impl Chore {
    pub const ALL: &[Self] = &[
        Self::Deliver,
        Self::Resume,
        Self::EndAwaited,
        Self::EndTree,
        Self::DeleteFile,
        Self::SweepUnread,
        Self::CheckUnread,
        Self::PassOnMail,
        Self::PassOnThreads,
    ];
}

#[derive(Clone, Copy)]
pub struct Alarm {
    pub at: i64,
    /// How far a chore of several steps has got.
    pub mark: i64,
}

#[derive(Clone)]
pub struct Handoff {
    pub id: Id,
    pub thread: Id,
    pub sender: Key,
    /// Each agent that it was offered to, and whether that has declined.
    pub offers: BTreeMap<Key, bool>,
    pub status: HandoffStatus,
    pub created_at: i64,
    pub deadline_at: i64,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReceiptKey {
    pub idempotency_key: String,
    pub agent: Key,
    pub verb: i64,
}

/// The first success of a write. It has either the `reply`, or for a send what is needed to make that again.
#[derive(Clone)]
pub struct Receipt {
    pub fingerprint: i64,
    pub created_at: i64,
    pub reply: Option<String>,
    pub sent: Option<String>,
}

/// What waits for one agent.
#[derive(Clone, Copy, Default)]
pub struct Backlog {
    pub unacked: i64,
    pub oldest_unacked_at: Option<i64>,
    pub open_runs: i64,
}

/// A status or a tier is stored as its place in its list.
pub(super) fn word_at<T: Copy>(words: &[T], place: i64) -> StoreResult<T> {
    words.get(place as usize).copied().ok_or_else(|| StoreError::Other(format!("a row has the unknown code {place}")))
}
