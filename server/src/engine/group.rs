//! One transaction's worth of work.

use std::collections::{BTreeSet, VecDeque};

use sortroom_core::postoffice::BATCH_FULL;

use super::Job;
use super::waiting::Waiting;
use crate::call::{Call, Calls};
use crate::id::{Key, org_of};
use crate::ledger::{Caller, Ledger, Topic};
use crate::limits::MAX_ANSWER_BYTES;
use crate::refusal::{Refusal, Reply, Stop};
use crate::store::StoreResult;
use crate::verbs::{Turn, apply_deadlines, foresee};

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
    pub overdue_orgs: BTreeSet<Key>,
    /// Agents, and when each was last seen.
    pub sightings: Vec<(Key, i64)>,
}

impl Group {
    pub fn run(self, ledger: &mut Ledger, waiting: &mut Waiting, now: i64) {
        let callers = self.errands.iter().map(|errand| errand.caller.org);
        let seen = self.sightings.iter().map(|(agent, _)| org_of(*agent));
        let orgs: Vec<Key> = callers.chain(seen).chain(self.overdue_orgs.iter().copied()).collect();
        if orgs.is_empty() {
            return;
        }
        let mut pending = VecDeque::from(self.errands);
        let mut done = Vec::with_capacity(pending.len());
        let committed = ledger.transaction(orgs, now, |ledger| {
            for Errand { job, caller, .. } in &pending {
                job.calls.all().iter().flatten().for_each(|call| foresee(ledger, *caller, call));
            }
            self.overdue_orgs.iter().try_for_each(|org| apply_deadlines(ledger, *org))?;
            self.sightings.iter().try_for_each(|(agent, at)| ledger.record_seen(*agent, *at))?;
            loop {
                if pending.is_empty() {
                    pending.extend(waiting.take_woken(&ledger.take_changes()));
                }
                let Some(errand) = pending.front() else { return StoreResult::Ok(()) };
                let (reply, awaiting) =
                    carry_out(Turn { ledger, caller: errand.caller, presence: &waiting.presence }, &errand.job.calls)?;
                let errand = pending.pop_front().expect("it was just at the front");
                match awaiting.filter(|_| errand.wait_until > now) {
                    Some(topic) => waiting.park(errand, topic),
                    None => done.push((errand.job, reply)),
                }
            }
        });
        match committed {
            Ok(()) => done.into_iter().for_each(|(job, reply)| job.answer(reply)),
            Err(error) => {
                tracing::error!(%error, "a group of requests was not stored");
                let jobs = done.into_iter().map(|(job, _)| job).chain(pending.into_iter().map(|errand| errand.job));
                jobs.for_each(|job| job.answer(&error));
            }
        }
    }
}

/// The reply, and what a read that found nothing would wait for.
fn carry_out(mut turn: Turn, calls: &Calls) -> StoreResult<(Reply, Option<Topic>)> {
    let mut one = |call: &Result<Call, Refusal>| match call
        .as_ref()
        .map_err(|refusal| refusal.clone().into())
        .and_then(|call| turn.carry_out(call))
    {
        Ok(answer) => Ok((Reply { status: 200, body: answer.json }, answer.awaiting)),
        Err(Stop::Refused(refusal)) => Ok((refusal.into(), None)),
        Err(Stop::Failed(error)) => Err(error),
    };
    let calls = match calls {
        Calls::One(call) => return one(call),
        Calls::Batch(calls) => calls,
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
