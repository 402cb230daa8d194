//! A worker's loop: which runs it takes, and when.

use std::sync::{Arc, Mutex};

use futures_channel::oneshot;
use futures_util::future::{Shared, join};
use futures_util::{FutureExt, StreamExt};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::lease::Lease;
use super::loops::{Jobs, OnError, PARTING_MS, alongside, persist};
use super::runs::read_run;
use crate::host::{BoxFuture, lock, until, within};
use crate::postoffice::wire::{Message, MessagesPage, MessagesRead, Run, RunStatus};
use crate::postoffice::{Client, Error, MAX_WAIT_MS, Verb, wait_for};

const DEFAULT_LEASE_MS: u64 = 30_000;
/// A shorter lease would lapse in an ordinary pause of the network or the disk.
const SHORTEST_LEASE_MS: u64 = 30;
/// The most leases that a read may name in `working`.
const MAX_WORKING: usize = 1000;
/// Time for the post office to see that a stopped worker's read is gone, or it would hand that read the runs again.
const HANG_UP_MS: u64 = 100;
/// A run that has lapsed twice may be what kills its workers, so from this attempt on it is worked on alone.
const ALONE_FROM_ATTEMPT: u32 = 3;
/// How long a worker first waits for room. It doubles each time, so that the suspect has its turn in the end.
const FIRST_PATIENCE_MS: u64 = 3000;

/// Does one run's work, giving the answer or the reason that there is none. Its future is dropped if the run is
/// over, another worker has it, or this one stops.
pub type Handler<'a> = &'a (dyn Fn(Message) -> BoxFuture<'static, Result<String, String>> + Send + Sync);

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", remote = "Self")]
pub struct WorkOptions {
    /// How many runs to work on at once. Default 1.
    pub concurrency: Option<usize>,
    /// How long after this worker goes silent its runs are offered again. Default 30,000.
    pub lease_ms: Option<u64>,
}

crate::object_only::object_only!(WorkOptions);

pub(super) struct Worker<'a> {
    pub client: &'a Client,
    pub handler: Handler<'a>,
    pub on_error: OnError<'a>,
    pub stopped: Shared<oneshot::Receiver<()>>,
    lease_ms: u64,
    /// The runs that are being worked on, by id.
    working: Mutex<FxHashMap<String, Arc<Lease<'a>>>>,
}

/// Works until `stop` is ready, and then gives back what it holds. It outlasts a post office that is down, and fails
/// only on an error that trying again cannot mend, such as a revoked token.
pub async fn work(
    client: &Client,
    handler: Handler<'_>,
    options: WorkOptions,
    on_error: OnError<'_>,
    stop: impl Future,
) -> Result<(), Error> {
    let (slots, lease_ms) = (options.concurrency.unwrap_or(1), options.lease_ms.unwrap_or(DEFAULT_LEASE_MS));
    if slots == 0 || lease_ms < SHORTEST_LEASE_MS {
        return Err(Error::rejected(format!(
            "A worker needs a concurrency of 1 or more, and a lease of {SHORTEST_LEASE_MS} ms or more."
        )));
    }
    let (running, stopped) = oneshot::channel();
    let worker = Worker { client, handler, on_error, lease_ms, stopped: stopped.shared(), working: Mutex::default() };
    let (mut jobs, mut unstarted) = (Jobs::new(), Vec::new());
    let ending = until(stop, worker.take_runs(slots, &mut jobs, &mut unstarted)).await;
    drop(running);
    join(jobs.collect::<()>(), worker.release_in_parting(&unstarted)).await;
    ending.unwrap_or(Ok(()))
}

/// How the last wait for room for a suspect ended.
#[derive(PartialEq)]
enum Room {
    NotNeeded,
    Made,
    NotMade,
}

fn is_suspect(request: &Message) -> bool {
    request.attempts >= Some(ALONE_FROM_ATTEMPT)
}

impl<'a> Worker<'a> {
    /// Ends only with an error. `unstarted` has the leases that are on their way back.
    async fn take_runs<'j>(
        &'j self,
        slots: usize,
        jobs: &mut Jobs<'j>,
        unstarted: &mut Vec<String>,
    ) -> Result<(), Error> {
        let (mut room, mut patience_ms) = (Room::NotNeeded, FIRST_PATIENCE_MS);
        loop {
            while jobs.len() >= slots {
                jobs.next().await;
            }
            alongside(jobs, async {}).await;
            let free = slots - jobs.len();
            let limit = match room {
                Room::NotNeeded => free,
                Room::Made => 1,
                Room::NotMade => free + slots,
            };
            let mut requests = alongside(jobs, self.take(limit, room == Room::NotNeeded)).await?;
            // Those under way may be waiting for newer runs, such as their own sub-runs.
            if std::mem::replace(&mut room, Room::NotNeeded) == Room::NotMade {
                let passing = requests.extract_if(.., |request| !is_suspect(request)).take(free);
                jobs.extend(passing.map(|request| self.start(request)));
            }
            match requests
                .iter()
                .find(|request| is_suspect(request))
                .or(requests.first().filter(|_| jobs.len() + requests.len() > slots))
            {
                None => jobs.extend(requests.into_iter().map(|request| self.start(request))),
                Some(suspect) if jobs.is_empty() && requests.len() == 1 => {
                    jobs.push(self.start(suspect.clone()));
                    jobs.next().await;
                }
                // Whatever waited here would spend an attempt if this worker died, so it waits at the post office.
                // Runs are handed out oldest first, so newer ones cannot pass the suspect there.
                Some(suspect) => {
                    unstarted.extend(requests.iter().filter_map(|request| request.lease.clone()));
                    alongside(jobs, persist(self.client, self.on_error, || self.release(unstarted))).await?;
                    unstarted.clear();
                    let making_room = until(self.taken_elsewhere(suspect), jobs.by_ref().collect::<()>());
                    (room, patience_ms) = match within(&**self.client.host(), patience_ms, making_room).await {
                        None => (Room::NotMade, patience_ms * 2),
                        Some(_) => (if jobs.is_empty() { Room::Made } else { Room::NotNeeded }, FIRST_PATIENCE_MS),
                    };
                }
            }
        }
    }

    /// Gives only runs that are not being worked on here.
    async fn take(&self, limit: usize, waits: bool) -> Result<Vec<Message>, Error> {
        let mut requests = persist(self.client, self.on_error, || {
            let working: Vec<_> = lock(&self.working).values().take(MAX_WORKING).map(|lease| lease.id()).collect();
            self.read(MessagesRead {
                lease_ms: Some(self.lease_ms),
                limit: Some(limit as u64),
                wait_ms: waits.then_some(MAX_WAIT_MS),
                working: Some(working).filter(|working| !working.is_empty()),
                ..MessagesRead::default()
            })
        })
        .await?;
        let working = lock(&self.working);
        requests.retain(|request| working.get(&request.id).map(|lease| lease.adopt(request)).is_none());
        Ok(requests)
    }

    fn start(&self, request: Message) -> BoxFuture<'_, ()> {
        let run_id = request.id.clone();
        let lease = Arc::new(Lease::new(self.client, self.on_error, self.lease_ms, &request));
        lock(&self.working).insert(run_id.clone(), lease.clone());
        Box::pin(async move {
            self.see_through(request, &lease).await;
            lock(&self.working).remove(&run_id);
        })
    }

    /// Returns once a run that was given back needs no room here after all.
    async fn taken_elsewhere(&self, request: &Message) {
        // Only an ending wakes this read, so it does not wait: the pauses between reads set the pace.
        let is_gone = |run: &Run| run.status != RunStatus::Started || Some(run.attempts) >= request.attempts;
        let _ = wait_for(self.client, u64::MAX, |_| read_run(self.client, &request.id, 0), is_gone).await;
    }

    async fn release(&self, leases: &[String]) -> Result<(), Error> {
        self.read(MessagesRead { release: Some(leases.into()), ..MessagesRead::default() }).await.map(drop)
    }

    /// If this fails the leases lapse by themselves, which only takes longer.
    pub(super) async fn release_in_parting(&self, leases: &[String]) {
        if !leases.is_empty() {
            self.client.host().sleep(HANG_UP_MS).await;
            within(&**self.client.host(), PARTING_MS, self.release(leases)).await;
        }
    }

    async fn read(&self, read: MessagesRead) -> Result<Vec<Message>, Error> {
        Ok(self.client.ask::<MessagesPage>(Verb::MessagesRead, &read).await?.messages)
    }
}
