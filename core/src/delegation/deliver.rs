//! Carries outcomes from the delegator's mail into the host's chat.

use std::pin::pin;

use futures_channel::oneshot;
use futures_util::future::Shared;
use futures_util::{FutureExt, StreamExt};

use super::loops::{Jobs, OnError, PARTING_MS, alongside, pause_after, persist};
use super::{ChatStore, DetachedDelegationOutcome, DetachedDelivery, Settled, Settlement, settle};
use crate::host::{BoxFuture, until, within};
use crate::json::{Json, Members, to_text};
use crate::postoffice::wire::{Message, MessagesPage, MessagesRead, Order};
use crate::postoffice::{Client, Code, Error, MAX_PAGE_ROWS, Verb};

/// Past this many unsettled outcomes, the rest wait at the post office and not in memory.
const MAX_HELD: usize = 1000;
const SLOW_STORE_MS: u64 = 30_000;

/// The delivery in an outcome's `meta`. An outcome that has one belongs to [`deliver_outcomes`], and no other does.
pub fn delivery_of(meta: &Json) -> Option<DetachedDelivery> {
    meta.parse::<Members>().ok()?.read("delivery")
}

fn settlement_of(message: Message) -> Option<Settlement> {
    let meta = message.meta?;
    Some(Settlement {
        delivery: delivery_of(&meta)?,
        parent_run_id: meta.parse::<Members>().ok()?.read("parentRunId"),
        outcome: DetachedDelegationOutcome::new(&message.agent?, &message.reply_to?, message.outcome?, message.body)
            .with(message.attachments),
    })
}

struct Deliverer<'a> {
    client: &'a Client,
    store: &'a dyn ChatStore,
    on_error: OnError<'a>,
    stopped: Shared<oneshot::Receiver<()>>,
    /// It deals with what is there now, and leaves whatever fails to the next time.
    is_once: bool,
}

/// Settles each outcome that has a delivery and then acks it, until `stop` is ready. Other mail is left unmarked.
/// It fails only on an error that trying again cannot mend, such as a revoked token.
pub async fn deliver_outcomes(
    client: &Client,
    store: &dyn ChatStore,
    on_error: OnError<'_>,
    stop: impl Future,
) -> Result<(), Error> {
    deliver_until(client, store, on_error, false, stop).await
}

/// As [`deliver_outcomes`] for the outcomes that are there now, and then it returns. One that the store refuses is
/// told to `on_error` and stays unacked. It fails if the post office is out of reach.
pub async fn deliver_outcomes_once(client: &Client, store: &dyn ChatStore, on_error: OnError<'_>) -> Result<(), Error> {
    deliver_until(client, store, on_error, true, std::future::pending::<()>()).await
}

pub(super) async fn deliver_until(
    client: &Client,
    store: &dyn ChatStore,
    on_error: OnError<'_>,
    is_once: bool,
    stop: impl Future,
) -> Result<(), Error> {
    let (delivering, stopped) = oneshot::channel();
    let deliverer = Deliverer { client, store, on_error, stopped: stopped.shared(), is_once };
    let mut jobs = Jobs::new();
    let pulling = async { if is_once { deliverer.sweep(&mut jobs).await } else { deliverer.follow(&mut jobs).await } };
    let ending = until(stop, pulling).await;
    drop(delivering);
    // A write that is under way goes on whether or not we wait, so it keeps its run's lock for as long as is bearable.
    within(&**client.host(), PARTING_MS, jobs.collect::<()>()).await;
    ending.unwrap_or(Ok(()))
}

impl Deliverer<'_> {
    async fn follow<'j>(&'j self, jobs: &mut Jobs<'j>) -> Result<(), Error> {
        if !persist(self.client, self.on_error, || self.client.server_is_ours()).await? {
            // It would mark the other mail as read, and has no runs.
            return Err(Error::rejected("This is a plain post office, which does not support delegation."));
        }
        let mut mail = self.client.incoming(&MessagesRead { peek: Some(true), ..MessagesRead::default() });
        loop {
            while jobs.len() >= MAX_HELD {
                jobs.next().await;
            }
            match alongside(jobs, mail.next_page()).await {
                Ok(page) => jobs.extend(page.messages.into_iter().filter_map(|message| self.job(message))),
                // The database was restored. Starting over is safe, since settling twice does nothing.
                Err(error) if error.has_reason("unknown_cursor") => {}
                Err(error) if error.code == Code::Unavailable => (self.on_error)(&error.error),
                Err(error) => return Err(error),
            }
        }
    }

    /// Stops at the message that was newest when it began, so that a steady flow cannot keep it going.
    async fn sweep<'j>(&'j self, jobs: &mut Jobs<'j>) -> Result<(), Error> {
        let peek = async |order, limit: u32, after| {
            let (peek, limit) = (Some(true), Some(limit.into()));
            let read = MessagesRead { peek, order, limit, after, ..MessagesRead::default() };
            self.client.ask::<MessagesPage>(Verb::MessagesRead, &read).await
        };
        let Some(newest) = peek(Some(Order::Newest), 1, None).await?.messages.pop() else { return Ok(()) };
        let mut after = None;
        loop {
            let MessagesPage { messages, cursor, .. } = peek(None, MAX_PAGE_ROWS, after).await?;
            let is_last = messages.is_empty() || messages.iter().any(|message| message.id == newest.id);
            jobs.extend(messages.into_iter().filter_map(|message| self.job(message)));
            while jobs.next().await.is_some() {}
            if is_last {
                return Ok(());
            }
            after = Some(cursor);
        }
    }

    fn job(&self, message: Message) -> Option<BoxFuture<'_, ()>> {
        let id = message.id.clone();
        Some(self.deliver(id, settlement_of(message)?).boxed())
    }

    async fn deliver(&self, message: String, settlement: Settlement) {
        let tell =
            |trouble: &str| (self.on_error)(&format!("The outcome of run {} {trouble}", settlement.outcome.run_id));
        for failures in 1.. {
            let mut settling = pin!(settle(self.store, &settlement));
            let settled = loop {
                match within(&**self.client.host(), SLOW_STORE_MS, &mut settling).await {
                    Some(settled) => break settled,
                    None => tell("is still waiting for the store."),
                }
            };
            match settled {
                Ok(Settled::Now | Settled::Earlier) => break,
                Ok(Settled::ThreadIsGone) => {
                    tell(&format!(
                        "was dropped, as the store has no thread {}.",
                        to_text(&settlement.delivery.thread_id)
                    ));
                    break;
                }
                Err(cause) => tell(&format!("was not stored: {cause}")),
            }
            if self.is_once || until(self.stopped.clone(), pause_after(self.client, failures)).await.is_none() {
                return;
            }
        }
        let ack = || self.client.ack(vec![message.clone()]);
        if let Err(error) = if self.is_once { ack().await } else { persist(self.client, self.on_error, ack).await } {
            (self.on_error)(&error.error);
        }
    }
}
