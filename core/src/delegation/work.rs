//! A worker from its start to its stop.

use std::mem::take;
use std::sync::{Arc, Mutex};

use futures_channel::oneshot;
use futures_util::future::{Shared, join};
use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;

use super::handle::Troubles;
use super::lease::{Held, LEASES_IN_A_CALL, keep};
use super::loops::{Jobs, OnError, PARTING_MS};
use super::slots::Slots;
use super::{RunHandle, Setback};
use crate::host::{BoxFuture, lock, until, within};
use crate::postoffice::wire::{Message, MessagesPage, MessagesRead};
use crate::postoffice::{Client, Error, Verb};

const DEFAULT_LEASE_MS: u64 = 30_000;
const DEFAULT_MAX_WAITING: usize = 100_000;
/// A shorter lease would lapse in an ordinary pause of the network or the disk.
const SHORTEST_LEASE_MS: u64 = 30;
/// Time for the post office to see that a stopped worker's read is gone, or it would hand that read the runs again.
const HANG_UP_MS: u64 = 100;

/// Does one run's work, giving the answer or the reason that there is none. Its future is dropped if the run is
/// over, another worker has it, or this one stops.
pub type Handler<'a> = &'a (dyn Fn(Message, RunHandle) -> BoxFuture<'static, Result<String, Setback>> + Send + Sync);

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", remote = "Self")]
pub struct WorkOptions {
    /// How many runs to work on at once. A handler that waits for a child does not count. Default 1.
    pub concurrency: Option<usize>,
    /// How long after this worker goes silent its runs are offered again. Default 30,000.
    pub lease_ms: Option<u64>,
    /// How many handlers may wait without a slot. Default 100,000.
    pub max_waiting: Option<usize>,
}

crate::object_only::object_only!(WorkOptions);

pub(super) struct Worker<'a> {
    pub client: &'a Client,
    pub handler: Handler<'a>,
    pub on_error: OnError<'a>,
    pub stopped: Shared<oneshot::Receiver<()>>,
    pub lease_ms: u64,
    pub slots: Arc<Slots>,
    pub troubles: Arc<Troubles>,
    pub held: Held,
    /// The leases that are to be given back.
    pub unwanted: Mutex<Vec<String>>,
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
    let (concurrency, lease_ms) = (options.concurrency.unwrap_or(1), options.lease_ms.unwrap_or(DEFAULT_LEASE_MS));
    if concurrency == 0 || lease_ms < SHORTEST_LEASE_MS {
        return Err(Error::rejected(format!(
            "A worker needs a concurrency of 1 or more, and a lease of {SHORTEST_LEASE_MS} ms or more."
        )));
    }
    let ((running, stopped), troubles) = (oneshot::channel(), Arc::<Troubles>::default());
    let worker = Worker {
        client,
        handler,
        on_error,
        stopped: stopped.shared(),
        lease_ms,
        slots: Slots::new(concurrency, options.max_waiting.unwrap_or(DEFAULT_MAX_WAITING), troubles.clone()),
        troubles,
        held: Held::default(),
        unwanted: Mutex::default(),
    };
    let mut jobs = Jobs::new();
    let chores = join(keep(client, &worker.held, lease_ms, on_error), worker.tell_troubles());
    let ending = until(stop, until(Box::pin(chores), Box::pin(worker.take_runs(&mut jobs)))).await;
    drop(running);
    join(jobs.collect::<()>(), Box::pin(worker.give_back_in_parting())).await;
    ending.flatten().unwrap_or(Ok(()))
}

impl Worker<'_> {
    async fn tell_troubles(&self) {
        loop {
            self.troubles.once(|untold| !untold.is_empty()).await;
            self.troubles.change(take).iter().for_each(|trouble| (self.on_error)(trouble));
        }
    }

    pub(super) async fn give_back(&self) -> Result<(), Error> {
        let leases = lock(&self.unwanted).clone();
        self.release(&leases).await?;
        lock(&self.unwanted).drain(..leases.len());
        Ok(())
    }

    pub(super) async fn release(&self, leases: &[String]) -> Result<(), Error> {
        for some in leases.chunks(LEASES_IN_A_CALL) {
            self.read(MessagesRead { release: Some(some.into()), ..MessagesRead::default() }).await?;
        }
        Ok(())
    }

    /// If this fails the leases lapse by themselves, which only takes longer.
    async fn give_back_in_parting(&self) {
        let is_empty_handed = lock(&self.held).is_empty() && lock(&self.unwanted).is_empty();
        if !is_empty_handed {
            self.client.host().sleep(HANG_UP_MS).await;
            within(&**self.client.host(), PARTING_MS, self.give_back()).await;
        }
    }

    pub(super) async fn read(&self, read: MessagesRead) -> Result<Vec<Message>, Error> {
        Ok(self.client.ask::<MessagesPage>(Verb::MessagesRead, &read).await?.messages)
    }
}
