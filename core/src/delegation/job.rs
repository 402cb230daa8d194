//! One run in a worker, from calling its handler to reporting its answer.

use std::fmt::Display;
use std::pin::pin;
use std::sync::Arc;

use futures_channel::oneshot;
use futures_util::future::join;
use futures_util::{FutureExt, TryFutureExt};

use super::handle::{Handled, is_gone};
use super::lease::{Lease, Phase};
use super::loops::{PARTING_MS, pause_after, persist};
use super::runs::wait_alone;
use super::seat::Seat;
use super::work::Worker;
use super::{RunHandle, finish};
use crate::host::{BoxFuture, lock, until};
use crate::postoffice::wire::{Message, RunReply, RunsRetry};
use crate::postoffice::{Code, Error, Verb};

/// Whatever stops a worker often breaks its handlers a moment sooner, and that is no fault of their runs.
const FAILURE_GRACE_MS: u64 = 150;
/// The post office takes no more, and no deadline is further off.
const LONGEST_DELAY_MS: u64 = 366 * 86_400_000;
const MAX_REASON_CHARS: usize = 4000;
/// Most quick runs are over by then, and never cost the extra request that watches for a cancellation.
const WATCH_AFTER_MS: u64 = 250;

/// Why a handler has no answer. Any error that can be shown becomes `Failed`.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// The run is tried again if it has `retries` left, and otherwise fails with this reason.
    Failed(String),
    /// Gives the run back for this many milliseconds, and spends no attempt. The deadline still holds.
    RetryLater(u64),
}

impl<E: Display> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Worker<'_> {
    pub(super) fn start(&self, request: Message, seat: Seat) -> BoxFuture<'_, ()> {
        let (lease, (handling, over)) = (Arc::new(Lease::new(self.client, &request)), oneshot::channel());
        lock(&self.held).insert(request.id.clone(), lease.clone());
        let run = RunHandle(Arc::new(Handled {
            client: self.client.clone(),
            lease,
            seat,
            troubles: self.troubles.clone(),
            over: over.shared(),
            unanswered: Default::default(),
            activity: Default::default(),
        }));
        let request = Box::new(request);
        Box::pin(async move {
            let sending = join(run.send_children(), run.send_progress());
            // `until` keeps two copies of what it is given, and there may be thousands of jobs.
            until(pin!(sending), pin!(self.see_through(request, &run, handling))).await;
            run.0.seat.leave();
            // A run that was given back may have been started here again already.
            let mut held = lock(&self.held);
            if held.get(run.id()).is_some_and(|lease| Arc::ptr_eq(lease, &run.0.lease)) {
                held.remove(run.id());
            }
        })
    }

    /// Dropping `handling` ends the handler's calls.
    async fn see_through(&self, request: Box<Message>, run: &RunHandle, handling: oneshot::Sender<()>) {
        let (host, lease) = (self.client.host(), &run.0.lease);
        let has_retries = request.retries.unwrap_or(0) > request.retried.unwrap_or(0);
        let answering = Box::pin(until(Box::pin(until(lease.lost(), self.ended(run))), async {
            let answer = (self.handler)(*request, run.clone()).await;
            if let Err(Setback::Failed(_)) = answer {
                host.sleep(FAILURE_GRACE_MS).await;
            }
            answer
        }));
        let Some(answered) = until(self.stopped.clone(), answering).await else {
            return lock(&self.unwanted).push(lease.id());
        };
        if answered.is_none() && lease.phase() != Phase::Replaying {
            return;
        }

        let parting = async {
            let _ = self.stopped.clone().await;
            host.sleep(PARTING_MS).await;
        };
        // An answer is worth sending even once the lease is gone: the first ending wins.
        let reporting = async {
            let landed = run.0.activity.once(|activity| activity.writes == 0 && activity.reports.are_sent());
            until(lease.lost(), landed).await;
            drop(handling);
            match answered.filter(|_| lease.phase() != Phase::Replaying) {
                Some(answer) => self.report(lease, answer, has_retries).await,
                // If this fails the lease lapses, which only takes longer.
                None => drop(self.release(&[lease.id()]).await),
            }
        };
        until(parting, Box::pin(reporting)).await;
    }

    /// Returns once someone else has ended the run, or its deadline has passed. The next renewal would tell too.
    async fn ended(&self, run: &RunHandle) {
        self.client.host().sleep(WATCH_AFTER_MS).await;
        until(pin!(run.0.lease.overdue(self.client)), pin!(self.watch(run))).await;
    }

    /// A handler that waits for a child needs no watch of its own, since the child ends with its parent.
    async fn watch(&self, run: &RunHandle) {
        let (activity, mut failures) = (&run.0.activity, 0);
        loop {
            while activity.look(|activity| activity.waits > 0) {
                activity.once(|activity| activity.waits == 0).await;
                self.client.host().sleep(WATCH_AFTER_MS).await;
            }
            let watching = Box::pin(wait_alone(self.client, run.id(), u64::MAX).map_ok(drop));
            failures = match until(activity.once(|activity| activity.waits > 0), watching).await {
                Some(Ok(())) => return,
                Some(Err(_)) => failures + 1,
                None => continue,
            };
            pause_after(self.client, failures).await;
        }
    }

    async fn report(&self, lease: &Lease, answer: Result<String, Setback>, has_retries: bool) {
        let clipped = |reason: String| reason.chars().take(MAX_REASON_CHARS).collect::<String>();
        let result = match answer {
            Ok(text) => self.end(lease, Ok(text)).await,
            Err(Setback::RetryLater(ms)) => self.retry(lease, Some(ms.min(LONGEST_DELAY_MS)), None).await,
            Err(Setback::Failed(reason)) if has_retries => self.retry(lease, None, Some(clipped(reason))).await,
            Err(Setback::Failed(reason)) => self.end(lease, Err(clipped(reason))).await,
        };
        let result = match result {
            Err(error) if error.code == Code::Rejected && !is_gone(&error) => {
                self.end(lease, Err(clipped(format!("Its answer could not be sent. {error}")))).await
            }
            result => result,
        };
        if let Some(error) = result.err().filter(|error| !is_gone(error)) {
            (self.on_error)(&error.error);
        }
    }

    async fn end(&self, lease: &Lease, answer: Result<String, String>) -> Result<(), Error> {
        lease.enter(Phase::Ending);
        persist(self.client, self.on_error, || finish(self.client, &lease.run_id, answer.clone())).await.map(drop)
    }

    async fn retry(&self, lease: &Lease, delay_ms: Option<u64>, error: Option<String>) -> Result<(), Error> {
        lease.enter(Phase::GivingBack);
        let retry = RunsRetry { lease: lease.id(), delay_ms, error };
        persist(self.client, self.on_error, || self.client.ask::<RunReply>(Verb::RunsRetry, &retry)).await.map(drop)
    }
}
