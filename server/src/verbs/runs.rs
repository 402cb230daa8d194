//! How a run ends. Every way leads through [`end`], so each run has one ending and its delegator one message.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{Intent, MessageStatus, MessagesSend, Outcome, RunStatus, Tier};

use super::send::written_by_sender;
use super::{Ruling, Turn, apply_deadlines};
use crate::id::{Key, SYSTEM, org_of};
use crate::ledger::{Content, Ledger, Letter, MessageRecord, RunRecord};
use crate::refusal::{Refusal, excerpt, quoted};
use crate::store::StoreResult;
use crate::time::iso;

/// A run whose lease has lapsed this often is taken to be what kills its workers.
const MAX_ATTEMPTS: i64 = 5;

struct Ending<'a> {
    outcome: Outcome,
    sender: Key,
    content: Content<'a>,
    body: Option<&'a str>,
}

impl Turn<'_> {
    pub(super) fn end_run(&mut self, send: &MessagesSend, outcome: Outcome) -> Ruling<MessageRecord> {
        apply_deadlines(self.ledger, self.caller.org)?;
        let run = self.visible_run(send.reply_to.as_deref().unwrap_or_default(), false)?;
        let (entitled, sender, rule) = match outcome {
            Outcome::Cancelled => (run.sender, SYSTEM, "Only the agent that started a run can cancel it."),
            _ => (run.recipient, run.recipient, "Only the agent that was given a run can deliver or fail it."),
        };
        if self.caller.agent != entitled {
            return Err(Refusal::new(403, "not_your_run", rule).into());
        }
        if run.status != RunStatus::Started {
            return Err(
                Refusal::new(409, "run_settled", format!("The run has already ended as {}.", run.status)).into()
            );
        }
        Ok(end(
            self.ledger,
            &run,
            Ending { outcome, sender, content: written_by_sender(send), body: send.body.as_deref() },
        )?)
    }

    /// A stranger is not told that the run exists.
    pub(super) fn visible_run(&mut self, id: &str, sees_all: bool) -> Ruling<RunRecord> {
        if let Some(request) = self.ledger.find_message(self.caller.org, id)?
            && let Some(run) = self.ledger.find_run(request.id.key)?
            && (sees_all || [run.sender, run.recipient].contains(&self.caller.agent))
        {
            return Ok(run);
        }
        Err(Refusal::new(404, "unknown_run", format!("You have no run {}.", quoted(id))).into())
    }
}

pub(super) fn time_out(ledger: &mut Ledger, key: Key) -> StoreResult<()> {
    let run = ledger.run(key)?;
    let progress = if run.attempts == 0 { "no worker had taken it" } else { "it was not finished" };
    fail(ledger, &run, &format!("The deadline passed at {}, and {progress}.", iso(run.deadline_at)))
}

/// The run keeps its lease, so that a late renewal can undo this.
pub fn lapse(ledger: &mut Ledger, hold: crate::engine::Hold) -> StoreResult<()> {
    ledger.holds.push((hold.run, None));
    if !ledger.is_unrenewed(hold)? {
        return Ok(());
    }
    let run = ledger.run(hold.run)?;
    if run.attempts < MAX_ATTEMPTS {
        return ledger.free(&RunRecord { lease_ms: Some(-hold.lease_ms), ..run });
    }
    fail(ledger, &run, &format!("Its lease lapsed {MAX_ATTEMPTS} times: each worker that took it went silent."))
}

fn fail(ledger: &mut Ledger, run: &RunRecord, reason: &str) -> StoreResult<()> {
    let ending = Ending { outcome: Outcome::Failed, sender: SYSTEM, content: Content::default(), body: Some(reason) };
    end(ledger, run, ending).map(drop)
}

/// Ends the run, acks its request, and returns the message that tells the delegator.
fn end(ledger: &mut Ledger, run: &RunRecord, ending: Ending) -> StoreResult<MessageRecord> {
    let Ending { outcome, sender, content, body } = ending;
    let mut request = ledger.message(run.key)?;
    let asked = request.as_request()?;
    let thread = ledger.thread_id(request.thread)?;
    let was_seen = request.status != MessageStatus::Sent;
    ledger.mark_acked(&mut request)?;

    // An answer may come as the summary alone. It then serves as the body too, so that readers look in one place.
    let text = body.or(Some(content.summary).filter(|summary| !summary.is_empty()));
    let text = text.map(|text| ledger.add_body(org_of(run.key), &to_text(text))).transpose()?;
    let (status, verdict, tier) = match outcome {
        Outcome::Delivered => (RunStatus::Delivered, "Done", content.tier),
        Outcome::Failed => (RunStatus::Failed, "Failed", content.tier),
        Outcome::Cancelled => (RunStatus::Cancelled, "Cancelled", Some(Tier::Deferred)),
    };
    ledger.close_run(run, status, text)?;

    let headline = format!("{verdict}: {}", excerpt(&asked.summary, 200));
    let reply_to = Some(request.id);
    if outcome == Outcome::Cancelled && was_seen {
        let notice = Content { summary: &headline, tier: Some(Tier::Urgent), reply_to, ..Content::default() };
        ledger.post(
            &Letter { thread, sender: SYSTEM, intent: Intent::Inform, content: notice, body: text },
            run.recipient,
        )?;
    }
    let content = Content {
        summary: if content.summary.is_empty() { &headline } else { content.summary },
        tier,
        meta: asked.meta.as_ref(),
        reply_to,
        outcome: Some(outcome),
        agent: Some(&asked.to),
        ..content
    };
    ledger.post(&Letter { thread, sender, intent: Intent::Respond, content, body: text }, run.sender)
}
