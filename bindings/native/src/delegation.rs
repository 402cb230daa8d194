//! Handing work to another agent, and doing such work.

use std::fmt::Display;

use sortroom_core::delegation as rules;
pub use sortroom_core::delegation::{
    ChatMessage, ChatStore, Delegate, DetachedDelegationOutcome, DetachedDelegationReceipt, DetachedDelivery, OnError,
    Settled, Settlement, Standing, ToolCallUpdate, WorkOptions, settle,
};
pub use sortroom_core::host::BoxFuture;
use tokio::task::JoinSet;

use crate::wire::Message;
use crate::{Error, PostOffice};

impl PostOffice {
    /// Starts a run, and returns at once with its receipt.
    pub async fn delegate(&self, input: Delegate) -> Result<DetachedDelegationReceipt, Error> {
        rules::delegate(self.client(), input).await
    }

    /// The run's outcome, or its receipt if it has not ended within `wait_ms`. Marks nothing.
    pub async fn outcome(&self, run_id: &str, wait_ms: u64) -> Result<Standing, Error> {
        rules::outcome(self.client(), run_id, wait_ms).await
    }

    /// Ends a run that the caller started. If it has already ended, the error's reason is `run_settled`.
    pub async fn cancel(&self, run_id: &str) -> Result<DetachedDelegationOutcome, Error> {
        rules::cancel(self.client(), run_id).await
    }

    /// Ends a run that the caller was given, with its answer or with the reason that there is none.
    pub async fn finish(
        &self,
        run_id: &str,
        answer: Result<String, String>,
    ) -> Result<DetachedDelegationOutcome, Error> {
        rules::finish(self.client(), run_id, answer).await
    }

    /// Runs `handler` for each run that this agent is given, until `stop` is ready.
    ///
    /// Each call is a task of its own, which is aborted if the run ends or another worker has it. An error or a
    /// panic ends the run as failed. `on_error` hears of failures of the post office that will be tried again.
    pub async fn work<F, E: Display>(
        &self,
        handler: impl Fn(Message) -> F + Send + Sync,
        options: WorkOptions,
        on_error: OnError<'_>,
        stop: impl Future,
    ) -> Result<(), Error>
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
    {
        let as_task = |message| -> BoxFuture<'static, _> {
            let handling = handler(message);
            // A set aborts its tasks when it is dropped.
            let mut task = JoinSet::new();
            task.spawn(async { handling.await.map_err(|error| error.to_string()) });
            Box::pin(async move {
                task.join_next().await.expect("one task was spawned").map_err(|panic| panic.to_string())?
            })
        };
        rules::work(self.client(), &as_task, options, on_error, stop).await
    }

    /// Writes each outcome that has a delivery into `store` and then acks it, until `stop` is ready.
    pub async fn deliver_outcomes(
        &self,
        store: &dyn ChatStore,
        on_error: OnError<'_>,
        stop: impl Future,
    ) -> Result<(), Error> {
        rules::deliver_outcomes(self.client(), store, on_error, stop).await
    }
}
