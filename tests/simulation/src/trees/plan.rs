//! What each run of a tree is to do. It follows from a number that travels in the run's `meta`, so every attempt and
//! every check finds the same.

use fastrand::Rng;
use serde_json::{Value, json};
use sortroom_core::delegation::Delegate;
use sortroom_core::json::Json;

use crate::roles::{BUILDER, PEER};

const DEEPEST: u64 = 2;
/// No jump of a clock reaches this far.
const FAR_DEADLINE_MS: u64 = 86_400_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Task {
    pub number: u64,
    depth: u64,
    /// It goes to an agent with no worker, so only the end of its tree can end it.
    pub is_endless: bool,
    /// Started by `run.ask`, not by `run.delegate`.
    pub is_awaited: bool,
    /// Its text differs on each attempt.
    has_key: bool,
    /// A root whose sender cancels it.
    pub is_cancelled: bool,
    pub delay_ms: Option<u64>,
    pub short_deadline_ms: Option<u64>,
    pub retries: u32,
    /// How many of its tries throw.
    pub throws: u32,
    /// How often it is put off, if it has no children. That may be more often than a run can lapse.
    pub put_offs: u32,
}

impl Task {
    pub fn root(number: u64) -> Self {
        Self::new(number, 0, false)
    }

    pub fn of(meta: &Value) -> Self {
        Self::new(meta["number"].as_u64().unwrap(), meta["depth"].as_u64().unwrap(), meta["endless"] == true)
    }

    fn new(number: u64, depth: u64, is_endless: bool) -> Self {
        let mut rng = Rng::with_seed(number);
        let mut sometimes = |odds: u8, most: u64| (rng.u8(..odds) == 0).then(|| rng.u64(1..=most));
        Self {
            number,
            depth,
            is_endless,
            is_awaited: !number.is_multiple_of(4),
            has_key: sometimes(3, 1).is_some() && depth > 0,
            is_cancelled: sometimes(4, 1).is_some() && depth == 0,
            delay_ms: sometimes(5, 3000),
            short_deadline_ms: sometimes(10, 4000).filter(|_| !is_endless),
            retries: sometimes(2, 2).unwrap_or(0) as u32,
            throws: sometimes(3, 2).unwrap_or(0) as u32,
            put_offs: sometimes(4, 6).unwrap_or(0) as u32,
        }
    }

    /// In the order in which its handler starts them. Two may be alike in everything.
    pub fn children(&self) -> Vec<Self> {
        let mut rng = Rng::with_seed(!self.number);
        let mut children = Vec::new();
        for _ in 0..rng.u64(..=DEEPEST - self.depth.min(DEEPEST)) + u64::from(self.depth == 0) {
            let child = Self::new(rng.u64(..), self.depth + 1, false);
            children.extend(std::iter::repeat_n(child, if !child.has_key && rng.u8(..4) == 0 { 2 } else { 1 }));
        }
        // A run that is to be cancelled waits for its endless child, and one that is to fail does not.
        if self.is_cancelled || self.throws > self.retries {
            children.push(Self::new(4 * rng.u64(..1 << 60) + u64::from(self.is_cancelled), self.depth + 1, true));
        }
        children
    }

    /// `wording` is what a model would write differently each time.
    pub fn input(&self, wording: u64) -> Delegate {
        let meta = json!({ "number": self.number, "depth": self.depth, "endless": self.is_endless });
        Delegate {
            to: if self.is_endless { PEER } else { BUILDER }.into(),
            summary: format!("Task {}", if self.has_key { wording } else { 0 }),
            meta: Json::new(&meta).ok(),
            key: self.has_key.then(|| self.number.to_string()),
            idempotency_key: (self.depth == 0).then(|| self.number.to_string()),
            deadline_ms: self.short_deadline_ms.or((self.depth == 0).then_some(FAR_DEADLINE_MS)),
            delay_ms: self.delay_ms,
            retries: Some(self.retries),
            ..Delegate::default()
        }
    }
}
