//! How a run ends. Every way leads through [`OpenRun::end`], so each run has one ending and its delegator one message.

use std::sync::Arc;

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{Intent, MessageStatus, Outcome, RunStatus, Tier};

use super::message::{Content, Draft};
use super::runs::with_attachments;
use super::views::Asked;
use crate::id::{SYSTEM, org_of};
use crate::records::{Records, Unready};
use crate::refusal::excerpt;
use crate::store::{AlarmKey, Chore, Id, Key, Lease, Listing, Message, Query, Run};
use crate::time::iso;

/// A run whose lease has lapsed this often is taken to be what kills its workers.
const MAX_LAPSES: i64 = 5;
const CHILDREN_AT_ONCE: usize = 64;

/// All that is needed to end a run.
pub(super) struct OpenRun {
    pub request: Message,
    pub run: Arc<Run>,
    pub thread: Id,
    /// Its parent has failed or been cancelled, or is about to fail.
    is_orphan: bool,
}

/// Says whether it did. `key` is that of its request.
pub fn fail_if_overdue(records: &mut Records, key: Key) -> Result<bool, Unready> {
    let Some(open) = OpenRun::with_key(records, key)?.filter(|open| open.run.deadline_at <= records.now.wall) else {
        return Ok(false);
    };
    // A child shares its parent's deadline by default, and then it is the parent that fails.
    if open.is_orphan {
        open.cancel(records);
        return Ok(true);
    }
    let Run { attempts, deadline_at, details, .. } = &*open.run;
    let progress = if attempts + details.throws == 0 { "no worker had taken it" } else { "it was not finished" };
    let last_error =
        details.last_error.as_ref().map(|error| format!(" Its last error was: {error}")).unwrap_or_default();
    open.fail(records, SYSTEM, &format!("The deadline passed at {}, and {progress}.{last_error}", iso(*deadline_at)));
    Ok(true)
}

/// Frees the run, unless its lease has changed since it was timed. It keeps the lease, so a late renewal can undo this.
pub fn lapse(records: &mut Records, key: Key, timed: Lease) -> Result<(), Unready> {
    let Some(open) = OpenRun::with_key(records, key)?.filter(|open| open.run.lease == Some(timed)) else {
        return Ok(());
    };
    if open.run.details.has_waited || open.run.attempts - i64::from(open.run.details.retried) < MAX_LAPSES {
        records.change_run(key, |run| run.lease = Some(Lease { ends_at: None, ..timed }));
    } else {
        open.fail(
            records,
            SYSTEM,
            &format!("Its lease lapsed {MAX_LAPSES} times: each worker that took it went silent."),
        );
    }
    Ok(())
}

/// Deals with the next few children of a run that has ended, after the key `mark`, and says how many.
pub(super) fn end_children(records: &mut Records, alarm: AlarmKey, mark: Key) -> Result<usize, Unready> {
    let (AlarmKey(parent, chore), all) = (alarm, Query::all(Listing::Runs, org_of(alarm.0)));
    let query = Query { parent: Some(parent), above: mark.max(all.above), limit: CHILDREN_AT_ONCE, ..all };
    let keys = records.first_keys(&query);
    let (mut open, mut outcomes, mut parents) = (Vec::new(), Vec::new(), Vec::new());
    for key in &keys {
        let Some(Message { origin, run: Some(run), .. }) = records.message(*key) else { continue };
        if chore == Chore::EndTree || run.details.is_awaited && run.is_open() {
            open.extend(OpenRun::with_key(records, *key).ok().flatten());
            outcomes.extend(run.details.outcome.and_then(|(key, _)| records.message_from(key)).map(|told| told.id.key));
            parents.extend((run.status == RunStatus::Delivered && run.details.has_children).then_some(*origin));
        }
    }
    records.ready()?;

    let now = records.now.wall;
    match keys.get(CHILDREN_AT_ONCE - 1) {
        Some(last) => records.set_alarm(alarm, now, *last),
        None => records.clear_alarm(alarm),
    }
    open.into_iter().for_each(|open| OpenRun { is_orphan: true, ..open }.cancel(records));
    outcomes.into_iter().for_each(|key| records.mark_acked(key));
    parents.into_iter().for_each(|origin| records.set_alarm(AlarmKey(origin, Chore::EndTree), now, 0));
    Ok(keys.len())
}

impl OpenRun {
    pub fn at(records: &Records, origin: Key) -> Result<Option<Self>, Unready> {
        Self::of(records, records.message_from(origin))
    }

    fn with_key(records: &Records, key: Key) -> Result<Option<Self>, Unready> {
        Self::of(records, records.message(key))
    }

    fn of(records: &Records, request: Option<&Message>) -> Result<Option<Self>, Unready> {
        let open = request.and_then(|request| {
            let run = request.run.clone().filter(|run| run.is_open())?;
            let is_orphan = run.parent.and_then(|parent| records.run(parent)).is_some_and(|(_, parent)| {
                if parent.is_open() {
                    parent.deadline_at <= records.now.wall
                } else {
                    parent.status != RunStatus::Delivered
                }
            });
            Some(Self { request: request.clone(), run, thread: records.thread(request.thread)?.id, is_orphan })
        });
        records.ready().map(|()| open)
    }

    pub fn fail(&self, records: &mut Records, sender: Key, reason: &str) {
        self.end(records, Outcome::Failed, sender, Content::default(), Some(reason));
    }

    pub fn cancel(&self, records: &mut Records) {
        self.end(records, Outcome::Cancelled, SYSTEM, Content::default(), None);
    }

    /// Ends the run, acks its request, and returns the message that tells the delegator.
    pub fn end(
        &self,
        records: &mut Records,
        outcome: Outcome,
        sender: Key,
        content: Content,
        text: Option<&str>,
    ) -> Message {
        let Self { ref request, ref run, thread, is_orphan } = *self;
        let (status, verdict, tier) = match outcome {
            Outcome::Delivered => (RunStatus::Delivered, "Done", content.tier),
            Outcome::Failed => (RunStatus::Failed, "Failed", content.tier),
            Outcome::Cancelled => (RunStatus::Cancelled, "Cancelled", Some(Tier::Deferred)),
        };
        let key = self.leave_delay(records);
        let text = text.map(|text| records.add_body(org_of(key), to_text(text)));
        records.mark_acked(key);

        let (asked, agent) = (Asked::in_request(request), records.name_of(request.recipient).to_owned());
        let headline = format!("{verdict}: {}", excerpt(&asked.summary, 200));
        let reply_to = Some(request.known_id());
        // A worker hears of it through its lease, and a tree's would be left with a notice for each run.
        let is_told = !(is_orphan && run.attempts + run.details.throws > 0);
        if outcome == Outcome::Cancelled
            && is_told
            && matches!(request.status(), MessageStatus::Read | MessageStatus::Acked)
        {
            let content = Content { summary: &headline, tier: Some(Tier::Urgent), reply_to, ..Content::default() };
            Draft { thread, sender: SYSTEM, intent: Intent::Inform, content, body: text }
                .post(records, request.recipient);
        }
        let attachments = match outcome {
            Outcome::Cancelled => Vec::new(),
            _ => with_attachments(&run.details.attachments, content.attachments),
        };
        let content = Content {
            summary: if content.summary.is_empty() { &headline } else { content.summary },
            tier,
            meta: asked.meta.as_ref(),
            traceparent: content.traceparent.or(asked.traceparent.as_deref()),
            attachments: &attachments,
            reply_to,
            outcome: Some(outcome),
            agent: Some(&agent),
            ..content
        };
        let told = Draft { thread, sender, intent: Intent::Respond, content, body: text }.post(records, request.sender);
        if run.details.is_awaited || is_orphan {
            records.mark_acked(told.id.key);
        }
        let ended_at = Some(records.now.wall);
        records.change_run(key, |run| {
            (run.status, run.ended_at, run.text, run.lease, run.due_at) = (status, ended_at, text, None, None);
            (run.details.attachments, run.details.outcome) = (attachments, Some((told.id.key, told.id.nonce)));
        });
        self.tell_tree(records, outcome);
        told
    }

    /// The key of its request. One that never fell due is filed with its sender's mail, since nobody else is to have it.
    fn leave_delay(&self, records: &mut Records) -> Key {
        let Message { id, origin, sender, is_delayed, ref doc, .. } = self.request;
        if self.run.due_at.is_some() {
            records.clear_alarm(AlarmKey(origin, if is_delayed { Chore::Deliver } else { Chore::Resume }));
        }
        if is_delayed { records.move_message(id.key, sender, doc.clone()) } else { id.key }
    }

    fn tell_tree(&self, records: &mut Records, outcome: Outcome) {
        let details = &self.run.details;
        if let Some((parent, _)) = self.run.parent.filter(|_| details.is_awaited).and_then(|parent| records.run(parent))
        {
            records.change_run(parent.id.key, |parent| parent.details.awaited_children -= 1);
        }
        let chore = match outcome {
            Outcome::Delivered => (details.awaited_children > 0).then_some(Chore::EndAwaited),
            _ => details.has_children.then_some(Chore::EndTree),
        };
        if let Some(chore) = chore {
            records.set_alarm(AlarmKey(self.request.origin, chore), records.now.wall, 0);
        }
    }
}
