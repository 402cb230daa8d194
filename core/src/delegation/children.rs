//! Starting a run's children, and waiting for them.

use std::future::pending;
use std::sync::Mutex;

use futures_util::lock::Mutex as AsyncMutex;

use super::handle::run_is_over;
use super::lease::{Phase, RENEWAL_LIMIT_MS, renew};
use super::loops::persist;
use super::runs::ending;
use super::start::{request, start};
use super::{Delegate, DetachedDelegationOutcome, DetachedDelegationReceipt, RunHandle};
use crate::host::{BoxFuture, lock};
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
    let Parent { run, lease } = parent.clone();
    let send = MessagesSend { lease, idempotency_key: Some(client.new_key()), ..child_request(run, awaited, input)? };
    persist(client, &|_| {}, || start(client, &send)).await
}

fn child_request(parent: String, awaited: bool, input: Delegate) -> Result<MessagesSend, Error> {
    let mut send = request(input)?;
    // As an idempotency key it would clash with itself on the next attempt, which has another lease.
    send.key = send.key.take().or(send.idempotency_key.take());
    (send.parent, send.awaited) = (Some(parent), awaited.then_some(true));
    Ok(send)
}

/// How many children have ended with no answer, and how many had when the parent was last seen to be held.
#[derive(Default)]
pub(super) struct Unanswered {
    so_far: Mutex<u64>,
    checked: AsyncMutex<u64>,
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
        let started = child_request(self.id().into(), awaited, input).map(|send| self.line_up(send));
        Box::pin(async move { started?.await.unwrap_or_else(|_| Err(run_is_over())) })
    }

    /// A child may have ended only because its parent has. The handler is then to stop, and not to go on.
    async fn check_still_held(&self) -> Result<(), Error> {
        let Unanswered { so_far, checked } = &self.0.unanswered;
        *lock(so_far) += 1;
        let needed = *lock(so_far);
        let mut checked = checked.lock().await;
        if *checked < needed {
            *checked = *lock(so_far);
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
