//! A socket as its callers see it: calls and standing reads, each withdrawn when it is dropped.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use super::state::{GREETING_ID, Pending, State};
use crate::host::lock;
use crate::postoffice::frames::Frame;

/// With this much out, further writes wait their turn in batches, and their time-outs do not run meanwhile.
const FULL_LOAD: usize = 4 << 20;
/// So about a thousand small calls are a full load.
const CALL_WEIGHT: usize = 4 << 10;
/// A program that has slept or been busy for this long may not yet know that the server has closed its socket. So the
/// socket must answer a heartbeat before it is used again.
const STALE_MS: u64 = 20_000;

#[derive(Clone)]
pub struct Socket(Arc<Mutex<State>>);

/// All but a page end an exchange.
pub enum Heard {
    Page(String),
    Reply(u16, String),
    TimedOut,
    Closed(String),
}

impl Socket {
    pub(super) fn greeting(token: &str, now_ms: u64) -> Self {
        let mut state = State::default();
        (state.heard_ms, state.asked_ms) = (now_ms, Some(now_ms));
        let slot = state.slot(token).unwrap_or_default();
        state.send(Frame::Call { id: GREETING_ID, slot, json: "[]" });
        Self(Arc::new(Mutex::new(state)))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    pub(super) fn is_ready(&self, now_ms: u64) -> bool {
        let mut state = self.state();
        if now_ms > state.heard_ms + STALE_MS {
            state.is_doubted = true;
            state.wake_pump();
        }
        state.is_ready()
    }

    pub(super) fn wake_pump(&self) {
        self.state().wake_pump();
    }

    pub(super) fn close(&self, cause: &str) {
        self.state().close(cause);
    }

    pub fn has_room(&self) -> bool {
        self.state().load < FULL_LOAD
    }

    /// `None` if the call cannot go on this socket after all. One that `waits` adds nothing to the load.
    pub fn call(self, token: &str, json: &str, waits: bool, deadline_ms: u64) -> Option<Exchange> {
        let weight = if waits { 0 } else { json.len().max(CALL_WEIGHT) };
        self.begin(token, weight, deadline_ms, &|id, slot| Frame::Call { id, slot, json })
    }

    pub fn stand(self, token: &str, json: &str, window: u32) -> Option<Exchange> {
        self.begin(token, 0, u64::MAX, &|id, slot| Frame::Stand { id, slot, window, json })
    }

    fn begin<'a>(
        self,
        token: &str,
        weight: usize,
        deadline_ms: u64,
        frame: &dyn Fn(u32, u32) -> Frame<'a>,
    ) -> Option<Exchange> {
        let mut state = Some(self.state()).filter(|state| !state.is_closed)?;
        let slot = state.slot(token)?;
        let id = state.add(Pending { slot, weight, deadline_ms, ..Pending::default() });
        state.send(frame(id, slot));
        drop(state);
        Some(Exchange { socket: self, id })
    }
}

pub struct Exchange {
    socket: Socket,
    id: u32,
}

impl Exchange {
    pub fn hear(&self) -> impl Future<Output = Heard> {
        poll_fn(|context| self.poll(context))
    }

    fn poll(&self, context: &mut Context) -> Poll<Heard> {
        let state = &mut *self.socket.state();
        let Some(pending) = state.pending.get_mut(&self.id) else { return Poll::Ready(Heard::TimedOut) };
        if let Some(page) = pending.pages.pop_front() {
            return Poll::Ready(Heard::Page(page));
        }
        if let Some(end) = &mut pending.end {
            return Poll::Ready(std::mem::replace(end, Heard::TimedOut));
        }
        if pending.waker.replace(context.waker().clone()).is_none() {
            state.waiting += 1;
            if state.waiting == 1 {
                state.wake_pump();
            }
        }
        Poll::Pending
    }

    pub fn add_credit(&self, bytes: u32) {
        self.socket.state().send(Frame::Credit { id: self.id, bytes });
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let mut state = self.socket.state();
        let Some(pending) = state.pending.remove(&self.id) else { return };
        state.load -= pending.weight;
        state.waiting -= usize::from(pending.waker.is_some());
        if pending.end.is_none() {
            state.send(Frame::Withdraw { id: self.id });
        }
    }
}
