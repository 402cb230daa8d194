//! One URL with one token: single exchanges with it, and what they show about the server.

use std::sync::{Arc, Mutex};

use super::Error;
use super::batch::Queue;
use super::config::Endpoint;
use super::reply::{Attempt, Reader, is_success};
use crate::host::{Failure, Host, HttpReply, HttpRequest, lock, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ServerKind {
    Ours,
    /// Has the seven verbs and none of the optional fields.
    Plain,
}

/// Shared by all links to one URL.
pub(super) type KnownKind = Arc<Mutex<Option<ServerKind>>>;

pub(super) struct Link {
    pub host: Arc<dyn Host>,
    pub endpoint: Endpoint,
    pub timeout_ms: u64,
    pub kind: KnownKind,
    pub queue: Mutex<Queue>,
}

impl Link {
    pub fn kind(&self) -> Option<ServerKind> {
        *lock(&self.kind)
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
        // An error without the header may come from a proxy in front of our server, so it proves nothing.
        if reply.has_protocol {
            *lock(&self.kind) = Some(ServerKind::Ours);
        } else if is_success(reply.status) {
            *lock(&self.kind) = Some(ServerKind::Plain);
        }
        Ok(reply)
    }
}
