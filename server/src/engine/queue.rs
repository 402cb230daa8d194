//! Jobs that wait for a place in a group, which is filled fairly: by organisation, and within one by agent.

use foldhash::HashMap;
use sortroom_core::postoffice::wire::Recipients;

use super::Job;
use crate::call::{Call, Calls, Input};
use crate::scope::Caller;
use crate::store::Key;

/// About this many short calls. It keeps the first of a group from waiting long for the last.
const MAX_GROUP_WEIGHT: usize = 512;
const BYTES_PER_WEIGHT: usize = 8 << 10;
/// A guess, since the queue does not know the agents.
const BROADCAST_WEIGHT: usize = 64;
/// So that a group has few pieces of files.
const FILE_STEP_WEIGHT: usize = 128;

/// A job whose token has been accepted.
pub struct Task {
    pub job: Job,
    pub caller: Caller,
    /// A read that finds nothing is held until then.
    pub wait_until: i64,
    /// For a read that is waiting, the records' generation when it found nothing.
    pub parked_in: Option<u64>,
    /// When it first found no room for its reply.
    pub crowded_since: Option<i64>,
}

impl Task {
    fn weight(&self) -> usize {
        if matches!(self.job.calls, Calls::File(_)) {
            return FILE_STEP_WEIGHT;
        }
        let messages = |call: &Call| match &call.input {
            Input::MessagesSend(send) => match &send.to {
                Some(Recipients::Many(names)) => names.len(),
                Some(Recipients::One(name)) if name == "*" => BROADCAST_WEIGHT,
                _ => 1,
            },
            _ => 1,
        };
        let bytes = self.job.reservation.as_ref().map_or(0, |reservation| reservation.request_bytes());
        self.job.calls.all().iter().flatten().map(messages).sum::<usize>().max(bytes / BYTES_PER_WEIGHT).max(1)
    }
}

/// In the order of their coming, each with its weight.
#[derive(Default)]
pub struct Queue(Vec<(Task, usize)>);

impl Queue {
    pub fn extend(&mut self, tasks: impl IntoIterator<Item = Task>) {
        self.0.extend(tasks.into_iter().map(|task| {
            let weight = task.weight();
            (task, weight)
        }));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tasks stay in the order of their coming.
    pub fn take_group(&mut self) -> Vec<Task> {
        let mut order: Vec<usize> = (0..self.0.len()).collect();
        if self.0.iter().map(|(_, weight)| weight).sum::<usize>() > MAX_GROUP_WEIGHT {
            self.interleave(&mut order, |caller| caller.agent);
            self.interleave(&mut order, |caller| caller.org);
        }
        let (mut is_chosen, mut total) = (vec![false; order.len()], 0);
        for place in order {
            is_chosen[place] = total < MAX_GROUP_WEIGHT;
            total += self.0[place].1;
        }
        let mut is_chosen = is_chosen.into_iter();
        self.0.extract_if(.., |_| is_chosen.next() == Some(true)).map(|(task, _)| task).collect()
    }

    /// Puts each task behind all whose owners have less before them.
    fn interleave(&self, order: &mut Vec<usize>, owner: fn(&Caller) -> Key) {
        let mut shares = HashMap::<Key, usize>::default();
        let rank = |place: &usize| {
            let (task, weight) = &self.0[*place];
            let share = shares.entry(owner(&task.caller)).or_default();
            (std::mem::replace(share, *share + weight), *place)
        };
        let mut ranked: Vec<_> = order.iter().map(rank).collect();
        ranked.sort_by_key(|(before, _)| *before);
        *order = ranked.into_iter().map(|(_, place)| place).collect();
    }
}
