//! Where calls are handed in for the engine.

use std::sync::Arc;
use std::thread::JoinHandle;

use super::clerk::Clerk;
use crate::call::Request;
use crate::engine::{Engine, Job};
use crate::load::{Load, Tab};
use crate::refusal::{Refusal, Reply};
use crate::store::StoreResult;

/// Takes calls for the engine, from HTTP or from within the process.
#[derive(Clone)]
pub struct Desk {
    pub(crate) clerk: Clerk,
    pub(crate) load: Arc<Load>,
}

impl Desk {
    pub(crate) fn open(engine: Engine) -> std::io::Result<(Self, JoinHandle<StoreResult<()>>)> {
        Clerk::start(engine).map(|(clerk, thread)| (Self { clerk, load: Arc::default() }, thread))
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
            self.clerk.take(job);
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
}
