//! Sends a handler's children in the order in which it asked for them.
//!
//! The post office does the replaying. It tells identical children apart by the order in which they reach it, which a
//! network does not keep. So they go in batches, of which one is on its way at a time.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use futures_channel::oneshot;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::handle::is_gone;
use super::lease::Phase;
use super::loops::pause_after;
use super::start::receipt_of;
use super::{DetachedDelegationReceipt, RunHandle};
use crate::json::{Json, to_text};
use crate::postoffice::wire::MessagesSend;
use crate::postoffice::{Code, Error};
use crate::surface::parse;

type Started = Result<DetachedDelegationReceipt, Error>;

pub(super) struct Start {
    send: Box<MessagesSend>,
    caller: oneshot::Sender<Started>,
}

/// Children that the post office takes for identical have the same hash, and so may a few others.
fn likeness(MessagesSend { to, summary, body, request, meta, .. }: &MessagesSend) -> u64 {
    FxBuildHasher.hash_one((to_text(to), summary, body, request, meta.as_ref().map(Json::text)))
}

impl RunHandle {
    pub(super) fn line_up(&self, send: MessagesSend) -> oneshot::Receiver<Started> {
        let (caller, started) = oneshot::channel();
        self.0.activity.change(|activity| activity.starts.push(Start { send: Box::new(send), caller }));
        started
    }

    /// Never ends.
    pub(super) async fn send_children(&self) {
        // The lease under which each likeness was first sent.
        let mut counted_under = FxHashMap::default();
        loop {
            self.0.activity.once(|activity| !activity.starts.is_empty()).await;
            Box::pin(self.send_all(&mut counted_under)).await;
        }
    }

    async fn send_all(&self, counted_under: &mut FxHashMap<u64, u64>) {
        let (client, mut line, mut failures) = (&self.0.client, VecDeque::new(), 0);
        // Its callers are kept waiting, since the handler is to be told to stop and not to hear of an error.
        while !self.is_over() && !matches!(self.0.lease.phase(), Phase::Lost | Phase::Replaying) {
            line.extend(self.0.activity.change(|activity| std::mem::take(&mut activity.starts)));
            line.retain(|start| !start.caller.is_canceled());
            if line.is_empty() {
                return;
            }
            let (lease, mut is_miscounted) = (self.lease(), false);
            let lease_hash = FxBuildHasher.hash_one(&lease);
            for Start { send, .. } in line.iter_mut().filter(|start| start.send.lease.is_none()) {
                (send.lease, send.idempotency_key) = (Some(lease.clone()), Some(client.new_key()));
                is_miscounted |=
                    send.key.is_none() && *counted_under.entry(likeness(send)).or_insert(lease_hash) != lease_hash;
            }
            // The post office counts afresh under each lease, and would now give an earlier child for a later one.
            if is_miscounted {
                self.0.lease.enter(Phase::Replaying);
                break;
            }
            let replies = client.send_in_order(&mut line.iter().map(|start| to_text(&start.send)));
            let replies = replies.await;
            let (mut again, mut has_failed) = (Vec::new(), false);
            for (mut start, reply) in line.drain(..replies.len()).zip(replies) {
                match reply {
                    Err(error) if error.code == Code::Unavailable => {
                        self.tell(&error.error);
                        has_failed = true;
                    }
                    // The worker has been handed the run again meanwhile.
                    Err(error) if error.has_reason("lease_lost") && start.send.lease != Some(self.lease()) => {
                        start.send.lease = None;
                    }
                    Err(error) if is_gone(&error) => self.0.lease.lose(),
                    reply => {
                        let _ = start.caller.send(reply.and_then(|reply| parse(&reply)).map(receipt_of));
                        continue;
                    }
                }
                again.push(start);
            }
            again.into_iter().rev().for_each(|start| line.push_front(start));
            failures = if has_failed { failures + 1 } else { 0 };
            if has_failed {
                pause_after(client, failures).await;
            }
        }
        std::future::pending().await
    }
}
