//! The effects that the rules await. Dropping an effect's future cancels it, and a failure is an answer like any other.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

pub use futures_util::future::BoxFuture;
use futures_util::future::{Either, select};

use crate::postoffice::Sockets;

/// A shell stops reading a reply past this size and answers [`Failure::TooLarge`].
pub const MAX_REPLY_BYTES: usize = 64 << 20;

/// A network, clocks, randomness and somewhere to run background work.
pub trait Host: Send + Sync + 'static {
    /// Sends the request and reads the whole reply, following no redirect.
    fn send(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpReply, Failure>>;
    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()>;
    fn spawn(&self, task: BoxFuture<'static, ()>);
    /// The wall clock, in milliseconds since the Unix epoch. It can be set forward or back at any time.
    fn now_ms(&self) -> u64;
    /// A clock that nobody sets, in milliseconds from any start. Use it to measure time that has passed.
    fn steady_ms(&self) -> u64;
    fn random(&self) -> u64;
    /// The sockets that this host's clients share with others. Asked before each call, which `None` keeps to POST.
    fn sockets(&self) -> Option<Arc<Sockets>> {
        None
    }
}

/// A WebSocket, from the moment that it starts to connect. It answers pings, follows no redirect and takes messages of
/// up to [`MAX_REPLY_BYTES`]. Dropping it closes it. It should keep no process alive.
pub trait WebSocket: Send {
    /// Queues a text message, also before the socket is open. [`Self::poll_message`] need not be called for it to leave.
    fn send(&mut self, message: String);
    /// The next text message, or why the socket did not open or has closed. It is not polled again after an error.
    fn poll_message(&mut self, context: &mut Context) -> Poll<Result<String, String>>;
}

/// A JSON POST, unless it is for a file. It has no `Debug` form, since it holds the token.
#[derive(Clone)]
pub struct HttpRequest {
    pub url: String,
    /// The value of the `Authorization` header.
    pub authorization: String,
    pub body: String,
    pub file: Option<Transfer>,
}

/// Which way a file goes.
#[derive(Clone)]
pub enum Transfer {
    /// A POST of these bytes.
    Upload(Arc<dyn AsRef<[u8]> + Send + Sync>),
    /// A GET.
    Download,
    /// Either, as the shell knows by this number. It keeps the bytes, so that they need not be copied into the core.
    Held(u32),
}

#[derive(Clone, Debug, Default)]
pub struct HttpReply {
    pub status: u16,
    /// Whether the `Sortroom-Protocol` header was there.
    pub has_protocol: bool,
    /// Whether the `Sortroom-Socket` header was there.
    pub offers_socket: bool,
    pub retry_after: Option<String>,
    pub body: Vec<u8>,
}

/// Why no whole reply came.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It is certain that no byte of the request left.
    NotSent(String),
    /// The request may have arrived.
    Broken(String),
    TooLarge,
}

/// Runs `work` for at most `ms`, then drops it.
pub async fn within<T>(host: &dyn Host, ms: u64, work: impl Future<Output = T>) -> Option<T> {
    until(async { host.sleep(ms).await }, work).await
}

/// Runs `work` until `stop` is ready, then drops it.
pub async fn until<T>(stop: impl Future, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(stop)).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

/// The pause after `failures` failures in a row: it doubles from `first_ms` up to `longest_ms`, and up to a quarter
/// is added at random so that clients that failed together do not return together.
pub fn backoff_ms(host: &dyn Host, first_ms: u64, longest_ms: u64, failures: u32) -> u64 {
    let pause = first_ms << failures.saturating_sub(1).min(20);
    (pause + host.random() % (pause / 4 + 1)).min(longest_ms)
}

/// No lock here is held across a step that could leave its data half changed, so poisoning tells us nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
