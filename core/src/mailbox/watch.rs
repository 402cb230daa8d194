//! Waiting for the next batch.

use std::future::{pending, ready};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, join, select};

use super::Mailbox;
use super::activity::Call;
use super::batch::{Batch, Contents, Ticket};
use super::pause::Pause;
use super::queue::Rank;
use super::window::Window;
use crate::host::{BoxFuture, until, within};
use crate::inbox::Result;
use crate::postoffice::wire::Tier;

/// How often the inbox's size is looked at. Unlike a file watcher, this works on every file system.
const POLL_MS: u64 = 40;
const QUIET_MS: u64 = 50;
const LONGEST_BURST_MS: u64 = 250;
/// How long a call with no time to wait gives the post office to say what it has.
const ONE_LOOK_MS: u64 = 2000;

pub(super) type AskBusy<'a> = &'a (dyn Fn() -> BoxFuture<'static, Result<bool>> + Sync);

/// Entries that arrive close together, and so should share a batch.
#[derive(Clone, Copy)]
pub(super) struct Burst {
    began_ms: u64,
    latest_ms: u64,
}

impl Burst {
    fn left_ms(self, now_ms: u64) -> u64 {
        let left = |span: u64, since: u64| span.saturating_sub(now_ms.saturating_sub(since));
        left(QUIET_MS, self.latest_ms).min(left(LONGEST_BURST_MS, self.began_ms))
    }
}

impl Mailbox {
    /// Waits for a batch for an idle agent. `None` once the time is up or the mailbox is closed.
    ///
    /// With a time-out of zero it takes what is there, which includes one look at the post office. Dropping the
    /// future loses nothing.
    pub async fn next(&self, timeout: Option<Duration>) -> Result<Option<Batch>> {
        self.next_while(timeout, || false).await
    }

    /// As [`Self::next`], for an agent that may be in the middle of a turn. `is_busy` is asked as the batch is built.
    pub async fn next_while(
        &self,
        timeout: Option<Duration>,
        is_busy: impl Fn() -> bool + Sync,
    ) -> Result<Option<Batch>> {
        let ticket = Ticket { mailbox: self.clone(), number: self.ticket() };
        let timeout_ms = timeout.map(|timeout| u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX));
        let ask = || ready(Ok(is_busy())).boxed();
        let contents = self.wait(self.call(), ticket.number, timeout_ms, &ask).await?;
        Ok(contents.map(|contents| Batch::new(contents, ticket)))
    }

    pub(super) async fn wait(
        &self,
        _call: Call,
        ticket: u32,
        timeout_ms: Option<u64>,
        ask_busy: AskBusy<'_>,
    ) -> Result<Option<Contents>> {
        if self.state().is_closed {
            return Ok(None);
        }
        self.look()?;
        let is_late = AtomicBool::new(false);
        let keep_time = async {
            match timeout_ms {
                None => pending().await,
                Some(0) => drop(within(self.host(), ONE_LOOK_MS, join(self.catch_up(), self.ack_if_due())).await),
                Some(ms) => self.host().sleep(ms).await,
            }
            is_late.store(true, Ordering::Relaxed);
            self.state().activity.ring();
        };
        let keep_in_touch = async {
            if timeout_ms != Some(0) {
                join(self.keep_pulling(), self.keep_acking()).await;
            }
        };
        // The requests are started first, so that the post office is read even if a batch is always ready at once.
        let requests = join(keep_time, keep_in_touch).then(|_| pending::<()>());
        match select(pin!(requests), pin!(self.watch(ticket, &is_late, ask_busy))).await {
            Either::Left(_) => Ok(None),
            Either::Right((contents, _)) => contents,
        }
    }

    async fn watch(&self, ticket: u32, is_late: &AtomicBool, ask_busy: AskBusy<'_>) -> Result<Option<Contents>> {
        // The arrivals that have been weighed, and what was first in line then.
        let mut weighed = None;
        let mut first = None;
        let began_ms = self.host().steady_ms();
        loop {
            self.take_in(Window::follow)?;
            let is_late = is_late.load(Ordering::Relaxed);
            let (hold_ms, bell) = {
                let state = &mut *self.state();
                if state.is_closed {
                    return Ok(None);
                }
                let now_ms = self.host().steady_ms();
                state.window.arrivals += u64::from(state.window.slots.end_waits(now_ms));
                if weighed != Some(state.window.arrivals) {
                    weighed = Some(state.window.arrivals);
                    first = state.window.slots.due.first();
                }
                let hold_ms = match first {
                    // It goes behind the mail that the post office has, too.
                    Some(Rank { goes_last: true, .. }) => (began_ms + ONE_LOOK_MS).saturating_sub(now_ms),
                    Some(Rank { tier: Tier::Critical | Tier::Urgent, .. }) => 0,
                    _ => state.burst.map_or(0, |burst| burst.left_ms(now_ms)),
                };
                (hold_ms.max(state.release_pause.left_ms(self.host())), state.activity.listen())
            };
            if (hold_ms == 0 || is_late) && first.take().is_some() {
                let Some(is_busy) = until(self.once(|state| state.is_closed), ask_busy()).await.transpose()? else {
                    return Ok(None);
                };
                self.look()?;
                self.state().burst = None;
                match until(self.once(|state| state.is_closed), self.hand_out(ticket, is_busy)).await.transpose()? {
                    Some(None) => {}
                    ending => return Ok(ending.flatten()),
                }
            }
            if is_late {
                return Ok(None);
            }
            let nap_ms = if first.is_some() { hold_ms.min(POLL_MS) } else { POLL_MS };
            until(bell, self.host().sleep(nap_ms)).await;
        }
    }

    /// Reads what is new in the inbox and in the files beside it.
    pub(super) fn look(&self) -> Result<()> {
        self.take_in(Window::refresh)?;
        let mut state = self.state();
        // Canceled entries need no commit, and an earlier process may have died just short of this.
        // If it fails here, the mail still flows, and the next commit says why.
        let _ = state.window.advance();
        state.activity.ring();
        Ok(())
    }

    /// Reads the files in this way, and tells whoever waits if that brought entries.
    pub(super) fn take_in(&self, read: fn(&mut Window) -> Result<()>) -> Result<()> {
        let mut state = self.state();
        let arrivals = state.window.arrivals;
        read(&mut state.window)?;
        if state.window.arrivals != arrivals {
            let latest_ms = self.host().steady_ms();
            let ongoing = state.burst.filter(|burst| latest_ms.saturating_sub(burst.latest_ms) <= LONGEST_BURST_MS);
            state.burst = Some(Burst { began_ms: ongoing.map_or(latest_ms, |burst| burst.began_ms), latest_ms });
            state.release_pause = Pause::default();
            state.activity.ring();
        }
        Ok(())
    }
}
