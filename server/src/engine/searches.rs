//! Searches and their index, which get one step between one group and the next.

use std::collections::VecDeque;

use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::MessagesSearch;

use super::Engine;
use super::queue::Task;
use crate::call::{Call, Calls, Input};
use crate::refusal::{Refusal, Reply};
use crate::search::Index;
use crate::store::{Key, StoreResult};
use crate::time::Now;
use crate::verbs::Search;

/// So many take turns. The others have not begun, and so hold little memory.
const AT_ONCE: usize = 8;
/// Once there has been no call for this long, the index takes step after step.
const QUIET_MS: i64 = 50;
/// Until then it takes one this often, which costs a busy server about a hundredth of its time.
const BUSY_PAUSE_MS: i64 = 500;

#[derive(Default)]
pub(super) struct Searches {
    queue: VecDeque<(Task, Option<Search>)>,
    index: Index,
    /// The organisations whose index was found to be behind, each with its last key at the time.
    behind: VecDeque<(Key, Key)>,
    last_call_at: i64,
    next_look_at: i64,
}

fn search_in(calls: &Calls) -> Option<(&Call, &MessagesSearch)> {
    match calls {
        Calls::One(Ok(call @ Call { input: Input::MessagesSearch(search), .. })) => Some((call, search)),
        _ => None,
    }
}

impl Searches {
    /// Takes the searches out of a group.
    pub fn take_from(&mut self, tasks: &mut Vec<Task>, now: Now) {
        if !tasks.is_empty() {
            self.last_call_at = now.steady;
        }
        self.queue.extend(tasks.extract_if(.., |task| search_in(&task.job.calls).is_some()).map(|task| (task, None)));
    }

    pub fn next_due(&self, now: Now) -> Option<i64> {
        match self.queue.is_empty() {
            true => self.behind.front().map(|_| self.last_call_at + QUIET_MS),
            false => Some(now.steady),
        }
    }
}

impl Engine {
    pub(super) fn take_search_step(&mut self, now: Now) {
        let searches = &mut self.searches;
        let is_look = now.steady >= searches.next_look_at;
        if is_look {
            searches.next_look_at = now.steady + BUSY_PAUSE_MS;
            if searches.behind.is_empty() && self.is_in_touch {
                searches
                    .behind
                    .extend(self.records.last_keys().filter(|(org, last)| searches.index.is_behind(*org, *last)));
            }
        }
        if let Some((task, search)) = searches.queue.pop_front() {
            self.carry_search_on(task, search, now);
        } else if (is_look || now.steady >= searches.last_call_at + QUIET_MS)
            && let Some((org, target)) = searches.behind.pop_front()
        {
            let mut is_there = false;
            let index = &mut searches.index;
            match self
                .records
                .transaction([org], now, |records| index.advance(records, org, target).map(|is| is_there = is))
            {
                Ok(_) => searches.behind.extend((!is_there).then_some((org, target))),
                Err(error) => {
                    searches.behind.clear();
                    self.note_failure(&error, now);
                }
            }
        }
    }

    fn carry_search_on(&mut self, task: Task, mut search: Option<Search>, now: Now) {
        if task.job.is_abandoned() {
            return;
        }
        let reply = match self.search_further(&task, &mut search, now) {
            Ok(Some(reply)) => reply,
            Ok(None) => return self.searches.queue.insert(self.searches.queue.len().min(AT_ONCE - 1), (task, search)),
            Err(error) => {
                self.note_failure(&error, now);
                Refusal::from(&error).into()
            }
        };
        self.counts.add((task.caller.org, Verb::MessagesSearch.name(), reply.status));
        task.job.reservation.iter().for_each(|reservation| reservation.add_reply(reply.body.capacity()));
        task.job.answer(reply);
    }

    /// The reply, if this step was the last.
    fn search_further(&mut self, task: &Task, search: &mut Option<Search>, now: Now) -> StoreResult<Option<Reply>> {
        let (Some(caller), Some((call, input))) =
            (self.callers.get(task.job.token, now.wall), search_in(&task.job.calls))
        else {
            return Ok(Some(Refusal::unauthorized().into()));
        };
        if let Some(reservation) =
            task.job.reservation.as_ref().filter(|reservation| !reservation.load.has_room_for_replies())
        {
            return Ok(Some(
                reservation.load.refuse("the replies that are not yet taken have reached their limit").into(),
            ));
        }
        let (presence, index, mut reply) = (&self.waiting.presence, &mut self.searches.index, None);
        self.records.transaction([caller.org], now, |records| {
            let search = match search {
                Some(search) => search,
                None => match Search::begin(records, presence, caller, call, input)? {
                    Ok(begun) => search.insert(begun),
                    Err(refusal) => {
                        reply = Some(refusal.into());
                        return Ok(());
                    }
                },
            };
            search.step(records, presence, caller, index)?;
            reply = search.is_done().then(|| search.reply(records, call));
            Ok(())
        })?;
        Ok(reply)
    }
}
