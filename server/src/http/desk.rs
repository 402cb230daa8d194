//! The queue between connections and the engine's thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::call::Request;
use crate::engine::{Engine, Job};
use crate::refusal::{Refusal, Reply};
use crate::time::now_ms;

/// Past this much waiting for the engine, a request is turned away instead of queued.
const MAX_QUEUED_BYTES: usize = 64 << 20;
/// What a queued request costs apart from its text.
const JOB_OVERHEAD_BYTES: usize = 1024;
/// Keeps the first of a group from waiting long for the last.
const MAX_GROUP_JOBS: usize = 256;

#[allow(clippy::large_enum_variant, reason = "most of a server's signals are jobs")]
enum Signal {
    Job(Job, usize),
    News,
    Drain,
    Stop,
}

/// Takes calls for the engine, from HTTP or from within the process.
#[derive(Clone)]
pub struct Desk {
    signals: Sender<Signal>,
    queued_bytes: Arc<AtomicUsize>,
}

impl Desk {
    pub(crate) fn open(mut engine: Engine) -> std::io::Result<(Self, JoinHandle<()>)> {
        let (signals, inbound) = channel();
        let news = signals.clone();
        engine.on_news(move || drop(news.send(Signal::News))).map_err(std::io::Error::other)?;
        let desk = Self { signals, queued_bytes: Arc::default() };
        let queued_bytes = desk.queued_bytes.clone();
        let thread = std::thread::Builder::new()
            .name("sortroom-engine".into())
            .spawn(move || run(engine, &inbound, &queued_bytes))?;
        Ok((desk, thread))
    }

    /// Carries out the request whose JSON is `body`. Dropping the future withdraws a read that is waiting.
    pub async fn call(&self, token: &str, body: &[u8]) -> Reply {
        let cost = body.len() + JOB_OVERHEAD_BYTES;
        if self.queued_bytes.fetch_add(cost, Ordering::Relaxed) > MAX_QUEUED_BYTES {
            self.queued_bytes.fetch_sub(cost, Ordering::Relaxed);
            return Refusal::new(429, "overloaded", "More than 64 MiB of requests are waiting. Nothing was stored.")
                .into();
        }
        let (job, reply) = Job::new(token, Request::parse(body));
        let _ = self.signals.send(Signal::Job(job, cost));
        reply.await.unwrap_or_else(|_| Refusal::new(503, "stopped", "The post office has stopped.").into())
    }

    /// Ends all waiting reads, and lets no new one wait.
    pub(crate) fn drain(&self) {
        let _ = self.signals.send(Signal::Drain);
    }

    pub(crate) fn stop(&self) {
        let _ = self.signals.send(Signal::Stop);
    }
}

fn run(mut engine: Engine, inbound: &Receiver<Signal>, queued_bytes: &AtomicUsize) {
    loop {
        let pause = Duration::from_millis((engine.next_due() - now_ms()).clamp(0, 1000) as u64);
        let first = match inbound.recv_timeout(pause) {
            Err(RecvTimeoutError::Disconnected) => return,
            received => received.ok(),
        };
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        for signal in first.into_iter().chain(inbound.try_iter()).take(MAX_GROUP_JOBS) {
            match signal {
                Signal::Job(job, cost) => {
                    jobs.push(job);
                    bytes += cost;
                }
                Signal::News => {}
                Signal::Drain => engine.drain(),
                Signal::Stop => return,
            }
        }
        engine.handle(jobs, now_ms());
        queued_bytes.fetch_sub(bytes, Ordering::Relaxed);
    }
}
