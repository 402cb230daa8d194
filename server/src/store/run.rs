//! The rows that a store keeps of a run.

use serde::{Deserialize, Serialize};
use sortroom_core::postoffice::wire::{Attachment, Progress, RunStatus, Stage, Tier};

use super::{Key, StoreError, StoreResult};

#[derive(Clone)]
pub struct Run {
    pub status: RunStatus,
    pub tier: Tier,
    pub deadline_at: i64,
    /// Its counted lapses and retries, and 1 more while it has a lease.
    pub attempts: i64,
    /// The last one, unless it was given back.
    pub lease: Option<Lease>,
    /// It cannot be taken until an alarm clears this.
    pub due_at: Option<i64>,
    /// The origin of its parent's request.
    pub parent: Option<Key>,
    pub ended_at: Option<i64>,
    /// The key of the answer or the reason, among the bodies.
    pub text: Option<Key>,
    pub details: Details,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! details {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// What no query looks at, stored as one JSON object.
        #[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Details {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_default")] pub $name: $type,)*
        }
    };
}

details! {
    version: u64,
    stage_since: Option<i64>,
    retries: u32,
    retried: u32,
    /// How often its handler has thrown, `RetryLater` included.
    throws: i64,
    last_error: Option<String>,
    /// Its parent's handler waits for it.
    is_awaited: bool,
    has_children: bool,
    /// Its awaited children that are open.
    awaited_children: i64,
    /// Its handler has waited for a child since its worker last showed life.
    has_waited: bool,
    progress: Option<Progress>,
    attachments: Vec<Attachment>,
    /// The key and the nonce of the message that tells how it ended.
    outcome: Option<(Key, i64)>,
}

impl Details {
    pub(super) fn parse(json: &str) -> StoreResult<Self> {
        serde_json::from_str(json).map_err(|cause| StoreError::Other(format!("a run's row is damaged: {cause}")))
    }
}

impl Run {
    pub fn is_open(&self) -> bool {
        self.status == RunStatus::Started
    }

    /// Its lease, unless that has lapsed.
    pub fn held(&self) -> Option<Lease> {
        self.lease.filter(|lease| lease.ends_at.is_some())
    }

    pub fn stage(&self) -> Option<Stage> {
        self.is_open().then(|| match self.held() {
            Some(_) if self.details.has_waited && self.details.awaited_children > 0 => Stage::Waiting,
            Some(_) => Stage::Working,
            None if self.due_at.is_some() => Stage::Delayed,
            None => Stage::Queued,
        })
    }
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

/// A parent, the hash that its child is known by, and which of those with that hash it is, from 1. Under 0 is their tally.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepKey(pub Key, pub i64, pub i64);

/// What lets a handler that is run again find its children. The verbs give the numbers their meaning.
pub type Step = [i64; 3];
