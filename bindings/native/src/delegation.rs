//! Handing work to another agent, and doing such work.

use sortroom_core::delegation as rules;
pub use sortroom_core::delegation::{
    ChatMessage, ChatStore, Delegate, DetachedDelegationOutcome, DetachedDelegationReceipt, DetachedDelivery, OnError,
    Parent, RunHandle, Setback, Settled, Settlement, Standing, ToolCallUpdate, WorkOptions, settle,
};
pub use sortroom_core::host::BoxFuture;
use tokio::task::JoinSet;

use crate::wire::{Message, Run};
use crate::{Error, Json, PostOffice};

impl PostOffice {
    /// Starts a run, and returns at once with its receipt.
    pub async fn delegate(&self, input: Delegate) -> Result<DetachedDelegationReceipt, Error> {
        rules::delegate(self.client(), input).await
    }

    /// Starts a run, waits across outages for its outcome, and acks that.
    pub async fn ask(&self, input: Delegate) -> Result<DetachedDelegationOutcome, Error> {
        rules::ask(self.client(), input).await
    }

    /// Starts a child of a run whose handler is in another process, or finds the one that an earlier attempt started.
    /// One that is `awaited` is cancelled when its parent ends, and its outcome needs no ack.
    pub async fn start_child(
        &self,
        parent: &Parent,
        awaited: bool,
        input: Delegate,
    ) -> Result<DetachedDelegationReceipt, Error> {
        rules::start_child(self.client(), parent, awaited, input).await
    }

    /// The run's outcome, or its receipt if it has not ended within `wait_ms`. Marks nothing.
    pub async fn outcome(&self, run_id: &str, wait_ms: u64) -> Result<Standing, Error> {
        rules::outcome(self.client(), run_id, wait_ms).await
    }

    /// As [`Self::outcome`], and acks the message that tells of an ending.
    pub async fn take_outcome(&self, run_id: &str, wait_ms: u64) -> Result<Standing, Error> {
        rules::take_outcome(self.client(), run_id, wait_ms).await
    }

    /// Stores the latest progress on a run that the caller was given.
    pub async fn progress(&self, run_id: &str, text: &str, data: Option<Json>) -> Result<Run, Error> {
        rules::progress(self.client(), run_id, text.into(), data).await
    }

    /// Takes back a delayed message of the caller's. If it is too late, the error's reason is `already_delivered`.
    pub async fn withdraw(&self, message: &str) -> Result<Message, Error> {
        rules::withdraw(self.client(), message).await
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
    /// panic is a [`Setback`]. `on_error` hears of failures of the post office that will be tried again.
    pub async fn work<F, E: Into<Setback>>(
        &self,
        handler: impl Fn(Message) -> F + Send + Sync,
        options: WorkOptions,
        on_error: OnError<'_>,
        stop: impl Future,
    ) -> Result<(), Error>
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
    {
        self.work_with(|message, _| handler(message), options, on_error, stop).await
    }

    /// As [`Self::work`], for a handler that starts children, reports progress or attaches files.
    pub async fn work_with<F, E: Into<Setback>>(
        &self,
        handler: impl Fn(Message, RunHandle) -> F + Send + Sync,
        options: WorkOptions,
        on_error: OnError<'_>,
        stop: impl Future,
    ) -> Result<(), Error>
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
    {
        let as_task = |message, run| -> BoxFuture<'static, Result<String, Setback>> {
            let handling = handler(message, run);
            // A set aborts its tasks when it is dropped.
            let mut task = JoinSet::new();
            task.spawn(async { handling.await.map_err(Into::<Setback>::into) });
            Box::pin(async move { task.join_next().await.expect("one task was spawned")? })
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

    /// As [`Self::deliver_outcomes`] for the outcomes that are there now, and then it returns.
    pub async fn deliver_outcomes_once(&self, store: &dyn ChatStore, on_error: OnError<'_>) -> Result<(), Error> {
        rules::deliver_outcomes_once(self.client(), store, on_error).await
    }
}
