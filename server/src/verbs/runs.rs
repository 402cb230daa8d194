//! What callers do to a run that has been started.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{
    Attachment, MessagesSend, Outcome, Progress, RunReply, RunStatus, RunsAttach, RunsProgress, RunsRetry, RunsWatch,
};
use sortroom_core::postoffice::{MAX_SUMMARY_CHARS, Verb};

use super::endings::{OpenRun, fail_if_overdue};
use super::message::Content;
use super::send::{long_text, written_by_sender};
use super::{Answer, Ruling, Verbs, views};
use crate::Scope;
use crate::id::SYSTEM;
use crate::limits::MAX_ATTACHMENTS;
use crate::records::Unready;
use crate::refusal::{Refusal, excerpt, quoted};
use crate::store::{AlarmKey, Carrier, Chore, Id, Key, Message, Run, Topic};

const FIRST_PAUSE_MS: i64 = 1000;
const LONGEST_PAUSE_MS: i64 = 300_000;

/// Each of the new ones replaces any of its name.
pub(super) fn with_attachments(old: &[Attachment], new: &[Attachment]) -> Vec<Attachment> {
    old.iter().filter(|old| new.iter().all(|new| new.name != old.name)).chain(new).cloned().collect()
}

fn settled(status: RunStatus) -> Refusal {
    Refusal::new(409, "run_settled", format!("The run has already ended as {status}."))
}

pub(super) fn lease_lost() -> Refusal {
    Refusal::new(409, "lease_lost", "The lease is no longer held: the run was given back, or another worker has it.")
}

impl Verbs<'_> {
    /// The run's thread, and the message that tells the delegator.
    pub(super) fn end_run(
        &mut self,
        send: &MessagesSend,
        outcome: Outcome,
        attachments: &[Attachment],
    ) -> Ruling<(Id, Message)> {
        let (request, run) = self.visible_run(send.reply_to.as_deref().unwrap_or_default(), false)?;
        let (entitled, sender, rule) = match outcome {
            Outcome::Cancelled => (request.sender, SYSTEM, "Only the agent that started a run can cancel it."),
            _ => (request.recipient, request.recipient, "Only the agent that was given a run can deliver or fail it."),
        };
        if !self.stands_for(entitled) {
            return Err(Refusal::new(403, "not_your_run", rule).into());
        }
        let (key, origin, status) = (request.id.key, request.origin, run.status);
        if fail_if_overdue(self.records, key)? {
            return Err(settled(self.records.run(origin).map_or(status, |(_, run)| run.status)).into());
        }
        let open = OpenRun::at(self.records, origin)?.ok_or_else(|| settled(status))?;
        let content = Content { attachments, ..written_by_sender(send) };
        Ok((open.thread, open.end(self.records, outcome, sender, content, long_text(send))))
    }

    /// A stranger is not told that the run exists.
    pub(super) fn visible_run(&self, id: &str, sees_all: bool) -> Result<(&Message, &Run), Refusal> {
        let is_visible = |request: &&Message| {
            sees_all || self.stands_for(request.sender) || !request.is_delayed && self.stands_for(request.recipient)
        };
        let request = self.records.find_message(self.caller.org, id).filter(is_visible);
        request
            .and_then(|request| Some((request, request.run.as_deref()?)))
            .ok_or_else(|| Refusal::new(404, "unknown_run", format!("You have no run {}.", quoted(id))))
    }

    /// An open run that the caller was given.
    pub(super) fn given_run(&self, id: &str) -> Result<(&Message, &Run), Refusal> {
        let (request, run) = self.visible_run(id, false)?;
        self.check_given(request, run).map(|()| (request, run))
    }

    fn check_given(&self, request: &Message, run: &Run) -> Result<(), Refusal> {
        match run.status {
            _ if request.recipient != self.caller.agent => {
                Err(Refusal::new(403, "not_your_run", "Only the agent that was given a run can work on it."))
            }
            RunStatus::Started if run.deadline_at > self.records.now.wall => Ok(()),
            RunStatus::Started => Err(settled(RunStatus::Failed)),
            status => Err(settled(status)),
        }
    }

    fn run_reply(&self, origin: Key) -> Ruling<String> {
        let (request, run) = self.records.run(origin).ok_or(Unready)?;
        Ok(to_text(&RunReply { run: views::run(self.records, request, run, true), ignored: None }))
    }

    pub(super) fn report_progress(&mut self, RunsProgress { run, text, data }: &RunsProgress) -> Ruling<String> {
        let Message { id, origin, .. } = *self.given_run(run)?.0;
        self.records.ready()?;
        let progress = Progress { text: text.clone(), data: data.clone(), at: self.records.now_iso.clone() };
        self.records.change_run(id.key, |run| run.details.progress = Some(progress));
        self.run_reply(origin)
    }

    pub(super) fn attach(&mut self, attach: &RunsAttach) -> Ruling<String> {
        let files = self.attachable(std::slice::from_ref(&attach.file));
        let (&Message { id, origin, thread, .. }, run) = self.given_run(&attach.run)?;
        let files: Vec<_> = files?.into_iter().map(|file| file.attachment).collect();
        let attachments = with_attachments(&run.details.attachments, &files);
        if attachments.len() > MAX_ATTACHMENTS {
            let detail = format!("The run has {MAX_ATTACHMENTS} attachments, which is the limit.");
            return Err(Refusal::rejected(Verb::RunsAttach, detail).into());
        }
        self.records.ready()?;
        self.records.carry(Carrier(origin, true), thread, &attachments);
        self.records.change_run(id.key, |run| run.details.attachments = attachments);
        self.run_reply(origin)
    }

    pub(super) fn retry(&mut self, retry: &RunsRetry) -> Ruling<String> {
        let lease = Id::parse(&retry.lease, self.caller.org).ok_or_else(lease_lost)?;
        let request = self.records.message(lease.key).filter(|request| request.recipient == self.caller.agent);
        let (request, run) =
            request.and_then(|request| Some((request, request.run.as_deref()?))).ok_or_else(lease_lost)?;
        self.check_given(request, run)?;
        run.lease.filter(|held| held.nonce == lease.nonce).ok_or_else(lease_lost)?;
        let open = OpenRun::at(self.records, request.origin)?.ok_or(Unready)?;

        let (origin, details) = (open.request.origin, &open.run.details);
        if let Some(error) = retry.error.as_ref().filter(|_| details.retried >= details.retries) {
            open.fail(self.records, self.caller.agent, error);
            return self.run_reply(origin);
        }
        let pause_ms =
            retry.delay_ms.map_or(LONGEST_PAUSE_MS.min(FIRST_PAUSE_MS << details.retried.min(16)), |ms| ms as i64);
        let due_at = self.records.now.wall + pause_ms;
        self.records.change_run(lease.key, |run| {
            (run.lease, run.due_at, run.details.throws) = (None, Some(due_at), run.details.throws + 1);
            match &retry.error {
                Some(error) => {
                    run.details.retried += 1;
                    run.details.last_error = Some(excerpt(error, MAX_SUMMARY_CHARS));
                }
                None => run.attempts -= 1,
            }
        });
        self.records.set_alarm(AlarmKey(origin, Chore::Resume), due_at, 0);
        self.run_reply(origin)
    }

    pub(super) fn watch_run(&self, watch: &RunsWatch) -> Ruling<Answer> {
        let (request, run) = self.visible_run(&watch.run, self.caller.scopes.has(Scope::Observe))?;
        let is_unchanged = run.is_open() && watch.version == Some(run.details.version);
        let awaiting = is_unchanged.then_some(Topic::Run(request.origin));
        Ok(Answer { awaiting, ..self.run_reply(request.origin)?.into() })
    }
}
