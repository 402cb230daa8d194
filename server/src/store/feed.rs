//! Lists that are not in the order of their rows' keys, or that no page's filter picks out.

use sortroom_core::postoffice::wire::{HandoffStatus, RunStatus};

use super::{Changes, Key};
use crate::id::{KEYS_PER_ORG, org_of};

pub const MINUTE_MS: i64 = 60_000;
pub const TRAFFIC_MINUTES: i64 = 24 * 60;

/// Each says what the two numbers of its entries are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Feed {
    /// The key of a thread's last message, or else its own, and the thread.
    Threads,
    /// When a run failed or an offer expired, and its key.
    Failures,
    /// The key of a run that a worker holds, twice.
    HeldRuns,
    /// The key of a run that is not yet due, twice.
    DelayedRuns,
    /// A minute and a count of its messages. A minute may come twice.
    Traffic,
}

pub type FeedEntry = (i64, i64);

/// The greatest entries below `before`, greatest first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FeedQuery {
    pub feed: Feed,
    /// Whose threads or failures, or the organisation's key for everyone's.
    pub agent: Key,
    pub before: FeedEntry,
    pub limit: usize,
}

impl FeedQuery {
    /// The parameters of its SQL: the bounds of the organisation's keys, the agent, `before` and the limit.
    pub(super) fn values(&self) -> [i64; 6] {
        let org = org_of(self.agent);
        [org, org + KEYS_PER_ORG, self.agent, self.before.0, self.before.1, self.limit as i64]
    }
}

impl Changes {
    /// The rows of `failures`. Some may be there already.
    pub(super) fn failures(&self) -> impl Iterator<Item = [i64; 3]> {
        let runs = self.messages.values().filter(|change| change.has_new_run).filter_map(|change| {
            let request = &change.message;
            let at = request.run.as_ref().filter(|run| run.status == RunStatus::Failed)?.ended_at?;
            Some((request.id.key, at, vec![request.sender, request.recipient]))
        });
        let offers = self.handoffs.values().filter(|handoff| handoff.status == HandoffStatus::Expired).map(|handoff| {
            (handoff.id.key, handoff.deadline_at, handoff.offers.keys().copied().chain([handoff.sender]).collect())
        });
        runs.chain(offers)
            .flat_map(|(key, at, agents)| agents.into_iter().chain([org_of(key)]).map(move |agent| [key, agent, at]))
    }
}
