//! Effects on tokio, reqwest and tungstenite.

use std::future::pending;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use sortroom_core::host::{BoxFuture, Failure, Host, HttpReply, HttpRequest, MAX_REPLY_BYTES, Transfer, lock};
use sortroom_core::postoffice::frames::SOCKET_HEADER;
use sortroom_core::postoffice::{PROTOCOL_HEADER, Sockets};
use tokio::runtime::{Handle, Id};
use tokio::time::Instant;

use crate::http::{self, causes};
use crate::socket::Socket;

/// Runs effects on whichever tokio runtime awaits them. All hosts share that runtime's sockets.
#[derive(Default)]
pub struct TokioHost {
    plain: OnceLock<Result<reqwest::Client, String>>,
    secure: OnceLock<Result<reqwest::Client, String>>,
    sockets: Option<Arc<Sockets>>,
}

impl TokioHost {
    /// Sockets for [`Self::with_sockets`].
    pub fn new_sockets() -> Arc<Sockets> {
        Arc::new(Sockets::new(Socket::open))
    }

    /// For a program that may fork, and so must itself keep all that its hosts share. Use them on one runtime only.
    pub fn with_sockets(sockets: Arc<Sockets>) -> Self {
        Self { sockets: Some(sockets), ..Self::default() }
    }

    /// It trusts what a call to the post office would, follows no redirect, and carries no token.
    #[doc(hidden)]
    pub fn http_client(&self, url: &str) -> Result<reqwest::Client, String> {
        let is_secure = http::is_secure(url);
        let client = if is_secure { &self.secure } else { &self.plain };
        client.get_or_init(|| http::client(is_secure)).clone()
    }

    fn client_for(&self, url: &str) -> Result<reqwest::Client, Failure> {
        self.http_client(url).map_err(Failure::NotSent)
    }
}

/// A socket moves only while its runtime runs, so each runtime has its own.
static SOCKETS: Mutex<Vec<(Id, Arc<Sockets>)>> = Mutex::new(Vec::new());

fn sockets_of(runtime: &Handle) -> Arc<Sockets> {
    struct Listed(Id);
    impl Drop for Listed {
        fn drop(&mut self) {
            lock(&SOCKETS).retain(|(id, _)| *id != self.0);
        }
    }

    let mut all = lock(&SOCKETS);
    if let Some((_, sockets)) = all.iter().find(|(id, _)| *id == runtime.id()) {
        return sockets.clone();
    }
    let (sockets, listed) = (TokioHost::new_sockets(), Listed(runtime.id()));
    all.push((listed.0, sockets.clone()));
    drop(all);
    runtime.spawn(async move {
        let _until_shutdown = listed;
        pending::<()>().await;
    });
    sockets
}

impl Host for TokioHost {
    fn send(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpReply, Failure>> {
        let client = self.client_for(&request.url);
        Box::pin(async move {
            let outgoing = match request.file {
                None => client?.post(request.url).header(CONTENT_TYPE, "application/json").body(request.body),
                Some(Transfer::Upload(bytes)) => client?.post(request.url).body(Bytes::from_owner(Shared(bytes))),
                Some(Transfer::Download | Transfer::Held(_)) => client?.get(request.url),
            };
            let mut response = outgoing.header(AUTHORIZATION, request.authorization).send().await.map_err(failure)?;
            let headers = response.headers();
            let mut reply = HttpReply {
                status: response.status().as_u16(),
                has_protocol: headers.contains_key(PROTOCOL_HEADER),
                offers_socket: headers.contains_key(SOCKET_HEADER),
                retry_after: headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()).map(str::to_owned),
                body: Vec::new(),
            };
            while let Some(chunk) = response.chunk().await.map_err(failure)? {
                if reply.body.len() + chunk.len() > MAX_REPLY_BYTES {
                    return Err(Failure::TooLarge);
                }
                reply.body.extend_from_slice(&chunk);
            }
            Ok(reply)
        })
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(Duration::from_millis(ms)))
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    fn now_ms(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
    }

    fn steady_ms(&self) -> u64 {
        static START: OnceLock<Instant> = OnceLock::new();
        START.get_or_init(Instant::now).elapsed().as_millis() as u64
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the operating system supplies randomness")
    }

    fn sockets(&self) -> Option<Arc<Sockets>> {
        self.sockets.clone().or_else(|| Handle::try_current().ok().as_ref().map(sockets_of))
    }
}

/// Lets each attempt at an upload send the caller's own bytes.
struct Shared(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

fn failure(error: reqwest::Error) -> Failure {
    match error.is_connect() || error.is_builder() {
        true => Failure::NotSent(causes(error)),
        false => Failure::Broken(causes(error)),
    }
}
