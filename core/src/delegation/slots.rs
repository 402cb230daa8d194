//! Which of a worker's handlers have a slot, which wait without one, and whose turn it is to have one again.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_channel::oneshot;
use rustc_hash::{FxHashMap, FxHashSet};

use super::handle::{Troubles, tell};
use super::seat::Seat;
use super::watched::Watched;

/// The worker's loop waits on this.
pub(super) struct Slots {
    pub state: Watched<State>,
    troubles: Arc<Troubles>,
}

#[derive(Default)]
pub(super) struct State {
    concurrency: usize,
    max_waiting: usize,
    last_number: u64,
    pub handlers: FxHashMap<u64, Handler>,
    /// Those that have a slot. All other handlers are waiting.
    pub working: FxHashSet<u64>,
    /// The suspect that was last given a slot.
    alone: Option<u64>,
    /// Those that wait for a slot, and those that would give theirs up but for `max_waiting`. Either may be outdated.
    pub returning: VecDeque<u64>,
    pub leaving: VecDeque<u64>,
    has_told_of_limit: bool,
}

pub(super) struct Handler {
    run_id: String,
    pub is_suspect: bool,
    pub waits: usize,
    /// Dropped to let it go on.
    pub turn: Option<oneshot::Sender<()>>,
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

    pub fn give_slot(&mut self, number: u64) {
        if let Some(handler) = self.handlers.get_mut(&number) {
            handler.turn = None;
            self.alone = if handler.is_suspect { Some(number) } else { self.alone };
            self.working.insert(number);
        }
    }

    /// Moves all that can move.
    pub fn settle(&mut self) {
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

    /// Says that `max_waiting` is reached, and not again until half of those have gone on.
    pub fn tell_of_limit(&self) {
        let reached = self.state.change(|state| {
            let is_news = !state.has_told_of_limit && state.waiting() >= state.max_waiting;
            state.has_told_of_limit = is_news || state.has_told_of_limit && state.waiting() > state.max_waiting / 2;
            is_news.then_some(state.max_waiting)
        });
        if let Some(limit) = reached {
            let trouble = format!(
                "This worker has reached maxWaiting, with {limit} handlers waiting. Any more that wait keep their slots."
            );
            tell(&self.troubles, &trouble);
        }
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
