//! The rows that a store keeps. Times are Unix milliseconds.

use std::collections::BTreeMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use sortroom_core::postoffice::wire::{HandoffStatus, MessageStatus, RunStatus, Tier};

use super::{StoreError, StoreResult};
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

#[derive(Clone)]
pub struct Agent {
    pub id: Id,
    pub name: String,
    pub is_addressable: bool,
    /// When the last of its unrevoked tokens expires.
    pub token_until: Option<i64>,
    pub last_seen_at: Option<i64>,
}

impl Agent {
    pub fn has_token(&self, now: i64) -> bool {
        self.token_until > Some(now)
    }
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
    pub id: Id,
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
    pub run: Option<Run>,
}

impl Message {
    pub fn status(&self) -> MessageStatus {
        match (self.read_at, self.acked_at) {
            (_, Some(_)) => MessageStatus::Acked,
            (Some(_), None) => MessageStatus::Read,
            (None, None) => MessageStatus::Sent,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Run {
    pub status: RunStatus,
    pub deadline_at: i64,
    pub attempts: i64,
    /// The last one, unless it was given back.
    pub lease: Option<Lease>,
    pub ended_at: Option<i64>,
    /// The key of the answer or the reason, among the bodies.
    pub text: Option<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub nonce: i64,
    pub length_ms: i64,
    /// By the wall clock of the server that last granted or renewed it. None once it has lapsed.
    pub ends_at: Option<i64>,
}

impl Lease {
    pub(super) fn of(nonce: Option<i64>, length_ms: Option<i64>, ends_at: Option<i64>) -> Option<Self> {
        Some(Self { nonce: nonce?, length_ms: length_ms?, ends_at })
    }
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
