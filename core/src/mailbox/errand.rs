//! Requests that may outlast the call that began them, and the pauses between requests.
//!
//! A caller with a short time-out, or with local mail always at hand, would otherwise cut off every read before its
//! reply, and never get its remote mail.

use std::collections::BTreeMap;

use futures_channel::oneshot;
use futures_util::future::{AbortHandle, abortable};

use super::{Mailbox, State};
use crate::host::{Host, backoff_ms, until, within};
use crate::postoffice::{Code, Error};

/// Counted in slices, so that time in which the shell ran no tasks at all counts as only one.
const LINGER_SLICE_MS: u64 = 250;
const LINGER_SLICES: u32 = 8;
const MOST_LINGER_DOUBLINGS: u32 = 3;
pub(super) const SLOW_FIRST_MS: u64 = 1000;
pub(super) const SLOW_LONGEST_MS: u64 = 30_000;

#[derive(Default)]
pub(super) struct Activity {
    calls: usize,
    errands: BTreeMap<u64, AbortHandle>,
    last_errand: u64,
    /// Errands in a row that were given up. Each gets the next more time, so that a slow link still gets through.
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

    pub fn abort_errands(&mut self) {
        self.errands.values().for_each(AbortHandle::abort);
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
        self.once(|state| state.activity.calls == 0 && state.activity.errands.is_empty()).await;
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
    pub(super) fn errand<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, receiver) = oneshot::channel();
        let (work, abort) = abortable(work);
        let number = {
            let activity = &mut self.state().activity;
            activity.last_errand += 1;
            activity.errands.insert(activity.last_errand, abort);
            activity.last_errand
        };
        let mailbox = self.clone();
        self.host().spawn(Box::pin(async move {
            let outcome = until(mailbox.left_alone(), work).await;
            let mut state = mailbox.state();
            state.activity.errands.remove(&number);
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

/// When the next try may be made, and why the last one failed. It lasts from one call to the next.
#[derive(Default)]
pub(super) struct Pause {
    pub error: Option<Error>,
    in_a_row: u32,
    since_ms: u64,
    length_ms: u64,
}

impl Pause {
    pub fn left_ms(&self, host: &dyn Host) -> u64 {
        self.length_ms.saturating_sub(host.now_ms().abs_diff(self.since_ms))
    }

    /// Begins a pause that is twice as long as the last.
    pub fn lengthen(&mut self, host: &dyn Host, first_ms: u64, longest_ms: u64) {
        self.in_a_row = self.in_a_row.saturating_add(1);
        (self.since_ms, self.length_ms) = (host.now_ms(), backoff_ms(host, first_ms, longest_ms, self.in_a_row));
    }

    /// A server of ours that is out of reach is probably restarting. Any other failure takes a person to mend.
    pub fn fail(&mut self, host: &dyn Host, error: Error, is_plain: bool) {
        match error.code == Code::Unavailable && !is_plain {
            true => self.lengthen(host, 250, 5000),
            false => self.lengthen(host, SLOW_FIRST_MS, SLOW_LONGEST_MS),
        }
        self.length_ms = self.length_ms.max(error.retry_after_ms.unwrap_or(0).into());
        self.error = Some(error);
    }
}
