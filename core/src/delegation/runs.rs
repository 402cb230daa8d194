//! Asking after a run, and ending it.

use super::loops::pause_after;
use super::{DetachedDelegationOutcome, Standing};
use crate::host::within;
use crate::postoffice::wire::*;
use crate::postoffice::{Client, Code, Error, MAX_WAIT_MS, Verb, wait_for};

/// The run's outcome, or its receipt if it has not ended within `wait_ms`. Marks nothing.
pub async fn outcome(client: &Client, run_id: &str, wait_ms: u64) -> Result<Standing, Error> {
    Ok(standing(client, run_id, wait_ms).await?.0)
}

/// As [`outcome`], and acks the message that tells of an ending.
pub async fn take_outcome(client: &Client, run_id: &str, wait_ms: u64) -> Result<Standing, Error> {
    let (standing, message) = standing(client, run_id, wait_ms).await?;
    ack_outcome(client, message).await.map(|()| standing)
}

/// The run's outcome and the id of its message, however long that takes.
pub(super) async fn ending(
    client: &Client,
    run_id: &str,
) -> Result<(DetachedDelegationOutcome, Option<String>), Error> {
    loop {
        if let (Standing::Ended(outcome), message) = standing(client, run_id, u64::MAX).await? {
            return Ok((outcome, message));
        }
    }
}

async fn standing(client: &Client, run_id: &str, wait_ms: u64) -> Result<(Standing, Option<String>), Error> {
    let mut run = match client.hold() {
        None if wait_ms > 0 => wait_among_many(client, run_id, wait_ms).await?,
        _hold => Box::pin(wait_alone(client, run_id, wait_ms)).await?,
    };
    let message = run.outcome_message.take();
    Ok((run.into(), message))
}

/// The run once it has ended or the time is up, by a waiting read of its own.
pub(super) async fn wait_alone(client: &Client, run_id: &str, wait_ms: u64) -> Result<Run, Error> {
    let read = |wait_ms| Box::pin(read_run(client, run_id, wait_ms));
    wait_for(client, wait_ms, read, |run| run.status != RunStatus::Started).await
}

/// The same, by looking whenever the caller's mail has a reply to it, and now and then in case it has none.
async fn wait_among_many(client: &Client, run_id: &str, wait_ms: u64) -> Result<Run, Error> {
    let (host, listener, mut failures) = (&**client.host(), client.listen(run_id), 0);
    let ends_ms = host.steady_ms().saturating_add(wait_ms);
    loop {
        let (reply, turn) = (listener.next_reply(), client.turn().await);
        let looked = Box::pin(read_run(client, run_id, 0)).await.map(Box::new);
        let left_ms = ends_ms.saturating_sub(host.steady_ms());
        match looked {
            Ok(run) if run.status == RunStatus::Started && left_ms > 0 => failures = 0,
            Err(error) if error.code == Code::Unavailable && left_ms > 0 => failures += 1,
            last => return last.map(|run| *run),
        }
        if failures > 0 {
            // It keeps its turn, so that in an outage only a few go on trying.
            within(host, left_ms, pause_after(client, failures)).await;
        } else {
            drop(turn);
            within(host, left_ms.min(MAX_WAIT_MS), reply).await;
        }
    }
}

pub(super) async fn ack_outcome(client: &Client, message: Option<String>) -> Result<(), Error> {
    match client.ack(Vec::from_iter(message)).await {
        // It has been pruned, or the caller is the run's recipient. Either way it is none of the caller's mail.
        Err(error) if error.has_reason("unknown_message") => Ok(()),
        result => result.map(drop),
    }
}

pub(super) async fn read_run(client: &Client, run_id: &str, wait_ms: u64) -> Result<Run, Error> {
    let (view, id) = (Some(View::Runs), Some(run_id.into()));
    let read = MessagesRead { view, id, wait_ms: Some(wait_ms), ..MessagesRead::default() };
    let run = client.ask::<RunsPage>(Verb::MessagesRead, &read).await?.runs.pop();
    run.ok_or_else(|| Error::new(Code::NotFound, format!("There is no run {run_id}.")))
}

/// Takes back a delayed message of the caller's, which for a run cancels it. If it is too late, the error's reason is
/// `already_delivered`.
pub async fn withdraw(client: &Client, message: &str) -> Result<Message, Error> {
    let input = MessagesWithdraw { message: message.into(), ..MessagesWithdraw::default() };
    Ok(client.ask::<MessageReply>(Verb::MessagesWithdraw, &input).await?.message)
}

/// Ends a run that the caller started. If it has already ended, the error's reason is `run_settled`.
pub async fn cancel(client: &Client, run_id: &str) -> Result<DetachedDelegationOutcome, Error> {
    end(client, run_id, Outcome::Cancelled, None).await
}

/// Ends a run that the caller was given, with its answer or with the reason that there is none.
pub async fn finish(
    client: &Client,
    run_id: &str,
    answer: Result<String, String>,
) -> Result<DetachedDelegationOutcome, Error> {
    match answer {
        Ok(text) => end(client, run_id, Outcome::Delivered, Some(text)).await,
        Err(reason) => end(client, run_id, Outcome::Failed, Some(reason)).await,
    }
}

async fn end(
    client: &Client,
    run_id: &str,
    status: Outcome,
    body: Option<String>,
) -> Result<DetachedDelegationOutcome, Error> {
    let send = MessagesSend { reply_to: Some(run_id.into()), outcome: Some(status), body, ..MessagesSend::default() };
    let told = client.ask::<MessageReply>(Verb::MessagesSend, &send).await?.message;
    let outcome = DetachedDelegationOutcome::new(&told.agent.unwrap_or_default(), run_id, status, told.body);
    Ok(outcome.with(told.attachments))
}
