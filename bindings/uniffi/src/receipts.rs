//! What a model is told about a run. None of this needs a post office.

use sortroom::delegation::{DetachedDelegationOutcome, DetachedDelegationReceipt};
use sortroom::wire::Outcome;

/// What a tool returns to the model in place of the answer.
#[uniffi::export]
fn detached_started(agent: &str, run_id: &str) -> DetachedDelegationReceipt {
    DetachedDelegationReceipt::new(agent, run_id)
}

#[uniffi::export]
fn detached_delivered(agent: &str, run_id: &str, text: String) -> DetachedDelegationOutcome {
    DetachedDelegationOutcome::new(agent, run_id, Outcome::Delivered, Some(text))
}

#[uniffi::export(default(error = None))]
fn detached_failed(agent: &str, run_id: &str, error: Option<String>) -> DetachedDelegationOutcome {
    DetachedDelegationOutcome::new(agent, run_id, Outcome::Failed, error)
}

#[uniffi::export]
fn detached_cancelled(agent: &str, run_id: &str) -> DetachedDelegationOutcome {
    DetachedDelegationOutcome::new(agent, run_id, Outcome::Cancelled, None)
}

/// The message that tells a chat of this outcome. It is never blank.
#[uniffi::export]
fn announcement(outcome: &DetachedDelegationOutcome) -> String {
    outcome.announcement()
}
