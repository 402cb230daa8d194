//! The limit on connections, within which an idle one gives way to a new one.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sortroom_core::host::lock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::load::Load;
use crate::refusal::Refusal;

/// A connection that has been idle for less than this may have a request on its way, which closing it would break.
const GRACE: Duration = Duration::from_millis(250);
/// Connections that came, or were closed, just before a newcomer get this long to show as idle or gone.
const SETTLING: Duration = Duration::from_millis(50);
/// How long a newcomer goes on asking idle connections to give way.
const PATIENCE: Duration = Duration::from_secs(3);

pub type Place = OwnedSemaphorePermit;

/// Each connection holds one, and so does each read that waits on a socket.
pub struct Places {
    free: Arc<Semaphore>,
    limit: usize,
    load: Arc<Load>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// By a number that only grows, so the first has been idle for longest. Dropping its sender asks it to give way.
    connections: BTreeMap<u64, (Instant, oneshot::Sender<()>)>,
    last_number: u64,
}

impl Places {
    pub fn new(limit: usize, load: Arc<Load>) -> Arc<Self> {
        let free = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        Arc::new(Self { free, limit, load, idle: Mutex::default() })
    }

    /// Waits for a place to fall free by itself.
    pub async fn next_free(&self) -> Place {
        self.free.clone().acquire_owned().await.expect("it is never closed")
    }

    /// A free place, or else an idle connection's. None if all are in use.
    pub async fn take(&self) -> Option<Place> {
        match self.free.clone().try_acquire_owned() {
            Ok(place) => Some(place),
            // Boxed, so that the thousands of reads that wait on sockets do not carry its size.
            Err(_) => Box::pin(self.take_from_idle()).await,
        }
    }

    async fn take_from_idle(&self) -> Option<Place> {
        let give_up_at = Instant::now() + PATIENCE;
        let mut place = pin!(self.next_free());
        let mut retry_at = self.ask_to_give_way().unwrap_or_else(|| Instant::now() + SETTLING);
        // The one that is asked may get a request at that very moment, or be slow to take its last reply.
        while retry_at < give_up_at {
            match timeout_at(retry_at, &mut place).await {
                Ok(place) => return Some(place),
                Err(_) => retry_at = self.ask_to_give_way()?,
            }
        }
        None
    }

    /// Asks the one that has been idle for longest, unless it is too soon. Says when to try again, if any is idle.
    fn ask_to_give_way(&self) -> Option<Instant> {
        let (mut idle, now) = (lock(&self.idle), Instant::now());
        let longest = idle.connections.first_entry()?;
        let due_at = longest.get().0 + GRACE;
        if now < due_at {
            return Some(due_at);
        }
        longest.remove();
        Some(now + GRACE)
    }

    /// A connection counts as idle while it awaits this, and should close once that ends.
    pub async fn wanted(&self) {
        struct Listed<'a>(&'a Mutex<Idle>, u64);
        impl Drop for Listed<'_> {
            fn drop(&mut self) {
                lock(self.0).connections.remove(&self.1);
            }
        }
        let (ask, asked) = oneshot::channel();
        let _listed = {
            let mut idle = lock(&self.idle);
            let number = idle.last_number + 1;
            idle.last_number = number;
            idle.connections.insert(number, (Instant::now(), ask));
            Listed(&self.idle, number)
        };
        let _ = asked.await;
    }

    pub fn refuse(&self) -> Refusal {
        self.load.refuse(&format!("it has reached its limit of {} connections", self.limit))
    }
}
