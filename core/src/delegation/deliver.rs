//! Carries outcomes from the delegator's mail into the host's chat.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_channel::oneshot;
use futures_util::future::Shared;
use futures_util::{FutureExt, StreamExt};

use super::loops::{Jobs, OnError, PARTING_MS, alongside, pause_after, persist};
use super::{ChatStore, DetachedDelegationOutcome, DetachedDelivery, Settlement, settle};
use crate::host::until;
use crate::json::{Json, Members};
use crate::postoffice::wire::{Message, MessageReply, MessagesAck, MessagesPage, MessagesRead};
use crate::postoffice::{Client, Error, MAX_PAGE_ROWS, MAX_WAIT_MS, Verb};

/// Keeps a long backlog from reaching the store all at once. Outcomes that are being retried do not count.
const MAX_FIRST_ATTEMPTS: usize = 200;

/// The delivery in an outcome's `meta`. An outcome that has one belongs to [`deliver_outcomes`], and no other does.
pub fn delivery_of(meta: &Json) -> Option<DetachedDelivery> {
    meta.parse::<Members>().ok()?.read("delivery")
}

fn settlement_of(message: Message) -> Option<Settlement> {
    let meta = message.meta?;
    Some(Settlement {
        delivery: delivery_of(&meta)?,
        parent_run_id: meta.parse::<Members>().ok()?.read("parentRunId"),
        outcome: DetachedDelegationOutcome::new(&message.agent?, &message.reply_to?, message.outcome?, message.body),
    })
}

struct Deliverer<'a> {
    client: &'a Client,
    store: &'a dyn ChatStore,
    on_error: OnError<'a>,
    first_attempts: AtomicUsize,
    stopped: Shared<oneshot::Receiver<()>>,
}

/// Settles each outcome that has a delivery and then acks it, until `stop` is ready. Other mail is left unmarked.
/// It fails only on an error that trying again cannot mend, such as a revoked token.
pub async fn deliver_outcomes(
    client: &Client,
    store: &dyn ChatStore,
    on_error: OnError<'_>,
    stop: impl Future,
) -> Result<(), Error> {
    let (delivering, stopped) = oneshot::channel();
    let deliverer =
        Deliverer { client, store, on_error, first_attempts: AtomicUsize::new(0), stopped: stopped.shared() };
    let mut jobs = Jobs::new();
    let pulling = async {
        let mut after = None;
        loop {
            match alongside(&mut jobs, deliverer.next_page(after.take())).await {
                Ok(page) => {
                    after = Some(page.cursor);
                    for message in page.messages {
                        let id = message.id.clone();
                        jobs.extend(settlement_of(message).map(|settlement| deliverer.deliver(id, settlement).boxed()));
                    }
                }
                // The database was restored. Starting over is safe, since settling twice does nothing.
                Err(error) if error.has_reason("unknown_cursor") => {}
                Err(error) => return error,
            }
        }
    };
    let failure = until(stop, pulling).await;
    drop(delivering);
    while jobs.next().await.is_some() {}
    failure.map_or(Ok(()), Err)
}

impl Deliverer<'_> {
    async fn next_page(&self, after: Option<String>) -> Result<MessagesPage, Error> {
        while self.first_attempts.load(Ordering::Relaxed) >= MAX_FIRST_ATTEMPTS {
            self.client.host().sleep(10).await;
        }
        let (limit, wait_ms) = (Some(MAX_PAGE_ROWS.into()), Some(MAX_WAIT_MS));
        let read = MessagesRead { after, limit, wait_ms, peek: Some(true), ..MessagesRead::default() };
        persist(self.client, self.on_error, || self.client.ask(Verb::MessagesRead, &read)).await
    }

    /// A stop never cuts a settle short: the store's write would go on, out from under the run's lock.
    async fn deliver(&self, message: String, settlement: Settlement) {
        self.first_attempts.fetch_add(1, Ordering::Relaxed);
        let mut settled = settle(self.store, &settlement).await;
        self.first_attempts.fetch_sub(1, Ordering::Relaxed);
        let mut failures = 0;
        while let Err(cause) = settled {
            (self.on_error)(&format!("The outcome of run {} was not stored: {cause}", settlement.outcome.run_id));
            failures += 1;
            if until(self.stopped.clone(), pause_after(self.client, failures)).await.is_none() {
                return;
            }
            settled = settle(self.store, &settlement).await;
        }

        let ack = MessagesAck { message };
        let acking = persist(self.client, self.on_error, || self.client.ask::<MessageReply>(Verb::MessagesAck, &ack));
        let parting = self.stopped.clone().then(|_| self.client.host().sleep(PARTING_MS));
        if let Some(Err(error)) = until(parting, acking).await {
            (self.on_error)(&error.error);
        }
    }
}
