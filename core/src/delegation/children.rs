//! Starting a run's children, and waiting for them.
//!
//! The post office does the replaying. It tells identical children apart by the order in which they reach it, which a
//! network does not keep. So children that look alike are sent one after another, and all others at once.

use std::future::pending;
use std::hash::BuildHasher;
use std::sync::Arc;

use futures_channel::oneshot;
use futures_util::future::OptionFuture;
use futures_util::lock::Mutex as AsyncMutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lease::{Phase, RENEWAL_LIMIT_MS, renew};
use super::loops::{OnError, persist};
use super::runs::ending;
use super::start::{request, start};
use super::{Delegate, DetachedDelegationOutcome, DetachedDelegationReceipt, RunHandle};
use crate::host::{BoxFuture, lock};
use crate::json::Json;
use crate::postoffice::wire::{MessagesSend, Outcome};
use crate::postoffice::{Client, Error};

/// A run that the caller was given.
#[derive(Clone, Debug, Default)]
pub struct Parent {
    pub run: String,
    /// With it, no child is started once another worker has the run.
    pub lease: Option<String>,
}

/// Starts a child, or finds the one that an earlier attempt started, across outages. One that is `awaited` is
/// cancelled when its parent ends, and its outcome needs no ack. A handler uses its [`RunHandle`] instead.
pub async fn start_child(
    client: &Client,
    parent: &Parent,
    awaited: bool,
    input: Delegate,
) -> Result<DetachedDelegationReceipt, Error> {
    let mut send = child_request(input, awaited)?;
    start_under(client, parent.clone(), &mut send, &|_| {}).await
}

fn child_request(input: Delegate, awaited: bool) -> Result<MessagesSend, Error> {
    let mut send = request(input)?;
    // As an idempotency key it would clash with itself on the next attempt, which has another lease.
    send.key = send.key.take().or(send.idempotency_key.take());
    send.awaited = awaited.then_some(true);
    Ok(send)
}

async fn start_under(
    client: &Client,
    parent: Parent,
    send: &mut MessagesSend,
    on_error: OnError<'_>,
) -> Result<DetachedDelegationReceipt, Error> {
    (send.parent, send.lease, send.idempotency_key) = (Some(parent.run), parent.lease, Some(client.new_key()));
    persist(client, on_error, || start(client, send)).await
}

#[derive(Default)]
pub(super) struct Children {
    /// By the hash of their texts: the lease under which the last such child was started, once it has been.
    alike: FxHashMap<u64, oneshot::Receiver<String>>,
    /// How many have ended with no answer, and how many had when the parent was last seen to be held.
    unanswered: u64,
    checked: Arc<AsyncMutex<u64>>,
}

impl Children {
    /// What to wait for before sending, and whom to tell afterwards.
    fn line_up(&mut self, input: &Delegate) -> (Option<oneshot::Receiver<String>>, oneshot::Sender<String>) {
        let Delegate { to, summary, body, request, meta, key, .. } = input;
        let texts = FxBuildHasher.hash_one((to, summary, body, request, meta.as_ref().map(Json::text), key));
        let (sending, sent) = oneshot::channel();
        (self.alike.insert(texts, sent), sending)
    }
}

impl RunHandle {
    /// Starts a child and gives its outcome. Meanwhile the handler holds no slot. A handler that is run again gets the
    /// child that it started before, known by its `key`, or else by its content and the order of these calls.
    pub fn ask(&self, input: Delegate) -> BoxFuture<'static, Result<DetachedDelegationOutcome, Error>> {
        let (run, starting) = (self.clone(), self.start(input, true));
        self.until_over(Box::pin(async move {
            let waiting = async {
                let child = starting.await?.run_id;
                let (outcome, _) = ending(&run.0.client, &child).await?;
                if outcome.status != Outcome::Delivered {
                    Box::pin(run.check_still_held()).await?;
                }
                Ok(outcome)
            };
            run.while_waiting(waiting).await
        }))
    }

    /// Starts a child, as [`Self::ask`] does, that goes on after this run is delivered. Its outcome comes as mail.
    pub fn delegate(&self, input: Delegate) -> BoxFuture<'static, Result<DetachedDelegationReceipt, Error>> {
        self.writing(self.start(input, false))
    }

    fn start(&self, input: Delegate, awaited: bool) -> BoxFuture<'static, Result<DetachedDelegationReceipt, Error>> {
        let (run, (earlier, sending)) = (self.clone(), lock(&self.0.children).line_up(&input));
        Box::pin(async move {
            let mut send = child_request(input, awaited)?;
            let counted_under = OptionFuture::from(earlier).await.and_then(Result::ok).filter(|_| send.key.is_none());
            loop {
                let lease = run.lease();
                // The post office counts afresh under each lease, and would now give an earlier child for this one.
                if counted_under.as_ref().is_some_and(|earlier| *earlier != lease) {
                    run.0.lease.enter(Phase::Replaying);
                    pending::<()>().await;
                }
                let parent = Parent { run: run.id().into(), lease: Some(lease.clone()) };
                match start_under(&run.0.client, parent, &mut send, &|error| run.tell(error)).await {
                    // The worker has been handed the run again meanwhile.
                    Err(error) if error.has_reason("lease_lost") && lease != run.lease() => {}
                    started => {
                        let _ = sending.send(lease);
                        return run.heed(started).await;
                    }
                }
            }
        })
    }

    /// A child may have ended only because its parent has. The handler is then to stop, and not to go on.
    async fn check_still_held(&self) -> Result<(), Error> {
        let (needed, checked) = {
            let children = &mut *lock(&self.0.children);
            children.unanswered += 1;
            (children.unanswered, children.checked.clone())
        };
        let mut checked = checked.lock().await;
        if *checked < needed {
            *checked = lock(&self.0.children).unanswered;
            let (client, lease) = (&self.0.client, std::slice::from_ref(&self.0.lease));
            let _turn = client.turn().await;
            persist(client, &|error| self.tell(error), || renew(client, lease, RENEWAL_LIMIT_MS)).await?;
        }
        if self.0.lease.phase() == Phase::Lost {
            pending::<()>().await;
        }
        Ok(())
    }
}
