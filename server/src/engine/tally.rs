//! How many calls each organisation has made to this server, and how they ended.

use std::collections::BTreeMap;

use crate::call::{Call, Calls};
use crate::id::Key;
use crate::refusal::Refusal;

/// An organisation, a verb and an HTTP status.
pub type Ending = (Key, &'static str, u16);

pub fn ending(org: Key, call: &Result<Call, Refusal>, status: u16) -> Ending {
    (org, call.as_ref().map_or("invalid", |call| call.verb.name()), status)
}

#[derive(Default)]
pub struct Tally(BTreeMap<Ending, u64>);

impl Tally {
    pub fn count(&mut self, ending: Ending) {
        tracing::debug!(verb = ending.1, status = ending.2, "answered a call");
        *self.0.entry(ending).or_default() += 1;
    }

    pub fn count_all(&mut self, org: Key, calls: &Calls, status: u16) {
        calls.all().iter().for_each(|call| self.count(ending(org, call, status)));
    }

    pub fn of(&self, org: Key) -> impl Iterator<Item = (&Ending, &u64)> {
        self.0.range((org, "", 0)..(org + 1, "", 0))
    }
}
