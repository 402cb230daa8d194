//! One URL with one token: single exchanges with it, by socket or by POST, and what they show about the server.

use std::future::pending;
use std::sync::{Arc, Mutex};

use super::Error;
use super::batch::Queue;
use super::config::Endpoint;
use super::kind::{KnownKind, ServerKind};
use super::reply::{Attempt, Reader, is_success};
use super::socket::{Heard, Socket, Sockets};
use crate::host::{Failure, Host, HttpReply, HttpRequest, Transfer, within};

pub(super) struct Link {
    pub host: Arc<dyn Host>,
    pub endpoint: Endpoint,
    pub timeout_ms: u64,
    pub kind: Arc<KnownKind>,
    pub queue: Mutex<Queue>,
}

impl Link {
    /// Another client's socket to the same URL is proof enough.
    pub fn is_known_to_be_ours(&self) -> bool {
        self.kind.get() == Some(ServerKind::Ours) || self.socket().is_some()
    }

    fn sockets(&self) -> Option<Arc<Sockets>> {
        self.endpoint.allows_socket.then(|| self.host.sockets())?
    }

    pub fn socket(&self) -> Option<Socket> {
        self.sockets()?.ready(&self.endpoint.url, self.host.steady_ms()).inspect(|_| self.kind.set_current())
    }

    /// Ends when a socket next becomes ready.
    pub fn next_socket(&self) -> impl Future + Send + use<> {
        let opening = self.sockets().map(|sockets| sockets.opening(&self.endpoint.url));
        async move {
            match opening {
                Some(opening) => drop(opening.await),
                None => pending().await,
            }
        }
    }

    /// How soon a reply's offer would be taken up. `None` if there will be none, or it never would.
    pub fn next_try_in_ms(&self) -> Option<u64> {
        let sockets = self.sockets().filter(|_| self.kind.is_current())?;
        Some(sockets.not_before_ms(&self.endpoint.url).saturating_sub(self.host.steady_ms()))
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { endpoint: &self.endpoint, now_ms: self.host.now_ms() }
    }

    pub async fn attempt(&self, socket: Option<Socket>, body: &str, wait_ms: u64) -> Attempt {
        let reply = self.exchange(socket, body, wait_ms).await?;
        self.reader().single(&reply)
    }

    pub async fn exchange(&self, socket: Option<Socket>, body: &str, wait_ms: u64) -> Result<HttpReply, Error> {
        let limit_ms = self.timeout_ms.saturating_add(wait_ms);
        let deadline_ms = self.host.steady_ms().saturating_add(limit_ms);
        match socket.and_then(|socket| socket.call(&self.endpoint.token, body, wait_ms > 0, deadline_ms)) {
            Some(call) => self.reply_of(call.hear().await, limit_ms),
            None => Box::pin(self.request(self.endpoint.call_url(), body.to_owned(), None, limit_ms)).await,
        }
    }

    fn reply_of(&self, heard: Heard, limit_ms: u64) -> Result<HttpReply, Error> {
        let failure = match heard {
            Heard::Reply(status, json) => {
                let retry_after = matches!(status, 429 | 503).then(|| "1".into());
                return Ok(HttpReply {
                    status,
                    has_protocol: true,
                    offers_socket: true,
                    retry_after,
                    body: json.into(),
                });
            }
            Heard::Page(_) => Failure::Broken("it was answered with a page of mail".into()),
            Heard::TimedOut => timed_out(limit_ms),
            Heard::Closed(cause) => Failure::Broken(cause),
        };
        Err(self.reader().failed(&failure))
    }

    /// Why a standing read has ended.
    pub fn refusal_of(&self, end: Heard) -> Error {
        let attempt = self.reply_of(end, 0).and_then(|reply| self.reader().single(&reply));
        attempt.err().unwrap_or_else(|| self.reader().failed(&Failure::Broken("it ended".into())))
    }

    pub async fn request(
        &self,
        url: String,
        body: String,
        file: Option<Transfer>,
        limit_ms: u64,
    ) -> Result<HttpReply, Error> {
        let request = HttpRequest { url, authorization: ["Bearer ", &self.endpoint.token].concat(), body, file };
        let reply = within(&*self.host, limit_ms, self.host.send(request))
            .await
            .unwrap_or_else(|| Err(timed_out(limit_ms)))
            .map_err(|failure| self.reader().failed(&failure))?;
        if !self.kind.accepts(&reply) {
            return Err(self.reader().answered_by_proxy(&reply));
        }
        if reply.has_protocol
            && reply.offers_socket
            && is_success(reply.status)
            && let Some(sockets) = self.sockets()
        {
            sockets.take_offer(&self.host, &self.endpoint);
        }
        Ok(reply)
    }
}

fn timed_out(limit_ms: u64) -> Failure {
    Failure::Broken(format!("it timed out after {limit_ms} ms"))
}
