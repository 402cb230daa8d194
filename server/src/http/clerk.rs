//! Gathers jobs into groups, and runs the engine on them.
//!
//! The engine has a thread of its own, so that one group can be parsed while another is stored. But waking a thread costs
//! more than a call does, so a small group that finds the engine free is carried out where it was read.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::engine::{Engine, Job};
use crate::store::{StoreError, StoreResult};
use crate::time::now_ms;

/// Keeps the first of a group from waiting long for the last.
const MAX_GROUP_JOBS: usize = 256;
/// About four short calls.
const SMALL_GROUP_BYTES: usize = 6 << 10;
/// A caller that came back this soon will probably do so again, and is waited for awake. That is quicker than being
/// woken, and where calls are further apart it never happens.
const BRISK: Duration = Duration::from_micros(250);
const WARN_EVERY: Duration = Duration::from_secs(10);

enum Signal {
    Jobs(Vec<Job>),
    Wake,
    Drain,
    Stop,
}

#[derive(Clone)]
pub struct Clerk {
    jobs: UnboundedSender<Job>,
    signals: Sender<Signal>,
}

impl Clerk {
    /// Needs a tokio runtime to have been entered. The thread ends at [`Clerk::stop`], or if the engine has panicked.
    pub fn start(mut engine: Engine) -> std::io::Result<(Self, JoinHandle<StoreResult<()>>)> {
        let ((jobs, arrivals), (signals, inbound)) = (unbounded_channel(), channel());
        let news = signals.clone();
        engine.store().start_serving(Box::new(move || drop(news.send(Signal::Wake)))).map_err(std::io::Error::other)?;
        let engine = Arc::new(Mutex::new(engine));
        tokio::spawn(gather(arrivals, Arc::downgrade(&engine), signals.clone()));
        let thread =
            std::thread::Builder::new().name("sortroom-engine".into()).spawn(move || run(&engine, &inbound))?;
        Ok((Self { jobs, signals }, thread))
    }

    pub fn take(&self, job: Job) {
        match job.size() > SMALL_GROUP_BYTES {
            true => drop(self.signals.send(Signal::Jobs(vec![job]))),
            false => drop(self.jobs.send(job)),
        }
    }

    /// Ends all waiting reads, and lets no new one wait.
    pub fn drain(&self) {
        let _ = self.signals.send(Signal::Drain);
    }

    pub fn stop(&self) {
        let _ = self.signals.send(Signal::Stop);
    }
}

async fn gather(mut arrivals: UnboundedReceiver<Job>, engine: Weak<Mutex<Engine>>, signals: Sender<Signal>) {
    let mut answered_at: Option<Instant> = None;
    while let Some(first) = arrivals.recv().await {
        let is_brisk = answered_at.take().is_some_and(|at| at.elapsed() < BRISK);
        // Lets the other connections that have something to read go first.
        tokio::task::yield_now().await;
        let more = std::iter::from_fn(|| arrivals.try_recv().ok());
        let jobs: Vec<Job> = std::iter::once(first).chain(more).take(MAX_GROUP_JOBS).collect();
        if jobs.iter().map(Job::size).sum::<usize>() <= SMALL_GROUP_BYTES
            && let Some(engine) = engine.upgrade()
            && let Ok(mut engine) = engine.try_lock()
            && engine.store().is_at_hand()
        {
            let was_due = engine.next_due();
            engine.handle(jobs, now_ms());
            if engine.next_due() < was_due {
                let _ = signals.send(Signal::Wake);
            }
            answered_at = Some(Instant::now());
        } else {
            let _ = signals.send(Signal::Jobs(jobs));
        }
        while is_brisk && arrivals.is_empty() && answered_at.is_some_and(|at| at.elapsed() < BRISK) {
            tokio::task::yield_now().await;
            // The caller may be waiting for this very core.
            std::thread::yield_now();
        }
    }
}

fn run(engine: &Mutex<Engine>, inbound: &Receiver<Signal>) -> StoreResult<()> {
    let (mut pause, mut warned_at) = (Duration::ZERO, None::<Instant>);
    loop {
        let first = match inbound.recv_timeout(pause) {
            Err(RecvTimeoutError::Disconnected) => Some(Signal::Stop),
            received => received.ok(),
        };
        let mut engine = engine.lock().map_err(|_| StoreError::Other("the engine has panicked".into()))?;
        let mut jobs = Vec::new();
        for signal in first.into_iter().chain(inbound.try_iter()) {
            match signal {
                Signal::Jobs(more) => jobs.extend(more),
                Signal::Wake => {}
                Signal::Drain => engine.drain(),
                Signal::Stop => return engine.store().stop_serving(),
            }
            if jobs.len() >= MAX_GROUP_JOBS {
                break;
            }
        }
        engine.handle(jobs, now_ms());
        pause = Duration::from_millis((engine.next_due() - now_ms()).clamp(0, 1000) as u64);
        match engine.store().settle() {
            Ok(due) => pause = pause.min(due.unwrap_or(pause)),
            Err(_) if warned_at.is_some_and(|at| at.elapsed() < WARN_EVERY) => {}
            Err(error) => {
                warned_at = Some(Instant::now());
                tracing::error!(%error, "the database cannot take in its redo log");
            }
        }
    }
}
