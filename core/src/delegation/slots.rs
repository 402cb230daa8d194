//! Which of a worker's handlers have a slot, which wait without one, and whose turn it is to have one again.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_channel::oneshot;
use rustc_hash::{FxHashMap, FxHashSet};

use super::handle::{Troubles, tell};
use super::watched::Watched;
use crate::host::{Host, within};

/// How long a worker first keeps others back to make room for a suspect, which is a run that has to be worked on
/// alone. Those under way may be waiting for those others. It doubles each time, so that the suspect has its turn.
pub(super) const FIRST_PATIENCE_MS: u64 = 3000;
const LETTING_PASS_MS: u64 = 250;

/// The worker's loop waits on this.
pub(super) struct Slots {
    state: Watched<State>,
    troubles: Arc<Troubles>,
}

#[derive(Default)]
struct State {
    concurrency: usize,
    max_waiting: usize,
    last_number: u64,
    handlers: FxHashMap<u64, Handler>,
    /// Those that have a slot. All other handlers are waiting.
    working: FxHashSet<u64>,
    /// The suspect that was last given a slot.
    alone: Option<u64>,
    /// Those that wait for a slot, and those that would give theirs up but for `max_waiting`. Either may be outdated.
    returning: VecDeque<u64>,
    leaving: VecDeque<u64>,
    has_told_of_limit: bool,
}

struct Handler {
    run_id: String,
    is_suspect: bool,
    waits: usize,
    /// Dropped to let it go on.
    turn: Option<oneshot::Sender<()>>,
}

impl State {
    fn waiting(&self) -> usize {
        self.handlers.len() - self.working.len()
    }

    fn free(&self) -> usize {
        let is_alone = self.alone.is_some_and(|number| self.working.contains(&number));
        if is_alone { 0 } else { self.concurrency.saturating_sub(self.working.len()) }
    }

    /// Handlers that are under way come before new runs.
    fn free_for_new(&self) -> usize {
        if self.returning.is_empty() { self.free() } else { 0 }
    }

    fn fits(&self, is_suspect: bool) -> bool {
        if is_suspect { self.working.is_empty() } else { self.free() > 0 }
    }

    fn give_slot(&mut self, number: u64) {
        if let Some(handler) = self.handlers.get_mut(&number) {
            handler.turn = None;
            self.alone = if handler.is_suspect { Some(number) } else { self.alone };
            self.working.insert(number);
        }
    }

    /// Moves all that can move.
    fn settle(&mut self) {
        loop {
            let first = self.returning.front().map(|number| self.handlers.get(number).filter(|it| it.turn.is_some()));
            match first.map(|handler| handler.map(|handler| self.fits(handler.is_suspect))) {
                Some(None) => drop(self.returning.pop_front()),
                Some(Some(true)) => self.give_slot(self.returning[0]),
                // One that leaves may change places with one that returns, which makes no more of them wait.
                is_held_up if self.waiting() < self.max_waiting || is_held_up.is_some() => {
                    let Some(number) = self.leaving.pop_front() else { return };
                    if self.handlers.get(&number).is_some_and(|handler| handler.waits > 0) {
                        self.working.remove(&number);
                    }
                }
                _ => return,
            }
        }
    }
}

impl Slots {
    pub fn new(concurrency: usize, max_waiting: usize, troubles: Arc<Troubles>) -> Arc<Self> {
        Arc::new(Self { state: Watched::new(State { concurrency, max_waiting, ..State::default() }), troubles })
    }

    /// How many new runs there is room for, once there is any.
    pub async fn free(&self) -> usize {
        self.state.once(|state| state.free_for_new() > 0).await;
        self.state.look(State::free_for_new).max(1)
    }

    /// Ready once no handler has a slot.
    pub async fn idle(&self) {
        self.state.once(|state| state.working.is_empty()).await;
    }

    /// Up to `most` of the runs whose handlers have a slot.
    pub fn working(&self, most: usize) -> Vec<String> {
        self.state.look(|state| state.working.iter().take(most).map(|it| state.handlers[it].run_id.clone()).collect())
    }

    /// A slot for a new run, if there is one.
    pub fn seat(self: &Arc<Self>, run_id: &str, is_suspect: bool) -> Option<Seat> {
        self.state.change(|state| {
            (state.returning.is_empty() && state.fits(is_suspect)).then(|| {
                state.last_number += 1;
                let number = state.last_number;
                state.handlers.insert(number, Handler { run_id: run_id.into(), is_suspect, waits: 0, turn: None });
                state.give_slot(number);
                Seat { slots: self.clone(), number }
            })
        })
    }
}

/// One handler's place among the slots.
pub(super) struct Seat {
    slots: Arc<Slots>,
    number: u64,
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
        let reached = self.slots.state.change(|state| {
            let is_news = !state.has_told_of_limit && state.waiting() >= state.max_waiting;
            state.has_told_of_limit = is_news || state.has_told_of_limit && state.waiting() > state.max_waiting / 2;
            is_news.then_some(state.max_waiting)
        });
        if let Some(limit) = reached {
            let trouble = format!(
                "This worker has reached maxWaiting, with {limit} handlers waiting. Any more that wait keep their slots."
            );
            tell(&self.slots.troubles, &trouble);
        }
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
