//! What a handler can do with its run.

use std::fmt;
use std::sync::Arc;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::Shared;

use super::children::Unanswered;
use super::lease::Lease;
use super::line::Start;
use super::progress::Reports;
use super::seat::Seat;
use super::watched::Watched;
use crate::host::{BoxFuture, until};
use crate::postoffice::{Client, Error};

/// The run that a handler is working on. Its calls outlast a post office that is down. Once the handler has returned
/// or been told to stop, they fail with the reason `run_over`.
#[derive(Clone)]
pub struct RunHandle(pub(super) Arc<Handled>);

pub(super) struct Handled {
    pub client: Client,
    pub lease: Arc<Lease>,
    pub seat: Seat,
    pub troubles: Arc<Troubles>,
    pub over: Shared<oneshot::Receiver<()>>,
    pub unanswered: Unanswered,
    /// The run's job waits on this.
    pub activity: Watched<Activity>,
}

/// What the worker has yet to tell its `on_error`.
pub(super) type Troubles = Watched<Vec<String>>;

#[derive(Default)]
pub(super) struct Activity {
    /// Calls that are to land before the run ends, whether or not the handler awaits them.
    pub writes: usize,
    pub waits: usize,
    pub reports: Reports,
    /// The children that have yet to be sent.
    pub starts: Vec<Start>,
}

/// One of the things that [`Activity`] counts, for as long as it lives.
pub(super) struct Counted(RunHandle, fn(&mut Activity) -> &mut usize);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.activity.change(|activity| *self.1(activity) -= 1);
    }
}

pub(super) fn run_is_over() -> Error {
    let error = Error::rejected("This handler's run has ended, or is no longer this worker's.");
    Error { reason: Some("run_over".into()), ..error }
}

impl RunHandle {
    pub fn id(&self) -> &str {
        &self.0.lease.run_id
    }

    /// The lease under which the worker now holds the run.
    pub fn lease(&self) -> String {
        self.0.lease.id()
    }

    /// For a handler that passes its lease to another process, which cannot learn of a new one. If the lease lapses and
    /// this worker is handed the run again, the handler is then started over, where it would otherwise go on.
    pub fn pin_lease(&self) {
        self.0.lease.pin();
    }

    /// Frees the handler's slot while `future` is pending, and takes one again before it returns. If it is dropped,
    /// the handler has a slot at once, even if none is free.
    pub async fn while_waiting<T>(&self, future: impl Future<Output = T>) -> T {
        let (_counted, wait) = (self.count(|activity| &mut activity.waits), self.0.seat.begin_wait());
        let output = future.await;
        wait.end(&**self.0.client.host()).await;
        output
    }

    pub(super) fn count(&self, counter: fn(&mut Activity) -> &mut usize) -> Counted {
        self.0.activity.change(|activity| *counter(activity) += 1);
        Counted(self.clone(), counter)
    }

    /// A call that the run's ending waits for.
    pub(super) fn writing<T: 'static>(
        &self,
        call: BoxFuture<'static, Result<T, Error>>,
    ) -> BoxFuture<'static, Result<T, Error>> {
        let counted = self.count(|activity| &mut activity.writes);
        self.until_over(Box::pin(async move {
            let _counted = counted;
            call.await
        }))
    }

    pub(super) fn until_over<T: 'static>(
        &self,
        call: BoxFuture<'static, Result<T, Error>>,
    ) -> BoxFuture<'static, Result<T, Error>> {
        let (over, is_over) = (self.0.over.clone(), self.is_over());
        Box::pin(async move {
            let result = if is_over { None } else { until(over, call).await };
            result.unwrap_or_else(|| Err(run_is_over()))
        })
    }

    pub(super) fn is_over(&self) -> bool {
        self.0.over.clone().now_or_never().is_some()
    }

    /// A refusal that shows the run to be gone is not given to the handler, which is told to stop instead.
    pub(super) async fn heed<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if result.as_ref().is_err_and(is_gone) {
            self.0.lease.lose();
            std::future::pending::<()>().await;
        }
        result
    }

    pub(super) fn tell(&self, trouble: &str) {
        tell(&self.0.troubles, trouble);
    }
}

/// Thousands of calls may fail together, and in the same words.
pub(super) fn tell(troubles: &Troubles, trouble: &str) {
    troubles.change(|untold| {
        if untold.last().is_none_or(|last| last != trouble) {
            untold.push(trouble.into());
        }
    });
}

/// Whether the error says that a run has ended, or is no longer held under the caller's lease.
pub fn is_gone(error: &Error) -> bool {
    error.has_reason("run_settled") || error.has_reason("lease_lost")
}

impl fmt::Debug for RunHandle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("RunHandle").field(&self.id()).finish()
    }
}
