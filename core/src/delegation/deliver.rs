//! Carries outcomes from the delegator's mail into the host's chat.

use std::pin::pin;

use futures_channel::oneshot;
use futures_util::future::Shared;
use futures_util::{FutureExt, StreamExt};

use super::loops::{Jobs, OnError, PARTING_MS, alongside, pause_after, persist};
use super::{ChatStore, DetachedDelegationOutcome, DetachedDelivery, Settled, Settlement, settle};
use crate::host::{until, within};
use crate::json::{Json, Members, to_text};
use crate::postoffice::wire::{Message, MessagesRead};
use crate::postoffice::{Client, Code, Error};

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
        outcome: DetachedDelegationOutcome::new(&message.agent?, &message.reply_to?, message.outcome?, message.body),
    })
}

struct Deliverer<'a> {
    client: &'a Client,
    store: &'a dyn ChatStore,
    on_error: OnError<'a>,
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
    let deliverer = Deliverer { client, store, on_error, stopped: stopped.shared() };
    let mut jobs = Jobs::new();
    let pulling = async {
        let asking = persist(client, on_error, || client.server_is_ours());
        if !asking.await? {
            // It would mark the other mail as read, and has no runs.
            return Err(Error::rejected("This is a plain post office, which does not support delegation."));
        }
        let mut mail = client.incoming(&MessagesRead { peek: Some(true), ..MessagesRead::default() });
        loop {
            while jobs.len() >= MAX_HELD {
                jobs.next().await;
            }
            match alongside(&mut jobs, mail.next_page()).await {
                Ok(page) => {
                    for message in page.messages {
                        let id = message.id.clone();
                        jobs.extend(settlement_of(message).map(|settlement| deliverer.deliver(id, settlement).boxed()));
                    }
                }
                // The database was restored. Starting over is safe, since settling twice does nothing.
                Err(error) if error.has_reason("unknown_cursor") => {}
                Err(error) if error.code == Code::Unavailable => on_error(&error.error),
                Err(error) => return Err(error),
            }
        }
    };
    let ending = until(stop, pulling).await;
    drop(delivering);
    // A write that is under way goes on whether or not we wait, so it keeps its run's lock for as long as is bearable.
    within(&**client.host(), PARTING_MS, jobs.collect::<()>()).await;
    ending.unwrap_or(Ok(()))
}

impl Deliverer<'_> {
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
            if until(self.stopped.clone(), pause_after(self.client, failures)).await.is_none() {
                return;
            }
        }
        let acking = persist(self.client, self.on_error, || self.client.ack(vec![message.clone()]));
        if let Err(error) = acking.await {
            (self.on_error)(&error.error);
        }
    }
}
