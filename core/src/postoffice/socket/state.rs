//! What is under way on one socket: the frames to send, the tokens' slots, and who waits for what.

use std::collections::VecDeque;
use std::mem::take;
use std::task::Waker;

use rustc_hash::FxHashMap;

use super::Heard;
use crate::postoffice::frames::{self, Frame};

const MAX_SLOTS: usize = 20_000;
/// A message this long takes no more frames. With the largest call added it is still within the server's limit.
const FULL_MESSAGE_BYTES: usize = 1 << 20;
pub(super) const GREETING_ID: u32 = 0;

#[derive(Default)]
pub(super) struct State {
    pub is_greeted: bool,
    pub is_closed: bool,
    /// A call has timed out or the socket has gone stale, and nothing has been heard since.
    pub is_doubted: bool,
    pub heard_ms: u64,
    /// When the greeting or a heartbeat went out, if nothing has been heard since.
    pub asked_ms: Option<u64>,
    pub outgoing: Vec<String>,
    pub pump: Option<Waker>,
    /// When the pump is next going to look at the time. `None` while it has no timer.
    pub alarm_ms: Option<u64>,
    /// No call's deadline is earlier than this.
    pub first_deadline_ms: u64,
    pub pending: FxHashMap<u32, Pending>,
    /// How many of `pending` have a waker. At 0 the socket is idle.
    pub waiting: usize,
    /// The sum of the weights of `pending`.
    pub load: usize,
    last_id: u32,
    slots: FxHashMap<String, u32>,
    free_slots: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Pending {
    pub slot: u32,
    pub weight: usize,
    pub deadline_ms: u64,
    pub pages: VecDeque<String>,
    pub end: Option<Heard>,
    pub waker: Option<Waker>,
}

impl State {
    pub fn send(&mut self, frame: Frame) {
        match self.outgoing.last_mut().filter(|message| message.len() < FULL_MESSAGE_BYTES) {
            Some(message) => frame.add_to(message),
            None => {
                let mut message = String::with_capacity(1024);
                frame.add_to(&mut message);
                self.outgoing.push(message);
            }
        }
        self.wake_pump();
    }

    pub fn is_ready(&self) -> bool {
        self.is_greeted && !self.is_closed && !self.is_doubted
    }

    pub fn wake_pump(&mut self) {
        self.pump.take().into_iter().for_each(Waker::wake);
    }

    /// The token's slot, bound now if need be. `None` if every slot is in use.
    pub fn slot(&mut self, token: &str) -> Option<u32> {
        if let Some(slot) = self.slots.get(token) {
            return Some(*slot);
        }
        if self.slots.len() == MAX_SLOTS {
            let mut is_used = vec![false; MAX_SLOTS];
            self.pending.values().for_each(|pending| is_used[pending.slot as usize] = true);
            self.slots.retain(|_, slot| is_used[*slot as usize]);
            self.free_slots = (0..MAX_SLOTS as u32).filter(|slot| !is_used[*slot as usize]).collect();
        }
        let slot = self.free_slots.pop().or((self.slots.len() < MAX_SLOTS).then_some(self.slots.len() as u32))?;
        self.slots.insert(token.to_owned(), slot);
        self.send(Frame::Token { slot, token });
        Some(slot)
    }

    pub fn add(&mut self, pending: Pending) -> u32 {
        // A standing read can outlast four billion calls.
        while {
            self.last_id = self.last_id.wrapping_add(1);
            self.last_id == GREETING_ID || self.pending.contains_key(&self.last_id)
        } {}
        self.load += pending.weight;
        self.first_deadline_ms = self.first_deadline_ms.min(pending.deadline_ms);
        self.pending.insert(self.last_id, pending);
        self.last_id
    }

    /// Hands out the frames of a message from the server, or says why the socket cannot go on.
    pub fn receive(&mut self, message: &str, now_ms: u64) -> Result<(), &'static str> {
        (self.heard_ms, self.asked_ms, self.is_doubted) = (now_ms, None, false);
        for frame in frames::parse(message) {
            match frame {
                Some(Frame::Reply { id: GREETING_ID, status: 200, .. }) => self.is_greeted = true,
                _ if !self.is_greeted => return Err("the socket was refused"),
                Some(Frame::Reply { id, status, json }) => self.tell(id, Heard::Reply(status, json.to_owned())),
                Some(Frame::Page { id, json }) => self.tell(id, Heard::Page(json.to_owned())),
                Some(Frame::Heartbeat) => {}
                _ => return Err("the socket carried something that is not a frame"),
            }
        }
        Ok(())
    }

    /// What comes for an exchange that has ended or was withdrawn is dropped.
    fn tell(&mut self, id: u32, heard: Heard) {
        let Some(pending) = self.pending.get_mut(&id).filter(|pending| pending.end.is_none()) else { return };
        match heard {
            Heard::Page(page) => pending.pages.push_back(page),
            end => pending.end = Some(end),
        }
        if let Some(waker) = pending.waker.take() {
            self.waiting -= 1;
            waker.wake();
        }
    }

    /// Ends the calls whose time is up, and says whether there were any.
    pub fn expire(&mut self, now_ms: u64) -> bool {
        if now_ms < self.first_deadline_ms {
            return false;
        }
        let mut late = Vec::new();
        self.first_deadline_ms = u64::MAX;
        for (id, pending) in self.pending.iter().filter(|(_, pending)| pending.end.is_none()) {
            match pending.deadline_ms <= now_ms {
                true => late.push(*id),
                false => self.first_deadline_ms = self.first_deadline_ms.min(pending.deadline_ms),
            }
        }
        for &id in &late {
            self.tell(id, Heard::TimedOut);
            self.send(Frame::Withdraw { id });
        }
        !late.is_empty()
    }

    pub fn close(&mut self, cause: &str) {
        self.is_closed = true;
        drop(take(&mut self.outgoing));
        for id in self.pending.keys().copied().collect::<Vec<_>>() {
            self.tell(id, Heard::Closed(cause.to_owned()));
        }
    }
}
