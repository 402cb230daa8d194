//! A worker's loop: which runs it takes, and when.

use super::loops::{Jobs, alongside, persist};
use super::runs::read_run;
use super::seat::FIRST_PATIENCE_MS;
use super::work::Worker;
use crate::host::{lock, until, within};
use crate::postoffice::wire::{Message, MessagesRead, Run, RunStatus};
use crate::postoffice::{Error, MAX_PAGE_ROWS, MAX_WAIT_MS, wait_for};

/// A read may name 1,000 leases in `working`. Those of handlers with a slot come first, since their lapses count.
const MAX_WORKING: usize = 950;
/// Waiting handlers are named only while they are few, since each makes a read dearer. If the run of one that is not
/// named is handed out again, the handler goes on.
const MAX_OTHERS: usize = 50;
/// A run that has lapsed this often may be what kills its workers, so it is worked on alone.
const SUSPECT_LAPSES: u32 = 2;

/// How the last wait for room for a suspect ended.
#[derive(Clone, Copy, PartialEq)]
enum Room {
    NotNeeded,
    Made,
    NotMade,
}

fn is_suspect(request: &Message) -> bool {
    request.attempts.unwrap_or(0).saturating_sub(request.retried.unwrap_or(0)) > SUSPECT_LAPSES
}

impl Worker<'_> {
    /// Ends only with an error.
    pub(super) async fn take_runs<'j>(&'j self, jobs: &mut Jobs<'j>) -> Result<(), Error> {
        let (mut room, mut patience_ms) = (Room::NotNeeded, FIRST_PATIENCE_MS);
        loop {
            let free = alongside(jobs, self.slots.free()).await;
            let limit = match room {
                Room::NotNeeded => free,
                Room::Made => 1,
                Room::NotMade => MAX_PAGE_ROWS as usize,
            };
            let requests = alongside(jobs, self.take(limit, room == Room::NotNeeded)).await?;
            // Those under way may be waiting for newer runs, which may therefore pass a suspect in the end.
            let others_may_start = room == Room::NotMade || !requests.iter().any(is_suspect);
            let (is_lone, mut suspect) = (requests.len() == 1, None);
            for request in requests {
                let may_start = if is_suspect(&request) { is_lone } else { others_may_start };
                match may_start.then(|| self.slots.seat(&request.id, is_suspect(&request))).flatten() {
                    Some(seat) => jobs.push(self.start(request, seat)),
                    // Whatever waited here would spend an attempt if this worker died, so it waits at the post office.
                    // Runs of a tier are handed out oldest first, so newer ones cannot pass the suspect there.
                    None => {
                        lock(&self.unwanted).extend(request.lease.clone());
                        suspect = suspect.or(Some(request).filter(is_suspect));
                    }
                }
            }
            alongside(jobs, persist(self.client, self.on_error, || self.give_back())).await?;
            room = Room::NotNeeded;
            let Some(suspect) = suspect else { continue };
            let making_room = until(self.taken_elsewhere(&suspect), self.slots.idle());
            (room, patience_ms) = match alongside(jobs, within(&**self.client.host(), patience_ms, making_room)).await {
                None => (Room::NotMade, patience_ms * 2),
                Some(made) => (if made.is_some() { Room::Made } else { Room::NotNeeded }, FIRST_PATIENCE_MS),
            };
        }
    }

    /// Gives only runs that are not being worked on here.
    async fn take(&self, limit: usize, waits: bool) -> Result<Vec<Message>, Error> {
        let mut requests = persist(self.client, self.on_error, || {
            self.read(MessagesRead {
                lease_ms: Some(self.lease_ms),
                limit: Some(limit as u64),
                wait_ms: waits.then_some(MAX_WAIT_MS),
                working: Some(self.working()).filter(|working| !working.is_empty()),
                ..MessagesRead::default()
            })
        })
        .await?;
        let held = lock(&self.held);
        requests.retain(|request| !held.get(&request.id).is_some_and(|lease| lease.adopt(request)));
        Ok(requests)
    }

    fn working(&self) -> Vec<String> {
        let (with_slots, held) = (self.slots.working(MAX_WORKING), lock(&self.held));
        let are_few = held.len() <= with_slots.len() + MAX_OTHERS;
        let others = held.values().filter(|lease| are_few || lease.is_pinned());
        let others = others.filter(|lease| !with_slots.contains(&lease.run_id));
        with_slots
            .iter()
            .filter_map(|run| held.get(run))
            .chain(others)
            .take(MAX_WORKING + MAX_OTHERS)
            .map(|lease| lease.id())
            .collect()
    }

    /// Returns once a run that was given back needs no room here after all.
    async fn taken_elsewhere(&self, request: &Message) {
        // Only an ending wakes this read, so it does not wait: the pauses between reads set the pace.
        let is_gone = |run: &Run| run.status != RunStatus::Started || Some(run.attempts) >= request.attempts;
        let _ = wait_for(self.client, u64::MAX, |_| read_run(self.client, &request.id, 0), is_gone).await;
    }
}
