//! One transaction's worth of work.

use std::collections::{BTreeSet, VecDeque};

use sortroom_core::postoffice::BATCH_FULL;

use super::tally::{Ending, Tally, ending};
use super::waiting::Waiting;
use super::{Hold, Job};
use crate::call::{Call, Calls};
use crate::id::{Key, org_of};
use crate::ledger::{Caller, Ledger, Topic};
use crate::limits::MAX_ANSWER_BYTES;
use crate::refusal::{Refusal, Reply, Stop};
use crate::store::StoreResult;
use crate::time::Now;
use crate::verbs::{Answer, Turn, apply_deadlines, foresee, lapse};

/// How long a job may wait for other replies to be written, and how often it looks.
const MAX_CROWDED_MS: i64 = 1000;
const CROWDED_RETRY_MS: i64 = 5;

/// A job whose token has been accepted.
pub struct Errand {
    pub job: Job,
    pub caller: Caller,
    /// A read that finds nothing is held until then.
    pub wait_until: i64,
}

#[derive(Default)]
pub struct Group {
    pub errands: Vec<Errand>,
    pub lapsed: Vec<Hold>,
    pub overdue_orgs: BTreeSet<Key>,
    /// Agents, and when each was last seen.
    pub sightings: Vec<(Key, i64)>,
}

impl Group {
    pub fn run(self, ledger: &mut Ledger, waiting: &mut Waiting, tally: &mut Tally, now: Now) -> bool {
        let (wall, now) = (now.wall, now.steady);
        let callers =
            self.errands.iter().map(|errand| errand.caller.org).chain(self.lapsed.iter().map(|hold| org_of(hold.run)));
        let seen = self.sightings.iter().map(|(agent, _)| org_of(*agent));
        let orgs: Vec<Key> = callers.chain(seen).chain(self.overdue_orgs.iter().copied()).collect();
        if orgs.is_empty() {
            return true;
        }
        let mut pending = VecDeque::from(self.errands);
        let mut done = Vec::with_capacity(pending.len());
        let mut endings = Vec::with_capacity(pending.len());
        let committed = ledger.transaction(orgs, wall, |ledger| {
            for Errand { job, caller, .. } in &pending {
                job.calls.all().iter().flatten().for_each(|call| foresee(ledger, *caller, call));
            }
            self.overdue_orgs.iter().try_for_each(|org| apply_deadlines(ledger, *org))?;
            self.lapsed.iter().try_for_each(|hold| lapse(ledger, *hold))?;
            self.sightings.iter().try_for_each(|(agent, at)| ledger.record_seen(*agent, *at))?;
            loop {
                if pending.is_empty() {
                    pending.extend(waiting.take_woken(&ledger.take_changes()));
                }
                let Some(errand) = pending.front() else { return StoreResult::Ok(()) };
                if errand.job.reservation.as_ref().is_some_and(|reservation| !reservation.load.has_room_for_replies()) {
                    put_off(pending.pop_front().expect("it was just at the front"), waiting, tally, now);
                    continue;
                }
                let (turn, ended_before) =
                    (Turn { ledger, caller: errand.caller, presence: &waiting.presence }, endings.len());
                let (reply, awaiting) = carry_out(turn, &errand.job.calls, tally, &mut endings)?;
                let errand = pending.pop_front().expect("it was just at the front");
                if let Some(topic) = awaiting.filter(|_| errand.wait_until > now) {
                    endings.truncate(ended_before);
                    waiting.park(errand, topic);
                } else {
                    errand.job.reservation.iter().for_each(|reservation| reservation.add_reply(reply.body.capacity()));
                    done.push((errand, reply));
                }
            }
        });
        match &committed {
            Ok(()) => {
                done.into_iter().for_each(|(errand, reply)| errand.job.answer(reply));
                endings.into_iter().for_each(|ending| tally.count(ending));
            }
            Err(error) => {
                tracing::error!(%error, "a group of requests was not stored");
                let reply = Reply::from(error);
                for Errand { job, caller, .. } in done.into_iter().map(|(errand, _)| errand).chain(pending) {
                    tally.count_all(caller.org, &job.calls, reply.status);
                    job.answer(reply.clone());
                }
            }
        }
        committed.is_ok()
    }
}

/// Room for its reply comes back as soon as this group's replies are written, unless their readers are slow.
fn put_off(mut errand: Errand, waiting: &mut Waiting, tally: &mut Tally, now: i64) {
    let since = *errand.job.crowded_since.get_or_insert(now);
    match errand.job.reservation.as_ref().filter(|_| (now - since).abs() >= MAX_CROWDED_MS) {
        None => waiting.put_off(errand, now + CROWDED_RETRY_MS),
        Some(reservation) => {
            let refusal =
                reservation.load.refuse("the replies that are not yet taken have reached their limit of 64 MiB");
            tally.count_all(errand.caller.org, &errand.job.calls, 429);
            errand.job.answer(refusal);
        }
    }
}

/// The reply, and what a read that found nothing would wait for.
fn carry_out(
    mut turn: Turn,
    calls: &Calls,
    tally: &Tally,
    endings: &mut Vec<Ending>,
) -> StoreResult<(Reply, Option<Topic>)> {
    let mut one = |call: &Result<Call, Refusal>| {
        let ruling = call.as_ref().map_err(|refusal| refusal.clone().into()).and_then(|call| turn.carry_out(call));
        replied(ruling).inspect(|(reply, _)| endings.push(ending(turn.caller.org, call, reply.status)))
    };
    let calls = match calls {
        Calls::One(call) => return one(call),
        Calls::Batch(calls) => calls,
        Calls::Metrics => return replied(turn.metrics(tally).map(Answer::from)),
    };
    let mut body = String::from("[");
    for (index, call) in calls.iter().enumerate() {
        let reply = match body.len() < MAX_ANSWER_BYTES / 2 {
            true => one(call)?.0,
            false => {
                Refusal::new(429, BATCH_FULL, "The replies before it passed 16 MiB, so this call was not tried.").into()
            }
        };
        body.extend([
            if index == 0 { "" } else { "," },
            r#"{"status":"#,
            &reply.status.to_string(),
            r#","body":"#,
            &reply.body,
            "}",
        ]);
    }
    Ok((Reply { status: 200, body: body + "]" }, None))
}

fn replied(ruling: Result<Answer, Stop>) -> StoreResult<(Reply, Option<Topic>)> {
    match ruling {
        Ok(answer) => Ok((Reply { status: 200, body: answer.json }, answer.awaiting)),
        Err(Stop::Refused(refusal)) => Ok((refusal.into(), None)),
        Err(Stop::Failed(error)) => Err(error),
    }
}
