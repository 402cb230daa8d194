//! Taking, keeping and giving back the runs that an agent has been given.

use std::sync::Arc;

use foldhash::HashSet;
use sortroom_core::postoffice::wire::{MessagesRead, Tier};

use super::message::shown;
use super::read::Page;
use super::{Ruling, Verbs, add_field};
use crate::Scope;
use crate::store::{Id, Lease, Listing, Message, Query, Run, Topic};

impl Verbs<'_> {
    /// The page, and what to wait for if it is empty.
    pub(super) fn work_with_leases(&mut self, read: &MessagesRead, asked: Query) -> Ruling<(Page, Option<Topic>)> {
        self.caller.require(Scope::Write)?;
        let (me, now, lease_ms) = (self.caller.agent, self.records.now.wall, read.lease_ms.map(|ms| ms as i64));
        let released = self.holds(&read.release);
        if !released.is_empty() {
            self.records.ready()?;
        }
        // If the rule has to start again after this, these are no longer held.
        for (request, _) in released {
            self.records.change_run(request.id.key, |run| (run.attempts, run.lease) = (run.attempts - 1, None));
        }
        let is_taking = read.renew.is_none() && lease_ms.is_some();
        let mut candidates = self.holds(&read.renew);
        let working: HashSet<_> =
            read.working.iter().flatten().filter_map(|lease| Id::parse(lease, self.caller.org)).collect();
        if is_taking {
            let free = Query {
                listing: Listing::FreeRuns(now),
                recipient: Some(me),
                limit: asked.limit + working.len(),
                ..asked
            };
            let by_tier: Vec<_> = Tier::ALL.iter().map(|tier| Query { tier: Some(*tier), ..free }).collect();
            let free = self.keys(read, &by_tier).into_iter().filter_map(|key| self.records.message(key));
            let is_fresh = |(request, run): &(&Message, Arc<Run>)| {
                run.lease.is_none_or(|Lease { nonce, .. }| !working.contains(&Id { nonce, ..request.id }))
            };
            candidates.extend(
                free.filter_map(|request| Some((request, request.run.clone()?)))
                    .filter(is_fresh)
                    .map(|(request, run)| (request.clone(), run)),
            );
        }

        // A lease that is left out counts as lost, so a full page of renewals sheds bodies and never rows.
        let (mut page, mut granted) =
            (Page::new(if is_taking { asked.limit } else { usize::MAX }, self.page_bytes), Vec::new());
        for (request, run) in candidates {
            let body = self.records.body(request.body.filter(|_| read.bodies != Some(false) && page.has_room()));
            if self.records.ready().is_err() {
                continue;
            }
            let (nonce, length_ms, attempts) = match run.lease.filter(|_| !is_taking) {
                Some(lease) => (lease.nonce, lease_ms.unwrap_or(lease.length_ms), run.attempts),
                None => {
                    let is_excused = run.lease.is_some() && run.details.has_waited;
                    (self.records.new_nonce(), lease_ms.unwrap_or(0), run.attempts + i64::from(!is_excused))
                }
            };
            let mut row = shown(&request, body);
            add_field(&mut row, "lease", &format!("\"{}\"", Id { nonce, ..request.id }));
            add_field(&mut row, "attempts", &attempts.to_string());
            if run.details.retries > 0 {
                add_field(&mut row, "retried", &run.details.retried.to_string());
            }
            if !page.offer(&row, !is_taking) {
                break;
            }
            granted.push((request.id.key, attempts, Lease { nonce, length_ms, ends_at: Some(now + length_ms) }));
            if page.is_full() {
                break;
            }
        }
        self.records.ready()?;

        for (key, attempts, lease) in granted {
            self.records.change_run(key, |run| {
                (run.attempts, run.lease) = (attempts, Some(lease));
                // A handler that began under an earlier lease will not ask again for the children that it waits for.
                let has_waited = run.details.has_waited || working.contains(&Id { key, nonce: lease.nonce });
                run.details.has_waited = has_waited && !is_taking && run.details.awaited_children > 0;
            });
            self.records.mark_read(key);
        }
        Ok((page, is_taking.then_some(Topic::Work(me))))
    }

    /// The runs of those leases that are still the caller's, each once. One that has lapsed is, until another is granted.
    fn holds(&self, leases: &Option<Vec<String>>) -> Vec<(Message, Arc<Run>)> {
        let mut seen = HashSet::default();
        let hold = |lease: Id| {
            let request = self.records.message(lease.key).filter(|request| request.recipient == self.caller.agent)?;
            let run = request.run.clone().filter(|run| run.deadline_at > self.records.now.wall)?;
            (run.lease?.nonce == lease.nonce).then(|| (request.clone(), run))
        };
        let leases = leases.iter().flatten().filter_map(|lease| Id::parse(lease, self.caller.org));
        leases.filter(|lease| seen.insert(*lease)).filter_map(hold).collect()
    }
}
