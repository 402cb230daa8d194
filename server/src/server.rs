//! Starts and stops a whole post office, on threads of its own.

use std::net::SocketAddr;
use std::thread::JoinHandle;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, Uri};
use futures_channel::oneshot;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};

use crate::Scheduler;
use crate::engine::Engine;
use crate::http::{self, Acceptor, HttpState, TlsFiles};
use crate::store::{self, Opening, StoreError};

/// Thousands of agents may reconnect in the same moment after a restart.
const LISTEN_BACKLOG: u32 = 4096;

pub struct Config {
    /// The path of the SQLite file, or a `postgres://` URL.
    pub db: String,
    /// Port 0 picks a free one.
    pub listen: SocketAddr,
    /// Origins whose pages may call, such as `https://example.com`.
    pub allowed_origins: Vec<String>,
    /// With these it speaks HTTPS, and nothing else.
    pub tls: Option<TlsFiles>,
    /// Further ones get 429. A read that waits on a socket counts as one. The process needs a descriptor for each,
    /// and about 128 more.
    pub max_connections: usize,
    /// How long a peer may stay idle, or take over a handshake, a request's head, its body, a frame or a reply.
    pub idle_timeout: Duration,
}

impl Config {
    /// On a free port of this machine.
    pub fn local(db: impl Into<String>) -> Self {
        Self {
            db: db.into(),
            listen: ([127, 0, 0, 1], 0).into(),
            allowed_origins: Vec::new(),
            tls: None,
            max_connections: 20_000,
            idle_timeout: Duration::from_secs(60),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot open the database")]
    Store(#[from] StoreError),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, std::io::Error),
    #[error("{0:?} is not an origin; write it like https://example.com or http://localhost:5173")]
    Origin(String),
    #[error("cannot use TLS: {0}")]
    Tls(String),
    #[error("cannot start a thread")]
    Threads(#[from] std::io::Error),
}

/// A running post office. Dropping it finishes the requests under way and stops it.
pub struct Server {
    url: String,
    scheduler: Scheduler,
    running: Option<Running>,
}

struct Running {
    runtime: Runtime,
    stop_accepting: oneshot::Sender<()>,
    drained: std::sync::mpsc::Receiver<()>,
    engine: JoinHandle<()>,
}

impl Server {
    pub fn start(config: Config) -> Result<Self, StartError> {
        Self::start_with(config, |_, _| Router::new())
    }

    /// Also serves the program's own routes, which may call the post office through the [`Scheduler`].
    /// They are given the allowed origins.
    pub fn start_with(
        config: Config,
        extra: impl FnOnce(&Scheduler, &[HeaderValue]) -> Router,
    ) -> Result<Self, StartError> {
        let allowed_origins = config.allowed_origins.iter().map(|text| origin(text)).collect::<Result<_, _>>()?;
        let tls = config.tls.as_ref().map(TlsFiles::acceptor).transpose().map_err(StartError::Tls)?;
        // The engine has a thread to itself.
        let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 4);
        let mut engine = Engine::new(store::open(&config.db, Opening::Migrate)?, None);
        let database_id = engine.admin().database_id()?;
        let runtime =
            Builder::new_multi_thread().worker_threads(workers).thread_name("sortroom-http").enable_all().build()?;
        let entered = runtime.enter();
        let listener = listen(config.listen).map_err(|error| StartError::Listen(config.listen, error))?;
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
        let (scheduler, engine) = Scheduler::start(engine)?;
        let Config { max_connections, idle_timeout, .. } = config;
        let state =
            HttpState { scheduler: scheduler.clone(), idle_timeout, database_id: database_id.into(), allowed_origins };
        let router = http::router(state.clone(), extra(&scheduler, &state.allowed_origins));
        let acceptor = Acceptor { listener, tls, max_connections, state };
        let (stop_accepting, stop) = oneshot::channel();
        let (still_serving, drained) = std::sync::mpsc::channel();
        runtime.spawn(async move {
            acceptor.serve(router, stop).await;
            drop(still_serving);
        });
        drop(entered);
        tracing::info!(version = env!("CARGO_PKG_VERSION"), url, max_connections, "started");
        Ok(Self { url, scheduler, running: Some(Running { runtime, stop_accepting, drained, engine }) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// False once the engine has died, which only a bug can cause. The program should then exit.
    pub fn is_alive(&self) -> bool {
        self.running.as_ref().is_some_and(|running| !running.engine.is_finished())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let Some(Running { runtime, stop_accepting, drained, engine }) = self.running.take() else { return };
        tracing::info!("draining");
        drop(stop_accepting);
        self.scheduler.drain();
        let _ = drained.recv();
        runtime.shutdown_background();
        self.scheduler.stop();
        let _ = engine.join();
        tracing::info!("stopped");
    }
}

fn listen(address: SocketAddr) -> std::io::Result<tokio::net::TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let another program take over the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(LISTEN_BACKLOG)
}

/// An origin as a browser sends it.
fn origin(text: &str) -> Result<HeaderValue, StartError> {
    let origin = text.trim_end_matches('/').to_ascii_lowercase();
    let is_bare =
        origin.parse::<Uri>().is_ok_and(|uri| uri.scheme().is_some() && uri.path() == "/" && uri.query().is_none());
    HeaderValue::from_str(&origin).ok().filter(|_| is_bare).ok_or_else(|| StartError::Origin(text.to_owned()))
}
