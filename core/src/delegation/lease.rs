//! A worker's hold on one run: keeping it through outages, and learning that it is over.

use std::pin::pin;
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use futures_util::future::select;
use futures_util::{StreamExt, stream};

use super::loops::{OnError, pause_after};
use super::{Standing, outcome};
use crate::host::{lock, within};
use crate::postoffice::wire::{Message, MessageStatus, MessagesPage, MessagesRead};
use crate::postoffice::{Client, Code, Error, Verb};

/// After an outage the post office waits at most 30 s for a renewal, however long the lease.
const LONGEST_INTERVAL_MS: u64 = 10_000;
/// A renewal that hangs must not hold up the next, so each gets this many intervals and they overlap.
const OVERLAP: usize = 3;
/// Most quick runs are over by then, and never cost the extra request that watches for a cancellation.
const WATCH_AFTER_MS: u64 = 250;
/// How long the post office has to deny that a deadline has passed.
const DENIAL_MS: u64 = 2000;

pub(super) struct Lease<'a> {
    client: &'a Client,
    on_error: OnError<'a>,
    interval_ms: u64,
    run_id: String,
    id: Mutex<String>,
    deadline_ms: Option<u64>,
    /// The post office's wall clock at the moment of taking, as well as it is known.
    taken_ms: Mutex<u64>,
    /// Taking it was the first read of the request, so its `read_at` tells that moment exactly.
    was_unread: bool,
}

impl<'a> Lease<'a> {
    pub fn new(client: &'a Client, on_error: OnError<'a>, lease_ms: u64, request: &Message) -> Self {
        let (created_ms, deadline_ms) =
            (instant(&request.created_at), request.deadline_at.as_deref().and_then(instant));
        // The run was open when it was taken, so a clock that says otherwise is wrong.
        let open = created_ms.unwrap_or(0)..deadline_ms.unwrap_or(u64::MAX);
        let taken_ms = Some(client.host().now_ms()).filter(|now_ms| open.contains(now_ms)).unwrap_or(open.start);
        Self {
            client,
            on_error,
            interval_ms: (lease_ms / 3).min(LONGEST_INTERVAL_MS),
            run_id: request.id.clone(),
            id: Mutex::new(request.lease.clone().unwrap_or_default()),
            deadline_ms,
            taken_ms: Mutex::new(taken_ms),
            was_unread: request.status == MessageStatus::Sent,
        }
    }

    pub fn id(&self) -> String {
        lock(&self.id).clone()
    }

    /// Goes on under the lease with which the run was handed out again.
    pub fn adopt(&self, request: &Message) {
        *lock(&self.id) = request.lease.clone().unwrap_or_default();
    }

    /// Renews the lease until the post office says that it is lost. Silence is no such answer.
    pub async fn keep(&self) {
        let host = &**self.client.host();
        let ticks = stream::repeat(()).then(|()| host.sleep(self.interval_ms));
        let renewals = ticks.map(|()| self.renew(self.interval_ms * OVERLAP as u64));
        let mut renewals = renewals.buffer_unordered(OVERLAP + 1).boxed();
        while let Some(renewal) = renewals.next().await {
            match renewal {
                Ok(true) => {}
                Ok(false) => return,
                // A token that is refused can neither keep the run from other workers nor end it.
                Err(error) if matches!(error.code, Code::Unauthorized | Code::Forbidden) => return,
                Err(error) => (self.on_error)(&error.error),
            }
        }
    }

    /// Whether the run is still this worker's.
    async fn renew(&self, limit_ms: u64) -> Result<bool, Error> {
        let id = self.id();
        let read = MessagesRead { renew: Some(vec![id.clone()]), bodies: Some(false), ..MessagesRead::default() };
        let reply = within(&**self.client.host(), limit_ms, self.client.ask(Verb::MessagesRead, &read)).await;
        let silence = || Error::new(Code::Unavailable, "The post office did not answer a lease's renewal in time.");
        let MessagesPage { messages, .. } = reply.ok_or_else(silence)??;
        let Some(request) = messages.first() else { return Ok(id != self.id()) };
        if let Some(read_ms) = request.read_at.as_deref().filter(|_| self.was_unread).and_then(instant) {
            *lock(&self.taken_ms) = read_ms;
        }
        Ok(true)
    }

    /// Returns once someone else has ended the run, or its deadline has passed.
    pub async fn ended(&self) {
        let taken_steady_ms = self.client.host().steady_ms();
        self.client.host().sleep(WATCH_AFTER_MS).await;
        select(pin!(self.watch()), pin!(self.overdue(taken_steady_ms))).await;
    }

    /// The next renewal would tell too, but later.
    async fn watch(&self) {
        let mut failures = 0;
        while !matches!(outcome(self.client, &self.run_id, u64::MAX).await, Ok(Standing::Ended(_))) {
            failures += 1;
            pause_after(self.client, failures).await;
        }
    }

    /// Judges the deadline for a post office that is out of reach, by the time that has passed since the taking.
    async fn overdue(&self, taken_steady_ms: u64) {
        let host = self.client.host();
        let left_ms = || {
            let passed_ms = host.steady_ms().saturating_sub(taken_steady_ms);
            self.deadline_ms.unwrap_or(u64::MAX).saturating_sub(*lock(&self.taken_ms) + passed_ms)
        };
        while let left_ms @ 1.. = left_ms() {
            host.sleep(left_ms.min(LONGEST_INTERVAL_MS)).await;
        }
        if self.renew(DENIAL_MS).await == Ok(true) {
            // The reckoning was wrong, or the post office's clock has been set back. It alone can tell now.
            std::future::pending::<()>().await;
        }
    }
}

fn instant(iso: &str) -> Option<u64> {
    Some(humantime::parse_rfc3339(iso).ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
}
