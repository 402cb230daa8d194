//! A run as the command line describes it, and waiting for its answer.

use anyhow::{Result, ensure};
use clap::Args;
use sortroom::delegation::Delegate;
use sortroom::wire::RunStatus;

use super::arguments::{Letter, milliseconds};
use super::assignment::{Assignment, patiently};
use super::slot;
use crate::actions::{Actions, Answer};
use crate::terminal::{AlreadyShown, Terminal, warn};

#[derive(Args)]
pub struct Task {
    to: String,
    #[command(flatten)]
    letter: Letter,
    /// The run fails unless it has ended by then [default: 1h, or for a child its parent's]
    #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
    deadline: Option<u64>,
    /// How many times it is tried again if its worker fails [default: 0]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// A repeat with this key gives the same run. A child needs one if its text may differ when its parent is run again
    #[arg(long)]
    key: Option<String>,
}

impl Task {
    pub async fn read(self, actions: &Actions) -> Result<Delegate> {
        let send = self.letter.read(None, &actions.office).await?;
        Ok(Delegate {
            to: self.to,
            deadline_ms: self.deadline,
            retries: self.retries,
            key: self.key,
            summary: send.summary.unwrap_or_default(),
            thread: send.thread,
            body: send.body,
            reply_to: send.reply_to,
            tier: send.tier,
            context_refs: send.context_refs,
            expected_output: send.expected_output,
            meta: send.meta,
            notify_after_ms: send.notify_after_ms,
            delay_ms: send.delay_ms,
            attachments: send.attachments,
            traceparent: send.traceparent,
            idempotency_key: send.idempotency_key,
            ..Delegate::default()
        })
    }

    /// Prints the answer and nothing else, and fails if there is none.
    pub async fn ask(self, assignment: &Assignment, actions: &Actions, terminal: Terminal) -> Result<()> {
        let parent = assignment.parent().ok();
        let receipt = assignment.heed(actions.start(self.read(actions).await?, parent.as_ref(), true).await).await?;
        actions.offline_notes(receipt.offline.as_deref().unwrap_or_default()).await.iter().for_each(|note| warn(note));
        let waiting = actions.await_run(&receipt.run_id, u64::MAX, false);
        let run = slot::freed_during(assignment.slot.as_deref(), waiting).await?;

        let (is_delivered, text) = (run.status == RunStatus::Delivered, run.text.clone().unwrap_or_default());
        // A child is cancelled with its parent, whose program is then to be killed, and not to go on.
        if let Some(parent) = parent.as_ref().filter(|_| !is_delivered && assignment.slot.is_some())
            && let Ok(parent) = patiently(&actions.office, || actions.await_run(&parent.run, 0, false)).await
            && parent.status != RunStatus::Started
        {
            assignment.await_kill().await;
        }
        let mut answer = actions.outcome(run);
        let announcement = std::mem::replace(&mut answer.text, text);
        hand_over(Answer { taken: answer.taken.filter(|_| parent.is_none()), ..answer }, actions, terminal).await?;
        ensure!(is_delivered, AlreadyShown(announcement));
        Ok(())
    }
}

/// The ack comes last, so an outcome that reaches nobody here still comes as mail.
pub async fn hand_over(answer: Answer, actions: &Actions, terminal: Terminal) -> Result<()> {
    let was_taken = terminal.deliver(&answer)?;
    // The JSON has what they say.
    answer.notes.iter().filter(|_| !terminal.json).for_each(|note| warn(note));
    if let Err(error) = actions.ack_taken(answer.taken.filter(|_| was_taken)).await {
        warn(&format!("This outcome was not acked, so your mail tells of it again. {error}"));
    }
    Ok(())
}
