//! A run's children, and how a handler that is run again gets the same ones.
//!
//! A child is known by a hash of its `key`, or else by a hash of its content and by how many with that hash have been
//! asked for under the parent's present lease.

use sortroom_core::postoffice::wire::{MessagesSend, RunStatus};

use super::files::Attachable;
use super::runs::lease_lost;
use super::views::Asked;
use super::{Ruling, Verbs};
use crate::call::hash_of;
use crate::records::Records;
use crate::store::{Id, Key, Message, StepKey};

/// Where a send stands among its parent's children.
pub(super) struct Place {
    pub parent: Id,
    pub deadline_at: i64,
    pub traceparent: Option<String>,
    /// The child that has this place already.
    pub earlier: Option<Message>,
    parent_key: Key,
    step: StepKey,
    /// For a child with no `key`: the lease's nonce, how many have been asked for under it, and how many there are.
    tally: Option<[i64; 3]>,
    throws: i64,
    /// That of an earlier child which has ended.
    outcome: Option<Key>,
}

/// Times are left out, since a handler may work them out from the clock.
fn content_hash(send: &MessagesSend, files: &[Attachable]) -> i64 {
    let MessagesSend { to, thread, summary, context_refs, request, expected_output, body, meta, reply_to, .. } = send;
    // A dictionary's order may differ from one process to the next.
    let meta =
        meta.as_ref().and_then(|meta| serde_json::from_str::<serde_json::Value>(meta.text()).ok()).map(|mut meta| {
            meta.sort_all_objects();
            meta
        });
    let files: Vec<_> = files.iter().map(|file| &file.hash).collect();
    hash_of(&(to, thread, summary, context_refs, request, expected_output, body, meta, reply_to, files))
}

impl Verbs<'_> {
    pub(super) fn place(&self, parent: &str, send: &MessagesSend, files: &[Attachable]) -> Ruling<Place> {
        let (records, (request, run)) = (&*self.records, self.given_run(parent)?);
        let nonce = run.lease.map_or(0, |lease| lease.nonce);
        if send
            .lease
            .as_ref()
            .is_some_and(|lease| Id::parse(lease, self.caller.org) != Some(Id { nonce, ..request.id }))
        {
            return Err(lease_lost().into());
        }
        let hash = send.key.as_ref().map_or_else(|| content_hash(send, files), hash_of);
        let step_at =
            |ordinal| run.details.has_children.then(|| records.step(StepKey(request.origin, hash, ordinal))).flatten();
        let (ordinal, count) = match send.key.is_none().then(|| step_at(0).unwrap_or_default()) {
            Some([counted_under, asked, count]) => (if counted_under == nonce { asked + 1 } else { 1 }, count),
            None => (1, 1),
        };
        let child_at = |ordinal| {
            let [child, throws, _] = step_at(ordinal)?;
            let (child, child_run) = records.run(child)?;
            _ = (records.body(child.body), records.thread(child.thread));
            let outcome = child_run.details.outcome.and_then(|(key, _)| records.message_from(key));
            let is_spent = child_run.status == RunStatus::Failed && throws < run.details.throws;
            (!is_spent).then_some((child, outcome.map(|told| told.id.key)))
        };
        let earlier = (ordinal <= count).then(|| child_at(ordinal)).flatten();
        if records.ready().is_err() {
            // The caller's other calls in this group may be for the next ones.
            (ordinal..=count.min(ordinal + self.reach as i64)).for_each(|ordinal| _ = child_at(ordinal));
        }
        Ok(Place {
            parent: request.known_id(),
            deadline_at: run.deadline_at,
            traceparent: Asked::in_request(request).traceparent,
            earlier: earlier.map(|(child, _)| child.clone()),
            parent_key: request.id.key,
            step: StepKey(request.origin, hash, ordinal),
            tally: send.key.is_none().then_some([nonce, ordinal, count.max(ordinal)]),
            throws: run.details.throws,
            outcome: earlier.and_then(|(_, outcome)| outcome),
        })
    }
}

impl Place {
    /// Gives the place to `child`, which is new or has had it before.
    pub fn fill(&self, records: &mut Records, child: &Message, is_awaited: bool) {
        let StepKey(parent, hash, _) = self.step;
        records.put_step(self.step, [child.origin, self.throws, 0]);
        self.tally.inspect(|tally| records.put_step(StepKey(parent, hash, 0), *tally));
        let open = records.run(child.origin).map(|(_, run)| run).filter(|run| is_awaited && run.is_open());
        let (waits, is_newly_awaited) = (open.is_some(), open.is_some_and(|run| !run.details.is_awaited));
        if is_newly_awaited {
            records.change_run(child.id.key, |run| run.details.is_awaited = true);
        }
        self.outcome.filter(|_| is_awaited).inspect(|outcome| records.mark_acked(*outcome));
        records.change_run(self.parent_key, |run| {
            run.details.has_children = true;
            run.details.awaited_children += i64::from(is_newly_awaited);
            run.details.has_waited |= waits;
        });
    }
}
