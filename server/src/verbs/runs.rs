//! How a run ends. Every way leads through [`OpenRun::end`], so each run has one ending and its delegator one message.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{Intent, MessageStatus, MessagesSend, Outcome, RunStatus, Tier};

use super::message::{Content, Draft};
use super::send::{long_text, written_by_sender};
use super::views::Asked;
use super::{Ruling, Verbs};
use crate::id::{SYSTEM, org_of};
use crate::records::{Records, Unready};
use crate::refusal::{Refusal, excerpt, quoted};
use crate::store::{Id, Key, Lease, Message, Run};
use crate::time::iso;

/// A run whose lease has lapsed this often is taken to be what kills its workers.
const MAX_ATTEMPTS: i64 = 5;

/// All that is needed to end a run.
struct OpenRun {
    request: Message,
    run: Run,
    thread: Id,
}

impl Verbs<'_> {
    /// The run's thread, and the message that tells the delegator.
    pub(super) fn end_run(&mut self, send: &MessagesSend, outcome: Outcome) -> Ruling<(Id, Message)> {
        let id = send.reply_to.as_deref().unwrap_or_default();
        let (request, run) = self.visible_run(id, false)?;
        let (entitled, sender, rule) = match outcome {
            Outcome::Cancelled => (request.sender, SYSTEM, "Only the agent that started a run can cancel it."),
            _ => (request.recipient, request.recipient, "Only the agent that was given a run can deliver or fail it."),
        };
        if self.caller.agent != entitled {
            return Err(Refusal::new(403, "not_your_run", rule).into());
        }
        let key = request.id.key;
        let status = if fail_if_overdue(self.records, key)? { RunStatus::Failed } else { run.status };
        let Some(open) = OpenRun::at(self.records, key)? else {
            return Err(Refusal::new(409, "run_settled", format!("The run has already ended as {status}.")).into());
        };
        Ok((open.thread, open.end(self.records, outcome, sender, written_by_sender(send), long_text(send))))
    }

    /// A stranger is not told that the run exists.
    pub(super) fn visible_run(&self, id: &str, sees_all: bool) -> Result<(&Message, Run), Refusal> {
        let is_visible =
            |request: &&Message| sees_all || [request.sender, request.recipient].contains(&self.caller.agent);
        let request = self.records.find_message(self.caller.org, id).filter(is_visible);
        request
            .and_then(|request| Some((request, request.run?)))
            .ok_or_else(|| Refusal::new(404, "unknown_run", format!("You have no run {}.", quoted(id))))
    }
}

/// Says whether it did.
pub fn fail_if_overdue(records: &mut Records, key: Key) -> Result<bool, Unready> {
    let Some(open) = OpenRun::at(records, key)?.filter(|open| open.run.deadline_at <= records.now.wall) else {
        return Ok(false);
    };
    let progress = if open.run.attempts == 0 { "no worker had taken it" } else { "it was not finished" };
    open.fail(records, &format!("The deadline passed at {}, and {progress}.", iso(open.run.deadline_at)));
    Ok(true)
}

/// Frees the run, unless its lease has changed since it was timed. It keeps the lease, so a late renewal can undo this.
pub fn lapse(records: &mut Records, key: Key, timed: Lease) -> Result<(), Unready> {
    let Some(open) = OpenRun::at(records, key)?.filter(|open| open.run.lease == Some(timed)) else { return Ok(()) };
    match open.run.attempts < MAX_ATTEMPTS {
        true => records.put_run(&open.request, Run { lease: Some(Lease { ends_at: None, ..timed }), ..open.run }),
        false => {
            open.fail(records, &format!("Its lease lapsed {MAX_ATTEMPTS} times: each worker that took it went silent."))
        }
    }
    Ok(())
}

impl OpenRun {
    fn at(records: &Records, key: Key) -> Result<Option<Self>, Unready> {
        let open = records.message(key).and_then(|request| {
            let run = request.run.filter(|run| run.status == RunStatus::Started)?;
            Some(Self { request: request.clone(), run, thread: records.thread(request.thread)?.id })
        });
        records.ready().map(|()| open)
    }

    fn fail(&self, records: &mut Records, reason: &str) {
        self.end(records, Outcome::Failed, SYSTEM, Content::default(), Some(reason));
    }

    /// Ends the run, acks its request, and returns the message that tells the delegator.
    fn end(
        &self,
        records: &mut Records,
        outcome: Outcome,
        sender: Key,
        content: Content,
        text: Option<&str>,
    ) -> Message {
        let Self { ref request, run, thread } = *self;
        let (status, verdict, tier) = match outcome {
            Outcome::Delivered => (RunStatus::Delivered, "Done", content.tier),
            Outcome::Failed => (RunStatus::Failed, "Failed", content.tier),
            Outcome::Cancelled => (RunStatus::Cancelled, "Cancelled", Some(Tier::Deferred)),
        };
        let text = text.map(|text| records.add_body(org_of(thread.key), to_text(text)));
        records.mark_acked(request.id.key);
        records.put_run(request, Run { status, ended_at: Some(records.now.wall), text, lease: None, ..run });

        let (asked, agent) = (Asked::in_request(request), records.name_of(request.recipient).to_owned());
        let headline = format!("{verdict}: {}", excerpt(&asked.summary, 200));
        let reply_to = Some(request.id);
        if outcome == Outcome::Cancelled && request.status() != MessageStatus::Sent {
            let content = Content { summary: &headline, tier: Some(Tier::Urgent), reply_to, ..Content::default() };
            Draft { thread, sender: SYSTEM, intent: Intent::Inform, content, body: text }
                .post(records, request.recipient);
        }
        let content = Content {
            summary: if content.summary.is_empty() { &headline } else { content.summary },
            tier,
            meta: asked.meta.as_ref(),
            reply_to,
            outcome: Some(outcome),
            agent: Some(&agent),
            ..content
        };
        Draft { thread, sender, intent: Intent::Respond, content, body: text }.post(records, request.sender)
    }
}
