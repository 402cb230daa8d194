//! The queue between connections and the engine's thread.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::call::Request;
use crate::engine::{Engine, Job};
use crate::load::{Load, Tab};
use crate::refusal::{Refusal, Reply};
use crate::time::now_ms;

/// Keeps the first of a group from waiting long for the last.
const MAX_GROUP_JOBS: usize = 256;

#[allow(clippy::large_enum_variant, reason = "most of a server's signals are jobs")]
enum Signal {
    Job(Job),
    News,
    Drain,
    Stop,
}

/// Takes calls for the engine, from HTTP or from within the process.
#[derive(Clone)]
pub struct Desk {
    signals: Sender<Signal>,
    pub(crate) load: Arc<Load>,
}

impl Desk {
    pub(crate) fn open(mut engine: Engine) -> std::io::Result<(Self, JoinHandle<()>)> {
        let (signals, inbound) = channel();
        let news = signals.clone();
        engine.on_news(move || drop(news.send(Signal::News))).map_err(std::io::Error::other)?;
        let thread = std::thread::Builder::new().name("sortroom-engine".into()).spawn(move || run(engine, &inbound))?;
        Ok((Self { signals, load: Arc::default() }, thread))
    }

    /// Carries out the request whose JSON is `body`. Dropping the future withdraws a read that is waiting.
    pub async fn call(&self, token: &str, body: &[u8]) -> Reply {
        let tab = self.open_tab();
        match tab.add_request(body.len()) {
            Ok(()) => self.submit(token, Request::parse(body), &tab).await,
            Err(refusal) => refusal.into(),
        }
    }

    pub(crate) fn open_tab(&self) -> Arc<Tab> {
        Tab::open(&self.load)
    }

    /// Queues a request whose text is already on the tab. The future borrows nothing, so a wait holds little.
    pub(crate) fn submit(&self, token: &str, request: Request, tab: &Arc<Tab>) -> impl Future<Output = Reply> + use<> {
        let queued = tab.add_request(request.overhead_bytes()).map(|()| {
            let (mut job, reply) = Job::new(token, request);
            job.tab = Some(tab.clone());
            let _ = self.signals.send(Signal::Job(job));
            reply
        });
        async move {
            match queued {
                Ok(reply) => {
                    reply.await.unwrap_or_else(|_| Refusal::new(503, "stopped", "The post office has stopped.").into())
                }
                Err(refusal) => refusal.into(),
            }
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
    loop {
        let pause = Duration::from_millis((engine.next_due() - now_ms()).clamp(0, 1000) as u64);
        let first = match inbound.recv_timeout(pause) {
            Err(RecvTimeoutError::Disconnected) => return,
            received => received.ok(),
        };
        let mut jobs = Vec::new();
        for signal in first.into_iter().chain(inbound.try_iter()).take(MAX_GROUP_JOBS) {
            match signal {
                Signal::Job(job) => jobs.push(job),
                Signal::News => {}
                Signal::Drain => engine.drain(),
                Signal::Stop => return,
            }
        }
        engine.handle(jobs, now_ms());
    }
}
