//! One WebSocket for each post office, shared by all clients of a host: when to open it, and when not to try again.
//!
//! Nothing ever waits for a socket. Whatever finds none ready goes by POST, and that reply's offer opens one.

mod exchange;
mod pump;
mod state;

use std::sync::{Arc, Mutex};

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::Shared;
use rustc_hash::FxHashMap;

pub(super) use self::exchange::{Exchange, Heard, Socket};
use self::pump::Ending;
use super::config::Endpoint;
use super::frames::SOCKET_PATH;
use crate::host::{Host, WebSocket, backoff_ms, lock};

/// Some proxies will never pass an upgrade on, so tries soon become rare.
const FIRST_PAUSE_MS: u64 = 250;
const LONGEST_PAUSE_MS: u64 = 600_000;
/// For a socket that did open, but broke soon after.
const LONGEST_PAUSE_AFTER_BREAK_MS: u64 = 5000;

type Open = dyn Fn(&str) -> Box<dyn WebSocket> + Send + Sync;

/// The sockets that clients share, by URL. A shell keeps one of these for the whole process.
pub struct Sockets {
    open: Box<Open>,
    linger_ms: Option<u64>,
    places: Mutex<FxHashMap<String, Place>>,
}

#[derive(Default)]
struct Place {
    socket: Option<Socket>,
    failures: u32,
    not_before_ms: u64,
    /// Dropped when a socket becomes ready.
    watchers: Option<(oneshot::Sender<()>, Shared<oneshot::Receiver<()>>)>,
}

impl Sockets {
    /// `open` starts to connect to a `ws:` or `wss:` URL. It is called from a task given to [`Host::spawn`].
    pub fn new(open: impl Fn(&str) -> Box<dyn WebSocket> + Send + Sync + 'static) -> Self {
        Self { open: Box::new(open), linger_ms: None, places: Mutex::default() }
    }

    /// For a runtime in which an open socket keeps the process alive.
    pub fn closing_when_idle_for(self, ms: u64) -> Self {
        Self { linger_ms: Some(ms), ..self }
    }

    pub(super) fn ready(&self, url: &str, now_ms: u64) -> Option<Socket> {
        lock(&self.places).get(url)?.socket.clone().filter(|socket| socket.is_ready(now_ms))
    }

    /// Ends when a socket to `url` next becomes ready.
    pub(super) fn opening(&self, url: &str) -> impl Future + Send + use<> {
        self.at(url, |place| {
            let channel = || {
                let (sender, receiver) = oneshot::channel();
                (sender, receiver.shared())
            };
            place.watchers.get_or_insert_with(channel).1.clone()
        })
    }

    /// An offer that comes before this time is passed over.
    pub(super) fn not_before_ms(&self, url: &str) -> u64 {
        self.at(url, |place| place.not_before_ms)
    }

    /// The server has offered its socket, in a reply that shows the endpoint's token to be good.
    pub(super) fn take_offer(self: Arc<Self>, host: &Arc<dyn Host>, endpoint: &Endpoint) {
        let fresh = self.at(&endpoint.url, |place| match &place.socket {
            Some(socket) => {
                socket.wake_pump();
                None
            }
            None if host.steady_ms() < place.not_before_ms => None,
            None => Some(place.socket.insert(Socket::greeting(&endpoint.token, host.steady_ms())).clone()),
        });
        let Some(socket) = fresh else { return };
        let mut tenancy = Tenancy { sockets: self, url: endpoint.url.clone(), socket };
        let task_host = host.clone();
        host.spawn(Box::pin(async move { tenancy.run(&*task_host).await }));
    }

    fn at<T>(&self, url: &str, change: impl FnOnce(&mut Place) -> T) -> T {
        change(lock(&self.places).entry(url.to_owned()).or_default())
    }
}

/// A socket's hold on its place. Dropping it, as a runtime that shuts down does, fails what is on the socket.
struct Tenancy {
    sockets: Arc<Sockets>,
    url: String,
    socket: Socket,
}

impl Tenancy {
    async fn run(&mut self, host: &dyn Host) {
        let Self { sockets, url, socket } = &*self;
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        let scheme = if scheme.eq_ignore_ascii_case("https") { "wss:" } else { "ws:" };
        let wire = (sockets.open)(&[scheme, rest, SOCKET_PATH].concat());
        let on_ready = || drop(sockets.at(url, |place| place.watchers.take()));
        let ending = pump::run(host, socket, wire, sockets.linger_ms, &on_ready).await;
        sockets.at(url, |place| {
            let (failures, longest_ms) = match ending {
                Ending::NeverOpened => (place.failures + 2, LONGEST_PAUSE_MS),
                Ending::BrokeSoon => (place.failures.min(4) + 1, LONGEST_PAUSE_AFTER_BREAK_MS),
                Ending::Served => (0, 0),
            };
            place.failures = failures;
            place.not_before_ms = host.steady_ms() + backoff_ms(host, FIRST_PAUSE_MS, longest_ms, failures);
        });
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.sockets.at(&self.url, |place| place.socket = None);
        self.socket.close("its runtime shut down");
    }
}
