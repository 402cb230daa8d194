//! Starting runs, asking after them and ending them.

use sortroom::delegation::{Delegate, DetachedDelegationReceipt, Parent, Standing};
use sortroom::wire::{MessagesRead, Outcome, Run, RunReply, RunStatus, RunsAttach};
use sortroom::{Code, Error, Json, Verb};
use sortroom_core::delegation::delivery_of;
use sortroom_core::postoffice::wait_for;

use super::tree::{progress_of, stage_of};
use super::{Actions, Answer, Result, attachment_line};

impl Actions {
    pub async fn start(
        &self,
        input: Delegate,
        parent: Option<&Parent>,
        is_awaited: bool,
    ) -> Result<DetachedDelegationReceipt> {
        match parent {
            Some(parent) => self.office.start_child(parent, is_awaited, input).await,
            None => self.office.delegate(input).await,
        }
    }

    pub async fn delegate(&self, input: Delegate, parent: Option<&Parent>) -> Result {
        let receipt = self.start(input, parent, false).await?;
        let notes = self.offline_notes(receipt.offline.as_deref().unwrap_or_default()).await;
        Ok(Answer { notes, ..Answer::new(&receipt, format!("Started: run={}\n{}", receipt.run_id, receipt.note)) })
    }

    /// The run once it has ended, or as it stands after `wait_ms`. A wait inside the post office's own process ends
    /// when that stops.
    pub async fn await_run(&self, id: &str, wait_ms: u64, is_in_server: bool) -> Result<Run> {
        let read = |wait_ms| async move {
            let read = MessagesRead { id: Some(id.into()), wait_ms: Some(wait_ms), ..MessagesRead::default() };
            let unknown = || Error::new(Code::NotFound, format!("There is no run {id}."));
            self.office.runs_read(&read).await?.runs.pop().ok_or_else(unknown)
        };
        wait_for(self.office.client(), wait_ms, read, |run| is_in_server || run.status != RunStatus::Started).await
    }

    /// It marks nothing, and names what to ack in [`Answer::taken`].
    pub fn outcome(&self, run: Run) -> Answer {
        let standing = Standing::from(run.clone());
        let Standing::Ended(outcome) = &standing else {
            let text = format!("The {} agent has not finished yet.\n{}{}", run.to, stage_of(&run), progress_of(&run));
            return Answer::new(&standing, text);
        };
        let mut notes: Vec<_> = run.attachments.iter().flatten().map(attachment_line).collect();
        if !notes.is_empty() {
            notes.push(self.voice.how_to_download().into());
        }
        // One that belongs in a chat is acked by whoever writes it there.
        let taken = run.outcome_message.filter(|_| run.meta.as_ref().and_then(delivery_of).is_none());
        Answer { notes, taken, ..Answer::new(&standing, outcome.announcement()) }
    }

    /// Acks an outcome's message, unless that is the mail of another agent.
    pub async fn ack_taken(&self, taken: Option<String>) -> Result<()> {
        let Some(message) = taken else { return Ok(()) };
        match self.office.ack([message]).await {
            Err(error) if !error.has_reason("unknown_message") => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn progress(&self, run: &str, text: &str, data: Option<Json>) -> Result {
        let run = self.office.progress(run, text, data).await?;
        Ok(Answer::new(&serde_json::json!({ "run": run }), format!("Noted: run={}", run.id)))
    }

    /// Adds an uploaded file to a run's outcome.
    pub async fn attach(&self, run: &str, file: String) -> Result<RunReply> {
        self.office.client().ask(Verb::RunsAttach, &RunsAttach { run: run.into(), file }).await
    }

    /// `words` is the answer, or the reason for a failure.
    pub async fn finish(&self, run: &str, outcome: Outcome, words: String, files: Vec<String>) -> Result {
        if outcome == Outcome::Cancelled && !files.is_empty() {
            return Err(Error::rejected("A cancellation carries no attachments."));
        }
        for file in files {
            self.attach(run, file).await?;
        }
        let ended = match outcome {
            Outcome::Delivered => self.office.finish(run, Ok(words)).await?,
            Outcome::Failed => self.office.finish(run, Err(words)).await?,
            Outcome::Cancelled => self.office.cancel(run).await?,
        };
        Ok(Answer::new(&ended, format!("Ended as {outcome}: run={}", ended.run_id)))
    }
}
