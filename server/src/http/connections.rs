//! Accepts connections, bounds their number and their time, and lets them finish when asked to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use futures_util::TryFutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::write_timeout::WriteTimeout;
use super::{HttpState, line};
use crate::load::Load;
use crate::refusal::Refusal;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
/// Connections past the limit that are being told so. Any more wait in the listen queue.
const MAX_TURNED_AWAY: usize = 64;
const TURN_AWAY_TIMEOUT: Duration = Duration::from_secs(2);
/// Bounds a request's head, and the buffer that a connection keeps after a large body.
pub const MAX_HEAD_BYTES: usize = 32 << 10;

pub struct Acceptor {
    pub listener: TcpListener,
    pub tls: Option<TlsAcceptor>,
    pub max_connections: usize,
    pub state: HttpState,
}

/// Each connection holds one, and so does each read that waits on a line.
#[derive(Clone)]
pub struct Places {
    free: Arc<Semaphore>,
    limit: usize,
    load: Arc<Load>,
}

impl Places {
    pub fn try_take(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.free.clone().try_acquire_owned().map_err(|_| self.refuse())
    }

    pub fn refuse(&self) -> Refusal {
        self.load.refuse(&format!("it has reached its limit of {} connections", self.limit))
    }
}

impl Acceptor {
    pub async fn serve(self, router: Router, stop: impl Future) {
        let drain = watch::Sender::new(false);
        sortroom_core::host::until(stop, self.accept(router, &drain)).await;
        drain.send_replace(true);
        if timeout(DRAIN_TIMEOUT, drain.closed()).await.is_err() {
            tracing::warn!("some requests were not finished in time");
        }
    }

    async fn accept(self, router: Router, drain: &watch::Sender<bool>) {
        let free = Arc::new(Semaphore::new(self.max_connections.min(Semaphore::MAX_PERMITS)));
        let places = Places { free, limit: self.max_connections, load: self.state.scheduler.load.clone() };
        let spare_places = Arc::new(Semaphore::new(MAX_TURNED_AWAY));
        let busy = super::turn_away(places.clone());
        loop {
            let stream = match self.listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    // Most often there are no descriptors left, and trying again at once would only spin.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let _ = stream.set_nodelay(true);
            let (place, router, timeout) = tokio::select! {
                biased;
                Ok(place) = places.free.clone().acquire_owned() => (place, &router, self.state.idle_timeout),
                Ok(place) = spare_places.clone().acquire_owned(), if places.free.available_permits() == 0 => {
                    (place, &busy, TURN_AWAY_TIMEOUT)
                }
            };
            let connection = Connection {
                _place: place,
                router: router.clone(),
                timeout,
                state: self.state.clone(),
                places: places.clone(),
                drain: drain.subscribe(),
            };
            match &self.tls {
                None => tokio::spawn(connection.serve(stream)),
                Some(tls) => tokio::spawn(connection.serve_tls(tls.accept(stream))),
            };
        }
    }
}

/// One connection.
struct Connection {
    _place: OwnedSemaphorePermit,
    router: Router,
    timeout: Duration,
    state: HttpState,
    places: Places,
    /// Draining is over once every one of these has been dropped.
    drain: watch::Receiver<bool>,
}

impl Connection {
    async fn serve_tls(self, handshake: tokio_rustls::Accept<tokio::net::TcpStream>) {
        match timeout(self.timeout, handshake).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(stream) => self.serve(stream).await,
            Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
        }
    }

    async fn serve(mut self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut stream = WriteTimeout::new(stream, self.timeout, self.state.scheduler.load.clone());
        let (router, is_line) = (TowerToHyperService::new(self.router), AtomicBool::new(false));
        let service = service_fn(|request| {
            router
                .call(request)
                .inspect_ok(|reply| is_line.store(reply.status() == StatusCode::SWITCHING_PROTOCOLS, Relaxed))
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.timeout)
            .max_header_size(MAX_HEAD_BYTES)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(&mut stream), service);
        let served = tokio::select! {
            biased;
            served = &mut connection => served,
            _ = draining(&mut self.drain) => {
                std::pin::Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await
            }
        };
        let unread = connection.into_parts().read_buf;
        let is_orderly = match served {
            Ok(()) if is_line.load(Relaxed) => {
                let (reader, writer) = tokio::io::split(&mut stream);
                let stop = draining(&mut self.drain);
                // Boxed, so that the thousands of connections that are not lines do not carry its size.
                Box::pin(line::serve(unread.chain(reader), writer, &self.state, &self.places, stop)).await.is_ok()
            }
            served => served.err().is_none_or(|error| error.is_parse()),
        };
        drop(self.drain);
        // Closing a socket with unread bytes resets it, and a client that is still sending would lose its refusal.
        if is_orderly {
            let _ = timeout(self.timeout, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
        }
    }
}

async fn draining(drain: &mut watch::Receiver<bool>) {
    let _ = drain.wait_for(|is_draining| *is_draining).await;
}
