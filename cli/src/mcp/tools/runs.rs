//! What the tools for runs do.

use std::time::Duration;

use sortroom::delegation::{self, Parent};
use sortroom::{Code, Error};
use sortroom_core::inbox::utf16_len;
use tokio::time::timeout;

use super::{Await, Caller, Delegate, Finish, MESSAGE_BUDGET, Progress, Result, milliseconds, wait_ms};
use crate::actions::Answer;

/// Starting a child would otherwise outlast any outage, and the client's patience.
const PATIENCE: Duration = Duration::from_secs(50);

impl Delegate {
    pub(super) async fn run(self, caller: &Caller) -> Result {
        let Self { to, summary, body, thread, retries, key, attachments, .. } = self;
        let input = delegation::Delegate {
            deadline_ms: milliseconds("deadline_seconds", self.deadline_seconds)?,
            delay_ms: milliseconds("delay_seconds", self.delay_seconds)?,
            ..delegation::Delegate { to, summary, body, thread, retries, key, attachments, ..Default::default() }
        };
        let parent = self.parent.map(|run| Parent { run, lease: None });
        let silence =
            Error { maybe_applied: true, ..Error::new(Code::Unavailable, "The post office does not answer.") };
        timeout(PATIENCE, caller.actions.delegate(input, parent.as_ref())).await.unwrap_or(Err(silence))
    }
}

impl Await {
    pub(super) async fn run(self, caller: &Caller) -> Result {
        let wait_ms = wait_ms(self.wait_seconds);
        let run = caller.waiting(wait_ms, caller.actions.await_run(&self.run, wait_ms, caller.is_in_server)).await?;
        let message = run.outcome_message.clone().unwrap_or_default();
        let answer = caller.actions.outcome(run);
        if utf16_len(&answer.text) <= MESSAGE_BUDGET {
            return Ok(answer);
        }
        // What has not been shown whole is not acked.
        let start: String = answer.text.chars().take(MESSAGE_BUDGET / 2).collect();
        let text = format!("{start}\n(There is more. For all of it, call `history` with id={message} and then `ack`.)");
        Ok(Answer { text, taken: None, ..answer })
    }
}

impl Progress {
    pub(super) async fn run(self, caller: &Caller) -> Result {
        caller.actions.progress(&self.run, &self.text, None).await
    }
}

impl Finish {
    pub(super) async fn run(self, caller: &Caller) -> Result {
        let Self { run, outcome, text, attachments } = self;
        caller.actions.finish(&run, outcome, text.unwrap_or_default(), attachments.unwrap_or_default()).await
    }
}
