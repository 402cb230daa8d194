//! Runs the engine on a thread of its own, and hands it the jobs that have arrived since its last group.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::call::Request;
use crate::engine::{Engine, Job};
use crate::load::{Load, Reservation};
use crate::refusal::{Refusal, Reply};
use crate::store::StoreResult;
use crate::time::{Now, now_ms};
use crate::transfers::Room;

enum Signal {
    Jobs(Vec<Job>),
    Wake,
    Drain,
    Stop,
}

/// Takes requests for the engine, from HTTP or from within the process.
#[derive(Clone)]
pub struct Scheduler {
    signals: Sender<Signal>,
    pub(crate) load: Arc<Load>,
    pub(crate) room: Room,
}

impl Scheduler {
    /// The thread ends at [`Scheduler::stop`], or if the engine has panicked.
    pub(crate) fn start(mut engine: Engine) -> StoreResult<(Self, JoinHandle<()>)> {
        let (signals, inbound) = channel();
        let news = signals.clone();
        engine.start_serving(Box::new(move || drop(news.send(Signal::Wake))))?;
        let thread = std::thread::Builder::new().name("sortroom-engine".into()).spawn(move || run(engine, &inbound))?;
        Ok((Self { signals, load: Arc::default(), room: Room::default() }, thread))
    }

    /// Carries out the request whose JSON is `body`. Dropping the future withdraws a read that is waiting.
    pub async fn call(&self, token: &str, body: &[u8]) -> Reply {
        let reservation = self.reserve();
        match reservation.add_request(body.len()) {
            Ok(()) => self.submit(token, Request::parse(body), &reservation).await,
            Err(refusal) => refusal.into(),
        }
    }

    pub(crate) fn reserve(&self) -> Arc<Reservation> {
        Reservation::open(&self.load)
    }

    /// Queues a request whose text is already counted. The future borrows nothing, so a wait holds little.
    pub(crate) fn submit(
        &self,
        token: &str,
        request: Request,
        reservation: &Arc<Reservation>,
    ) -> impl Future<Output = Reply> + use<> {
        let queued = reservation.add_request(request.overhead_bytes()).map(|()| {
            let (mut job, reply) = Job::new(token, request);
            job.reservation = Some(reservation.clone());
            self.hand_over(vec![job]);
            reply
        });
        async move {
            match queued {
                Ok(reply) => reply.await.unwrap_or_else(|_| Refusal::stopped().into()),
                Err(refusal) => refusal.into(),
            }
        }
    }

    pub(crate) fn hand_over(&self, jobs: Vec<Job>) {
        if !jobs.is_empty() {
            let _ = self.signals.send(Signal::Jobs(jobs));
        }
    }

    /// Ends all waiting reads, and lets no new one wait.
    pub(crate) fn drain(&self) {
        let _ = self.signals.send(Signal::Drain);
    }

    pub(crate) fn stop(&self) {
        let _ = self.signals.send(Signal::Stop);
    }
}

fn run(mut engine: Engine, inbound: &Receiver<Signal>) {
    let started = Instant::now();
    let now = || Now { wall: now_ms(), steady: started.elapsed().as_millis() as i64 };
    let mut pause = Duration::ZERO;
    loop {
        let first = match inbound.recv_timeout(pause) {
            Err(RecvTimeoutError::Disconnected) => Some(Signal::Stop),
            received => received.ok(),
        };
        let mut jobs = Vec::new();
        for signal in first.into_iter().chain(inbound.try_iter()) {
            match signal {
                Signal::Jobs(more) => jobs.extend(more),
                Signal::Wake => {}
                Signal::Drain => engine.drain(),
                Signal::Stop => return engine.stop(now()),
            }
        }
        engine.handle(jobs, now());
        pause = Duration::from_millis((engine.next_due() - now().steady).max(0) as u64);
    }
}
