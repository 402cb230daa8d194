//! Lets calls that are in flight together share a request, where there is no socket or it has a full load.
//!
//! A call joins a queue, and a lane takes whatever is queued as soon as it runs. No timer is involved: a lone call
//! finds a free lane and leaves at once, and under load the queue fills while the lanes are out.

use std::collections::VecDeque;
use std::future::ready;
use std::mem::take;
use std::sync::Arc;

use futures_channel::oneshot;
use futures_util::TryFutureExt;

use super::link::Link;
use super::reply::Attempt;
use super::request::Request;
use super::{BATCH_FULL, Client, Error, MAX_BATCH_CALLS, Verb};
use crate::host::{BoxFuture, Failure, lock, until};

/// More than one, so that a slow request holds nobody up; few, so that batches form.
const MAX_LANES: usize = 4;

/// A burst this large that finds no other request out leaves in two halves. Callers that wait for each reply then take
/// turns, and the server works on one half while the client deals with the other.
const HALVED_FROM: usize = 32;

/// Past this size, sharing a request saves less than it costs to have one call wait while another is scanned.
const MAX_BATCH_BYTES: usize = 128 << 10;

#[derive(Default)]
pub(super) struct Queue {
    calls: VecDeque<Call>,
    lanes: usize,
    /// A lane has been spawned and has not yet looked at the queue.
    lane_is_starting: bool,
}

struct Call {
    body: Arc<String>,
    caller: oneshot::Sender<Attempt>,
}

pub(super) async fn attempt(link: &Arc<Link>, body: Arc<String>) -> Attempt {
    let (caller, answer) = oneshot::channel();
    lock(&link.queue).calls.push_back(Call { body, caller });
    open_lane_if_needed(link);
    answer.await.unwrap_or_else(|_| Err(link.reader().failed(&Failure::Broken("its runtime shut down".into()))))
}

impl Client {
    /// Tries once, as one batch, as many of these sends as fit in it. Our server stores them in this order. Each needs
    /// an idempotency key of its own, and its reply may lack the `body`.
    pub(crate) fn send_in_order(&self, sends: &mut dyn Iterator<Item = String>) -> BoxFuture<'_, Vec<Attempt>> {
        let (mut body, mut count) = (String::new(), 0);
        for send in sends.take(MAX_BATCH_CALLS) {
            match Request::new(Verb::MessagesSend, &send, String::new) {
                Ok(mut request) if count == 0 || body.len() + request.body.len() < MAX_BATCH_BYTES => {
                    request.decline_echo();
                    body.extend([if count == 0 { "[" } else { "," }, &request.body]);
                    count += 1;
                }
                Err(error) if count == 0 => return Box::pin(ready(vec![Err(error)])),
                _ => break,
            }
        }
        let attempts = async move {
            let link = self.link()?;
            let reply = link.exchange(link.socket(), &(body + "]"), 0).await?;
            link.reader().batch(&reply, count)
        };
        Box::pin(attempts.unwrap_or_else(move |error| vec![Err(error); count]))
    }
}

fn open_lane_if_needed(link: &Arc<Link>) {
    let mut queue = lock(&link.queue);
    if queue.calls.is_empty() || queue.lane_is_starting || queue.lanes == MAX_LANES {
        return;
    }
    queue.lanes += 1;
    queue.lane_is_starting = true;
    drop(queue);
    link.host.spawn(Box::pin(Lane { link: link.clone(), has_started: false, has_finished: false }.run()));
}

struct Lane {
    link: Arc<Link>,
    has_started: bool,
    has_finished: bool,
}

impl Lane {
    async fn run(mut self) {
        let calls = {
            let mut queue = lock(&self.link.queue);
            queue.lane_is_starting = false;
            let queued = queue.calls.len();
            let most = if queue.lanes == 1 && queued >= HALVED_FROM { queued.div_ceil(2) } else { queued };
            take_batch(&mut queue.calls, most.min(MAX_BATCH_CALLS))
        };
        self.has_started = true;
        open_lane_if_needed(&self.link);
        if !calls.is_empty() {
            carry(&self.link, calls).await;
        }
        self.has_finished = true;
        let link = self.link.clone();
        drop(self);
        open_lane_if_needed(&link);
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let mut queue = lock(&self.link.queue);
        queue.lanes -= 1;
        queue.lane_is_starting &= self.has_started;
        // The runtime that ran this lane is going away, and nothing else may come for these calls.
        let stranded = if self.has_finished { VecDeque::new() } else { take(&mut queue.calls) };
        drop(queue);
        drop(stranded);
    }
}

fn take_batch(queued: &mut VecDeque<Call>, most: usize) -> Vec<Call> {
    let mut calls = Vec::new();
    let mut bytes = "[".len();
    while let Some(call) = queued.pop_front() {
        if call.caller.is_canceled() {
            continue;
        }
        bytes += call.body.len() + ",".len();
        if calls.len() == most || (bytes > MAX_BATCH_BYTES && !calls.is_empty()) {
            queued.push_front(call);
            break;
        }
        calls.push(call);
    }
    calls
}

async fn carry(link: &Link, mut calls: Vec<Call>) {
    let body = match calls.as_slice() {
        [only] => only.body.to_string(),
        _ => ["[", &calls.iter().map(|call| call.body.as_str()).collect::<Vec<_>>().join(","), "]"].concat(),
    };
    let all_have_left = async {
        for call in &mut calls {
            call.caller.cancellation().await;
        }
    };
    let Some(exchanged) = until(all_have_left, link.exchange(link.socket(), &body, 0)).await else { return };
    let attempts = match exchanged {
        Ok(reply) if calls.len() == 1 => Ok(vec![link.reader().single(&reply)]),
        Ok(reply) => link.reader().batch(&reply, calls.len()),
        Err(error) => {
            // Otherwise each queued batch would sit out a time-out of its own, one after another.
            for queued in take(&mut lock(&link.queue).calls) {
                let _ = queued.caller.send(Err(Error { maybe_applied: false, ..error.clone() }));
            }
            Err(error)
        }
    };
    let attempts = attempts.unwrap_or_else(|error| vec![Err(error); calls.len()]);
    for (index, (call, attempt)) in calls.into_iter().zip(attempts).enumerate() {
        // The first call of a batch is always tried, so going round again makes progress and costs no retry.
        if index > 0 && attempt.as_ref().is_err_and(|error| error.has_reason(BATCH_FULL)) {
            lock(&link.queue).calls.push_back(call);
        } else {
            let _ = call.caller.send(attempt);
        }
    }
}
