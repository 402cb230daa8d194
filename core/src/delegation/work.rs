//! A worker: takes runs under leases, keeps the leases while it works, and ends each run.

use std::pin::pin;

use futures_channel::oneshot;
use futures_util::future::{Shared, select};
use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;

use super::loops::{Jobs, OnError, PARTING_MS, alongside, pause_after, persist};
use super::{Standing, finish, outcome};
use crate::host::{BoxFuture, until, within};
use crate::json::Members;
use crate::postoffice::wire::{Message, MessagesPage, MessagesRead};
use crate::postoffice::{Client, Code, Error, MAX_WAIT_MS, Verb};

const DEFAULT_LEASE_MS: u64 = 30_000;
/// A shorter lease would lapse in an ordinary pause of the network or the disk.
const SHORTEST_LEASE_MS: u64 = 30;
/// Most quick runs are over by then, and never cost the extra request that watches for a cancellation.
const WATCH_AFTER_MS: u64 = 250;
/// Whatever stops a worker often breaks its handlers a moment sooner, and that is no fault of their runs.
const FAILURE_GRACE_MS: u64 = 150;
const MAX_REASON_CHARS: usize = 4000;

/// Does one run's work, giving the answer or the reason that there is none. Its future is dropped if the run is
/// cancelled, its lease is lost, or the worker stops.
pub type Handler<'a> = &'a (dyn Fn(Message) -> BoxFuture<'static, Result<String, String>> + Send + Sync);

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkOptions {
    /// How many runs to work on at once. Default 1.
    pub concurrency: Option<usize>,
    /// How long after this worker goes silent its runs are offered again. Default 30,000.
    pub lease_ms: Option<u64>,
}

struct Worker<'a> {
    client: &'a Client,
    handler: Handler<'a>,
    on_error: OnError<'a>,
    lease_ms: u64,
    stopped: Shared<oneshot::Receiver<()>>,
}

/// Works until `stop` is ready, and then gives back what it holds. It outlasts a post office that is down, and fails
/// only on an error that trying again cannot mend, such as a revoked token.
pub async fn work(
    client: &Client,
    handler: Handler<'_>,
    options: WorkOptions,
    on_error: OnError<'_>,
    stop: impl Future,
) -> Result<(), Error> {
    let (slots, lease_ms) = (options.concurrency.unwrap_or(1), options.lease_ms.unwrap_or(DEFAULT_LEASE_MS));
    if slots == 0 || lease_ms < SHORTEST_LEASE_MS {
        return Err(Error::rejected(format!(
            "A worker needs a concurrency of 1 or more, and a lease of {SHORTEST_LEASE_MS} ms or more."
        )));
    }
    let (working, stopped) = oneshot::channel();
    let worker = Worker { client, handler, on_error, lease_ms, stopped: stopped.shared() };
    let mut jobs = Jobs::new();
    let taking = async {
        if let Err(error) = worker.check_scope().await {
            return error;
        }
        loop {
            while jobs.len() >= slots {
                jobs.next().await;
            }
            alongside(&mut jobs, async {}).await;
            let free = slots - jobs.len();
            match alongside(&mut jobs, worker.take(free)).await {
                Ok(requests) => jobs.extend(requests.into_iter().map(|request| worker.see_through(request).boxed())),
                Err(error) => return error,
            }
        }
    };
    let failure = until(stop, taking).await;
    drop(working);
    while jobs.next().await.is_some() {}
    failure.map_or(Ok(()), Err)
}

impl Worker<'_> {
    async fn read(&self, read: MessagesRead) -> Result<Vec<Message>, Error> {
        Ok(self.client.ask::<MessagesPage>(Verb::MessagesRead, &read).await?.messages)
    }

    /// A token that can take runs and not end them would use up their attempts.
    async fn check_scope(&self) -> Result<(), Error> {
        let reply = persist(self.client, self.on_error, || self.client.call(Verb::AgentsList, "{}")).await?;
        let scopes = serde_json::from_str::<Members>(&reply).ok().and_then(|reply| reply.read::<Vec<&str>>("scopes"));
        match scopes.is_some_and(|scopes| !scopes.contains(&"postoffice.write")) {
            true => {
                Err(Error::new(Code::Forbidden, "A worker's token needs the scope postoffice.write to end its runs."))
            }
            false => Ok(()),
        }
    }

    async fn take(&self, free_slots: usize) -> Result<Vec<Message>, Error> {
        let (lease_ms, limit, wait_ms) = (Some(self.lease_ms), Some(free_slots as u64), Some(MAX_WAIT_MS));
        persist(self.client, self.on_error, || {
            self.read(MessagesRead { lease_ms, limit, wait_ms, ..MessagesRead::default() })
        })
        .await
    }

    async fn see_through(&self, request: Message) {
        let (run_id, lease) = (request.id.clone(), request.lease.clone().unwrap_or_default());
        let mut keeping = pin!(self.keep(&lease).fuse());
        let watching = pin!(self.watch(&run_id));
        let handling = until(select(keeping.as_mut(), watching), async {
            let answer = (self.handler)(request).await;
            if answer.is_err() {
                self.client.host().sleep(FAILURE_GRACE_MS).await;
            }
            answer
        });
        let Some(handled) = until(self.stopped.clone(), handling).await else { return self.release(&lease).await };
        let Some(answer) = handled else { return };

        // An answer is worth sending even once the lease is gone: the first ending wins.
        let parting = async {
            until(self.stopped.clone(), keeping).await;
            let _ = self.stopped.clone().await;
            self.client.host().sleep(PARTING_MS).await;
        };
        until(parting, self.report(&run_id, answer)).await;
    }

    /// Renews the lease, and returns once it is lost or has run out unrenewed.
    async fn keep(&self, lease: &str) {
        let host = self.client.host();
        let mut renewed_at = host.now_ms();
        loop {
            host.sleep((renewed_at + self.lease_ms / 3).saturating_sub(host.now_ms()).min(self.lease_ms / 3)).await;
            let renew = || async {
                let asked_at = host.now_ms();
                let read =
                    MessagesRead { renew: Some(vec![lease.into()]), bodies: Some(false), ..MessagesRead::default() };
                Ok((asked_at, self.read(read).await?))
            };
            match within(&**host, self.lease_ms - self.lease_ms / 3, persist(self.client, self.on_error, renew)).await {
                Some(Ok((asked_at, held))) if !held.is_empty() => renewed_at = asked_at,
                _ => return,
            }
        }
    }

    /// Returns once the run has been ended by someone else. The next renewal would tell too, but later.
    async fn watch(&self, run_id: &str) {
        self.client.host().sleep(WATCH_AFTER_MS).await;
        let mut failures = 0;
        while !matches!(outcome(self.client, run_id, u64::MAX).await, Ok(Standing::Ended(_))) {
            failures += 1;
            pause_after(self.client, failures).await;
        }
    }

    async fn report(&self, run_id: &str, answer: Result<String, String>) {
        let finish = |answer: Result<String, String>| {
            let answer = answer.map_err(|reason| reason.chars().take(MAX_REASON_CHARS).collect());
            persist(self.client, self.on_error, move || finish(self.client, run_id, answer.clone()))
        };
        let is_settled = |error: &Error| error.has_reason("run_settled");
        let result = match finish(answer).await {
            Err(error) if error.code == Code::Rejected && !is_settled(&error) => {
                finish(Err(format!("Its answer could not be sent. {error}"))).await
            }
            result => result,
        };
        if let Some(error) = result.err().filter(|error| !is_settled(error)) {
            (self.on_error)(&error.error);
        }
    }

    /// If this fails the lease lapses by itself, which only takes longer.
    async fn release(&self, lease: &str) {
        let read = MessagesRead { release: Some(vec![lease.into()]), ..MessagesRead::default() };
        within(&**self.client.host(), PARTING_MS, self.read(read)).await;
    }
}
