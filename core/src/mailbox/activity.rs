//! Requests that may outlast the call that began them.
//!
//! A caller with a short time-out, or with local mail always at hand, would otherwise cut off every read before its
//! reply, and never get its remote mail.

use std::collections::BTreeMap;

use futures_channel::oneshot;
use futures_util::future::{AbortHandle, abortable};

use super::{Mailbox, State};
use crate::host::{until, within};
use crate::postoffice::{Code, Error};

/// Counted in slices, so that time in which the shell ran no tasks at all counts as only one.
const LINGER_SLICE_MS: u64 = 250;
const LINGER_SLICES: u32 = 8;
const MOST_LINGER_DOUBLINGS: u32 = 3;

#[derive(Default)]
pub(super) struct Activity {
    calls: usize,
    requests: BTreeMap<u64, AbortHandle>,
    last_request: u64,
    /// Requests in a row that were given up. Each gets the next more time, so that a slow link still gets through.
    given_up: u32,
    listeners: Vec<oneshot::Sender<()>>,
}

impl Activity {
    /// Ready at the next [`Self::ring`].
    pub fn listen(&mut self) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        self.listeners.retain(|listener| !listener.is_canceled());
        self.listeners.push(sender);
        receiver
    }

    /// Tells whoever waits that the state has changed.
    pub fn ring(&mut self) {
        self.listeners.clear();
    }

    pub fn abort_requests(&mut self) {
        self.requests.values().for_each(AbortHandle::abort);
        self.ring();
    }
}

/// Held for as long as a caller is in `next` or `commit`.
pub(super) struct Call(Mailbox);

impl Drop for Call {
    fn drop(&mut self) {
        let activity = &mut self.0.state().activity;
        activity.calls -= 1;
        activity.ring();
    }
}

impl Mailbox {
    pub(super) fn call(&self) -> Call {
        let activity = &mut self.state().activity;
        activity.calls += 1;
        activity.ring();
        Call(self.clone())
    }

    /// Ready once the mailbox has no call in it and no request out.
    pub async fn at_rest(&self) {
        self.once(|state| state.activity.calls == 0 && state.activity.requests.is_empty()).await;
    }

    pub(super) async fn once(&self, is_so: impl Fn(&State) -> bool) {
        loop {
            let bell = {
                let mut state = self.state();
                if is_so(&state) {
                    return;
                }
                state.activity.listen()
            };
            let _ = bell.await;
        }
    }

    /// Starts `work` now. It goes on if the future is dropped, but not for long once the mailbox has no caller.
    pub(super) fn start_request<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, receiver) = oneshot::channel();
        let (work, abort) = abortable(work);
        let number = {
            let activity = &mut self.state().activity;
            activity.last_request += 1;
            activity.requests.insert(activity.last_request, abort);
            activity.last_request
        };
        let mailbox = self.clone();
        self.host().spawn(Box::pin(async move {
            let outcome = until(mailbox.left_alone(), work).await;
            let mut state = mailbox.state();
            state.activity.requests.remove(&number);
            state.activity.given_up = if outcome.is_none() { state.activity.given_up.saturating_add(1) } else { 0 };
            state.activity.ring();
            match outcome {
                Some(Ok(output)) => drop(sender.send(output)),
                Some(Err(_aborted)) => {}
                None => {
                    let error = || Error::new(Code::Unavailable, "The post office did not answer in time.");
                    state.pulling.pause.error.get_or_insert_with(error);
                }
            }
        }));
        receiver
    }

    async fn left_alone(&self) {
        let mut slices = 0;
        while slices < LINGER_SLICES << self.state().activity.given_up.min(MOST_LINGER_DOUBLINGS) {
            self.once(|state| state.activity.calls == 0).await;
            let called = within(self.host(), LINGER_SLICE_MS, self.once(|state| state.activity.calls > 0)).await;
            slices = if called.is_some() { 0 } else { slices + 1 };
        }
    }
}
