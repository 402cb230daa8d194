//! The one task of a socket. It moves messages both ways, and keeps the one timer for time-outs and heartbeats.
//!
//! It has no timer while nobody waits, so that an idle socket keeps no process alive.

use std::future::poll_fn;
use std::mem::take;
use std::task::{Context, Poll};

use super::Socket;
use super::state::State;
use crate::host::{BoxFuture, Host, WebSocket};
use crate::postoffice::frames::Frame;

/// After this much silence a heartbeat is sent, and it or the greeting must be answered in `ANSWER_MS`.
const QUIET_MS: u64 = 8000;
const ANSWER_MS: u64 = 15_000;
/// How long a socket that would keep its process alive may take to open.
const LINGERING_OPEN_MS: u64 = 2000;
const BRIEF_LIFE_MS: u64 = 2000;

pub(super) enum Ending {
    NeverOpened,
    BrokeSoon,
    Served,
}

struct Pump<'a> {
    host: &'a dyn Host,
    socket: &'a Socket,
    wire: Box<dyn WebSocket>,
    linger_ms: Option<u64>,
    on_ready: &'a (dyn Fn() + Sync),
    has_yielded: bool,
    timer: Option<BoxFuture<'static, ()>>,
}

const IDLE: &str = "it was idle";

pub(super) async fn run(
    host: &dyn Host,
    socket: &Socket,
    wire: Box<dyn WebSocket>,
    linger_ms: Option<u64>,
    on_ready: &(dyn Fn() + Sync),
) -> Ending {
    let began_ms = host.steady_ms();
    let mut pump = Pump { host, socket, wire, linger_ms, on_ready, has_yielded: true, timer: None };
    let cause = poll_fn(|context| pump.poll(context).err().map_or(Poll::Pending, Poll::Ready)).await;
    socket.close(&cause);
    match socket.state().is_greeted {
        false => Ending::NeverOpened,
        true if cause != IDLE && host.steady_ms() - began_ms < BRIEF_LIFE_MS => Ending::BrokeSoon,
        true => Ending::Served,
    }
}

impl Pump<'_> {
    /// Does all that can be done now, or says why the socket has ended.
    fn poll(&mut self, context: &mut Context) -> Result<(), String> {
        let now_ms = self.host.steady_ms();
        while let Poll::Ready(message) = self.wire.poll_message(context) {
            let was_ready = self.socket.state().is_ready();
            let message = message?;
            self.socket.state().receive(&message, now_ms)?;
            if !was_ready {
                (self.on_ready)();
            }
        }

        let mut state = self.socket.state();
        // Whoever else can run now gets to add its frames to this message.
        if !state.outgoing.is_empty() && !take(&mut self.has_yielded) {
            self.has_yielded = true;
            context.waker().wake_by_ref();
            return Ok(());
        }
        let due_ms = self.keep_time(&mut state, now_ms)?;
        let outgoing = take(&mut state.outgoing);
        state.pump = Some(context.waker().clone());
        // A timer that is early is left to ring, so that a stream of calls sets none.
        let resets = due_ms.is_none_or(|due_ms| state.alarm_ms.is_none_or(|alarm_ms| due_ms < alarm_ms));
        if resets {
            state.alarm_ms = due_ms;
        }
        drop(state);

        outgoing.into_iter().for_each(|message| self.wire.send(message));
        if resets {
            self.timer = due_ms.map(|due_ms| self.host.sleep(due_ms.saturating_sub(now_ms).max(1)));
        }
        if self.timer.as_mut().is_some_and(|timer| timer.as_mut().poll(context).is_ready()) {
            self.timer = None;
            self.socket.state().alarm_ms = None;
            context.waker().wake_by_ref();
        }
        Ok(())
    }

    /// Acts on the time, and says when it is next to be looked at.
    fn keep_time(&self, state: &mut State, now_ms: u64) -> Result<Option<u64>, &'static str> {
        state.is_doubted |= state.expire(now_ms);
        let is_quiet = state.waiting > 0 && now_ms >= state.heard_ms + QUIET_MS;
        if state.asked_ms.is_none() && (is_quiet || state.is_doubted) {
            state.asked_ms = Some(now_ms);
            state.send(Frame::Heartbeat);
        }
        let silence_ends_ms = state.asked_ms.map_or(state.heard_ms + QUIET_MS, |asked_ms| asked_ms + ANSWER_MS);
        if state.asked_ms.is_some() && now_ms >= silence_ends_ms {
            return Err("the server has gone silent");
        }
        if state.waiting > 0 {
            return Ok(Some(silence_ends_ms.min(state.first_deadline_ms)));
        }
        let linger_ms = self.linger_ms.map(|ms| if state.is_greeted { ms } else { LINGERING_OPEN_MS });
        match linger_ms.map(|linger_ms| state.heard_ms + linger_ms) {
            Some(closes_ms) if now_ms >= closes_ms => Err(IDLE),
            closes_ms => Ok(closes_ms),
        }
    }
}
