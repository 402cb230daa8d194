//! One URL with one token: single exchanges with it, and what they show about the server.

use std::sync::{Arc, Mutex};

use super::Error;
use super::batch::Queue;
use super::config::Endpoint;
use super::kind::{KnownKind, ServerKind};
use super::reply::{Attempt, Reader};
use crate::host::{Failure, Host, HttpReply, HttpRequest, within};

pub(super) struct Link {
    pub host: Arc<dyn Host>,
    pub endpoint: Endpoint,
    pub timeout_ms: u64,
    pub kind: Arc<KnownKind>,
    pub queue: Mutex<Queue>,
}

impl Link {
    pub fn is_known_to_be_ours(&self) -> bool {
        self.kind.get() == Some(ServerKind::Ours)
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { endpoint: &self.endpoint, now_ms: self.host.now_ms() }
    }

    pub async fn attempt(&self, body: String, wait_ms: u64) -> Attempt {
        let reply = self.exchange(body, wait_ms).await?;
        self.reader().single(&reply)
    }

    pub async fn exchange(&self, body: String, wait_ms: u64) -> Result<HttpReply, Error> {
        let request = HttpRequest {
            url: self.endpoint.call_url(),
            authorization: ["Bearer ", &self.endpoint.token].concat(),
            body,
        };
        let limit_ms = self.timeout_ms.saturating_add(wait_ms);
        let reply = within(&*self.host, limit_ms, self.host.send(request))
            .await
            .unwrap_or_else(|| Err(Failure::Broken(format!("it timed out after {limit_ms} ms"))))
            .map_err(|failure| self.reader().failed(&failure))?;
        match self.kind.accepts(&reply) {
            true => Ok(reply),
            false => Err(self.reader().answered_by_proxy(&reply)),
        }
    }
}
