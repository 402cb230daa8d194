//! The client's calls for runs.

use sortroom::Verb;
use sortroom::delegation::{Delegate, DetachedDelegationOutcome, DetachedDelegationReceipt, Standing};
use sortroom::wire::*;

use crate::office::{PostOffice, Result};

#[uniffi::export(async_runtime = "tokio")]
impl PostOffice {
    /// Starts a run, waits across outages for its outcome, and acks that. Cancelling the wait leaves the run going.
    pub async fn ask(&self, input: Delegate) -> Result<DetachedDelegationOutcome> {
        Ok(self.0.ask(input).await?)
    }

    /// Starts a run, and returns at once with its receipt.
    pub async fn delegate(&self, input: Delegate) -> Result<DetachedDelegationReceipt> {
        Ok(self.0.delegate(input).await?)
    }

    /// How the run ended, or nothing if it has not ended within `wait_ms`.
    #[uniffi::method(default(wait_ms = 0))]
    pub async fn outcome(&self, run_id: String, wait_ms: u64) -> Result<Option<DetachedDelegationOutcome>> {
        Ok(match self.0.outcome(&run_id, wait_ms).await? {
            Standing::Started(_) => None,
            Standing::Ended(outcome) => Some(outcome),
        })
    }

    /// Ends a run that the caller started.
    pub async fn cancel(&self, run_id: String) -> Result<DetachedDelegationOutcome> {
        Ok(self.0.cancel(&run_id).await?)
    }

    /// Stores the latest progress on a run that the caller was given.
    pub async fn runs_progress(&self, input: RunsProgress) -> Result<RunReply> {
        Ok(self.0.client().ask(Verb::RunsProgress, &input).await?)
    }

    /// Gives back a run that the caller holds under a lease, for later.
    pub async fn runs_retry(&self, input: RunsRetry) -> Result<RunReply> {
        Ok(self.0.client().ask(Verb::RunsRetry, &input).await?)
    }

    /// Adds an uploaded file to a run's outcome.
    pub async fn runs_attach(&self, input: RunsAttach) -> Result<RunReply> {
        Ok(self.0.client().ask(Verb::RunsAttach, &input).await?)
    }

    /// A run's row. With `version` and `wait_ms`, it waits for a change.
    pub async fn runs_watch(&self, input: RunsWatch) -> Result<RunReply> {
        Ok(self.0.client().ask(Verb::RunsWatch, &input).await?)
    }
}
