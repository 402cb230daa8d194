//! One transaction: some upkeep or a group of tasks, and then the waiting reads that those have woken.

use std::sync::Arc;

use foldhash::HashMap;
use sortroom_core::postoffice::BATCH_FULL;

use super::queue::{Queue, Task};
use super::waiting::Waiting;
use crate::call::{Call, Calls, Input, page_rows};
use crate::limits::{MAX_ANSWER_BYTES, MAX_PAGE_BYTES};
use crate::load::Reservation;
use crate::metrics::{self, Answered, CallCounts, answered};
use crate::presence::Presence;
use crate::records::{Records, Unready};
use crate::refusal::{Refusal, Reply};
use crate::scope::Scope;
use crate::store::{Key, StoreError, StoreResult, Topic};
use crate::verbs::{Answer, Verbs};

/// How long a job may wait for other replies to be written, and how often it looks.
const MAX_CROWDED_MS: i64 = 1000;
const CROWDED_RETRY_MS: i64 = 5;
const MAX_REACH: usize = 2000;

/// A task, and the answers so far to the calls of its batch.
struct Progress {
    task: Task,
    calls_done: usize,
    answers: String,
}

/// A page for a standing read, which goes on once that has been sent.
struct Push {
    task: Task,
    page: String,
    reservation: Option<Arc<Reservation>>,
    /// What it is to wait on, if it is sure to find nothing more now.
    awaiting: Option<Topic>,
}

pub struct Group<'a> {
    waiting: &'a mut Waiting,
    queue: &'a mut Queue,
    counts: &'a mut CallCounts,
    /// The `error` that writes are known to be getting.
    failure: Option<&'static str>,
    unfinished: Vec<Progress>,
    reaches: HashMap<Key, usize>,
    done: Vec<(Task, Reply)>,
    pushes: Vec<Push>,
    answered: Vec<Answered>,
    awaited: Vec<Topic>,
    is_waking: bool,
}

impl<'a> Group<'a> {
    pub fn new(
        mut tasks: Vec<Task>,
        waiting: &'a mut Waiting,
        queue: &'a mut Queue,
        counts: &'a mut CallCounts,
        failure: Option<&'static str>,
    ) -> Self {
        // Figures for a whole organisation would have to be fetched anew after each write before them.
        tasks.sort_by_key(|task| {
            !matches!(
                task.job.calls,
                Calls::Metrics
                    | Calls::One(Ok(Call {
                        input: Input::AgentsList(_)
                            | Input::ThreadsList(_)
                            | Input::RunsList(_)
                            | Input::FailuresList(_)
                            | Input::MessagesCount(_),
                        ..
                    }))
            )
        });
        let mut reaches = HashMap::<Key, usize>::default();
        for task in &tasks {
            let rows = |call: &Call| if let Input::MessagesRead(read) = &call.input { page_rows(read) } else { 1 };
            *reaches.entry(task.caller.agent).or_default() +=
                task.job.calls.all().iter().flatten().map(rows).sum::<usize>();
        }
        let (done, answered) = (Vec::with_capacity(tasks.len()), Vec::with_capacity(tasks.len()));
        let unfinished =
            tasks.into_iter().map(|task| Progress { task, calls_done: 0, answers: String::new() }).collect();
        Self {
            waiting,
            queue,
            counts,
            failure,
            unfinished,
            reaches,
            done,
            pushes: Vec::new(),
            answered,
            awaited: Vec::new(),
            is_waking: false,
        }
    }

    pub fn presence(&self) -> &Presence {
        &self.waiting.presence
    }

    pub fn run(&mut self, records: &mut Records) -> StoreResult<()> {
        let mut unfinished = std::mem::take(&mut self.unfinished);
        let outcome = records.each(&mut unfinished, |records, progress| self.advance(records, progress, false));
        self.unfinished = unfinished;
        outcome?;
        self.is_waking = true;
        loop {
            let woken = self.waiting.take_woken(records.take_topics());
            if woken.is_empty() {
                return Ok(());
            }
            for task in woken {
                let was_empty = task.parked_in == Some(records.generation);
                // One that needs the store joins the next group, so that this one costs no further round trip.
                if let Some(Progress { task, .. }) =
                    self.advance(records, Progress { task, calls_done: 0, answers: String::new() }, was_empty)
                {
                    records.drop_lookups();
                    self.queue.extend([task]);
                }
            }
        }
    }

    /// Gives the task back if it was not ready.
    fn advance(&mut self, records: &mut Records, mut progress: Progress, was_empty: bool) -> Option<Progress> {
        let (Task { job, caller, .. }, now) = (&progress.task, records.now);
        if records.ready().is_ok() && progress.calls_done == 0 {
            if job.calls.wait_ms() > 0
                && job.reservation.as_ref().is_some_and(|reservation| reservation.is_peer_behind())
            {
                self.wait_for_peer(progress.task, now.steady);
                return None;
            }
            if job.reservation.as_ref().is_some_and(|reservation| !reservation.load.has_room_for_replies()) {
                self.put_off(progress.task, now.steady);
                return None;
            }
            if records.agent(caller.agent).is_some_and(|agent| agent.last_seen_at.is_none()) {
                records.record_seen(caller.agent, now.wall);
            }
        }
        let Ok((status, Answer { json, awaiting, sequel })) = self.carry_out(records, &mut progress, was_empty) else {
            return Some(progress);
        };
        let (mut task, reply) = (progress.task, Reply { status, body: json });
        let is_standing = task.job.credit().is_some();
        (task.parked_in, task.crowded_since) = (Some(records.generation), None);
        if let Some(topic) = awaiting.filter(|_| is_standing || task.wait_until > now.steady) {
            self.answered.pop();
            self.awaited.push(topic);
            self.waiting.park(task, topic);
        } else if let (Some((cursor, topic)), true, Calls::One(Ok(Call { input: Input::MessagesRead(read), .. }))) =
            (sequel, is_standing, &mut task.job.calls)
        {
            read.after = Some(cursor.to_string());
            let reservation = task.job.reservation.as_ref().map(|reservation| reservation.another());
            reservation.iter().for_each(|reservation| reservation.add_reply(reply.body.capacity()));
            // Woken reads come after all the group's sends.
            let awaiting = topic.filter(|topic| self.is_waking && matches!(topic, Topic::Inbox(_)));
            self.pushes.push(Push { task, page: reply.body, reservation, awaiting });
        } else {
            task.job.reservation.iter().for_each(|reservation| reservation.add_reply(reply.body.capacity()));
            self.done.push((task, reply));
        }
        None
    }

    /// The status and the answer.
    fn carry_out(
        &mut self,
        records: &mut Records,
        progress: &mut Progress,
        was_empty: bool,
    ) -> Result<(u16, Answer), Unready> {
        let Progress { task: Task { job, caller, .. }, calls_done, answers } = progress;
        let (presence, caller) = (&self.waiting.presence, *caller);
        let reach = self.reaches.get(&caller.agent).map_or(0, |reach| MAX_REACH.min(*reach));
        let page_bytes = job.credit().map_or(MAX_PAGE_BYTES, |credit| credit.max(0) as usize);
        let mut verbs = Verbs { records, presence, caller, reach, was_empty, page_bytes };
        let mut one = |call: &Result<Call, Refusal>| {
            let ruling = match call {
                Ok(call) => verbs.carry_out(call)?,
                Err(refusal) => verbs.records.ready().map(|()| Err(refusal.clone()))?,
            };
            let (status, answer) = ruling.map_or_else(|refusal| whole(refusal.into()), |answer| (200, answer));
            self.answered.push(answered(caller.org, call, status));
            Ok((status, answer))
        };
        let calls = match &job.calls {
            Calls::One(call) => return one(call),
            Calls::Batch(calls) => calls,
            Calls::File(call) => {
                return Ok(whole(verbs.carry_out_step(call)?.map_or_else(Reply::from, |()| Reply::ok(String::new()))));
            }
            Calls::Metrics | Calls::Health => {
                let text =
                    || self.counts.text(caller.org, self.failure) + &metrics::of_agents(records, presence, caller.org);
                let reply = caller.require(Scope::Observe).map_or_else(Reply::from, |()| Reply::ok(text()));
                return records.ready().map(|()| whole(reply));
            }
        };
        // The calls after one that is not ready are not either, but they say what they will need.
        for call in &calls[*calls_done..] {
            let too_late =
                || Refusal::new(429, BATCH_FULL, "The replies before it passed 16 MiB, so this call was not tried.");
            let reply = if answers.len() < MAX_ANSWER_BYTES / 2 { one(call) } else { Ok(whole(too_late().into())) };
            let Ok((status, Answer { json: body, .. })) = reply else { continue };
            let comma = if *calls_done == 0 { "" } else { "," };
            answers.extend([comma, r#"{"status":"#, &status.to_string(), r#","body":"#, &body, "}"]);
            *calls_done += 1;
        }
        records.ready().map(|()| (200, ["[", answers, "]"].concat().into()))
    }

    /// Its socket is closed if this lasts, so it need not be refused. It looks ever more seldom.
    fn wait_for_peer(&mut self, mut task: Task, now: i64) {
        let waited_ms = now - *task.crowded_since.get_or_insert(now);
        self.waiting.put_off(task, now + (waited_ms / 2).clamp(1, MAX_CROWDED_MS));
    }

    /// Room for its reply comes back as soon as this group's replies are written, unless their readers are slow.
    fn put_off(&mut self, mut task: Task, now: i64) {
        let since = *task.crowded_since.get_or_insert(now);
        match task.job.reservation.as_ref().filter(|_| now - since >= MAX_CROWDED_MS) {
            None => self.waiting.put_off(task, now + CROWDED_RETRY_MS),
            Some(reservation) => {
                let refusal =
                    reservation.load.refuse("the replies that are not yet taken have reached their limit of 64 MiB");
                self.refuse(task, refusal.into());
            }
        }
    }

    fn refuse(&mut self, Task { job, caller, .. }: Task, reply: Reply) {
        job.calls.all().iter().for_each(|call| self.counts.add(answered(caller.org, call, reply.status)));
        job.answer(reply);
    }

    /// The transaction has been committed.
    pub fn reply(self) {
        for Push { task, page, reservation, awaiting } in self.pushes {
            match (task.job.push(page, reservation), awaiting) {
                (Some(job), Some(topic)) => self.waiting.park(Task { job, ..task }, topic),
                (job, _) => self.queue.extend(job.map(|job| Task { job, ..task })),
            }
        }
        self.done.into_iter().for_each(|(task, reply)| task.job.answer(reply));
        self.answered.into_iter().for_each(|call| self.counts.add(call));
    }

    pub fn fail(mut self, error: &StoreError) {
        let refusal = Refusal::from(error);
        let (done, unfinished) = (std::mem::take(&mut self.done), std::mem::take(&mut self.unfinished));
        let pushes = std::mem::take(&mut self.pushes).into_iter().map(|push| push.task);
        for task in done
            .into_iter()
            .map(|(task, _)| task)
            .chain(pushes)
            .chain(unfinished.into_iter().map(|progress| progress.task))
        {
            // This is when an operator needs them most.
            if matches!(task.job.calls, Calls::Metrics) && task.caller.scopes.has(Scope::Observe) {
                task.job.answer(Reply::ok(self.counts.text(task.caller.org, Some(refusal.error))));
            } else {
                self.refuse(task, refusal.clone().into());
            }
        }
        // What they found may have been only for a change that is now undone.
        self.queue.extend(self.waiting.take_woken(self.awaited));
    }
}

fn whole(reply: Reply) -> (u16, Answer) {
    (reply.status, reply.body.into())
}
