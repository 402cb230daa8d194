//! How one handler gives up its slot to wait, and gets one again.

use std::sync::Arc;

use futures_channel::oneshot;

use super::slots::{Handler, Slots, State};
use crate::host::{Host, within};

/// How long a worker first keeps others back to make room for a suspect, which is a run that has to be worked on
/// alone. Those under way may be waiting for those others. It doubles each time, so that the suspect has its turn.
pub(super) const FIRST_PATIENCE_MS: u64 = 3000;
const LETTING_PASS_MS: u64 = 250;

/// One handler's place among the slots.
pub(super) struct Seat {
    pub slots: Arc<Slots>,
    pub number: u64,
}

impl Seat {
    /// `None` if the handler has left.
    fn change<T>(&self, change: impl FnOnce(&mut Handler) -> T, then: fn(&mut State, u64)) -> Option<T> {
        self.slots.state.change(|state| {
            let result = change(state.handlers.get_mut(&self.number)?);
            then(state, self.number);
            state.settle();
            Some(result)
        })
    }

    pub fn leave(&self) {
        self.change(
            |_| (),
            |state, number| {
                state.handlers.remove(&number);
                state.working.remove(&number);
            },
        );
    }

    pub fn begin_wait(&self) -> Wait<'_> {
        self.change(
            |handler| (handler.waits, handler.turn) = (handler.waits + 1, None),
            |state, number| state.leaving.extend(Some(number).filter(|it| state.handlers[it].waits == 1)),
        );
        self.slots.tell_of_limit();
        Wait { seat: self, has_ended: false }
    }
}

pub(super) struct Wait<'a> {
    seat: &'a Seat,
    has_ended: bool,
}

impl Wait<'_> {
    /// Returns once the handler may go on: it has a slot, or still waits for something else.
    pub async fn end(mut self, host: &dyn Host) {
        self.has_ended = true;
        let is_suspect = self.seat.change(|handler| (handler.waits -= 1, handler.is_suspect).1, |_, _| ());
        let mut patience_ms = FIRST_PATIENCE_MS;
        loop {
            let (sender, turn) = oneshot::channel();
            self.seat.change(
                |handler| handler.turn = Some(sender),
                |state, number| match state.handlers[&number].waits > 0 || state.working.contains(&number) {
                    true => state.handlers.get_mut(&number).into_iter().for_each(|handler| handler.turn = None),
                    false => state.returning.push_back(number),
                },
            );
            if is_suspect != Some(true) {
                let _ = turn.await;
                return;
            }
            if within(host, patience_ms, turn).await.is_some() {
                return;
            }
            self.seat.change(|handler| handler.turn = None, |_, _| ());
            host.sleep(LETTING_PASS_MS).await;
            patience_ms *= 2;
        }
    }
}

/// A handler that gives up a wait is already going on, so it counts as working whether or not there is room.
impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.seat.change(
            |handler| handler.waits -= usize::from(!self.has_ended),
            |state, number| {
                if state.handlers[&number].waits == 0 {
                    state.give_slot(number);
                }
            },
        );
    }
}
