//! Accepts connections, bounds their number and their time, and lets them finish when asked to stop.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::impatient::Impatient;
use crate::load::Load;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
/// Connections past the limit that are being told so. Any more wait in the listen queue.
const MAX_TURNED_AWAY: usize = 64;
const TURN_AWAY_TIMEOUT: Duration = Duration::from_secs(2);
/// Bounds a request's head, and the buffer that a connection keeps after a large body.
const READ_BUFFER_BYTES: usize = 32 << 10;

pub struct Door {
    pub listener: TcpListener,
    pub tls: Option<TlsAcceptor>,
    pub max_connections: usize,
    pub idle_timeout: Duration,
    pub load: Arc<Load>,
}

impl Door {
    pub async fn serve(self, router: Router, stop: impl Future) {
        let drain = watch::Sender::new(());
        sortroom_core::host::until(stop, self.accept(router, &drain)).await;
        drain.send_replace(());
        if timeout(DRAIN_TIMEOUT, drain.closed()).await.is_err() {
            tracing::warn!("some requests were not finished in time");
        }
    }

    async fn accept(self, router: Router, drain: &watch::Sender<()>) {
        let places = Arc::new(Semaphore::new(self.max_connections.min(Semaphore::MAX_PERMITS)));
        let spare_places = Arc::new(Semaphore::new(MAX_TURNED_AWAY));
        let busy = super::turn_away(self.load.clone(), self.max_connections);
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
                Ok(place) = places.clone().acquire_owned() => (place, &router, self.idle_timeout),
                Ok(place) = spare_places.clone().acquire_owned(), if places.available_permits() == 0 => {
                    (place, &busy, TURN_AWAY_TIMEOUT)
                }
            };
            let visit = Visit {
                _place: place,
                router: router.clone(),
                timeout,
                load: self.load.clone(),
                drain: drain.subscribe(),
            };
            match &self.tls {
                None => tokio::spawn(visit.attend(stream)),
                Some(tls) => tokio::spawn(visit.attend_securely(tls.accept(stream))),
            };
        }
    }
}

/// One connection.
struct Visit {
    _place: OwnedSemaphorePermit,
    router: Router,
    timeout: Duration,
    load: Arc<Load>,
    /// Draining is over once every one of these has been dropped.
    drain: watch::Receiver<()>,
}

impl Visit {
    async fn attend_securely(self, handshake: tokio_rustls::Accept<tokio::net::TcpStream>) {
        match timeout(self.timeout, handshake).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(stream) => self.attend(stream).await,
            Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
        }
    }

    async fn attend(mut self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut stream = Impatient::new(stream, self.timeout, self.load);
        let is_orderly = {
            let mut connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.timeout)
                .max_header_size(READ_BUFFER_BYTES)
                .max_buf_size(READ_BUFFER_BYTES)
                .serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(self.router));
            let served = tokio::select! {
                biased;
                served = &mut connection => served,
                _ = self.drain.changed() => {
                    std::pin::Pin::new(&mut connection).graceful_shutdown();
                    connection.await
                }
            };
            served.err().is_none_or(|error| error.is_parse())
        };
        drop(self.drain);
        // Closing a socket with unread bytes resets it, and a client that is still sending would lose its refusal.
        if is_orderly {
            let _ = timeout(self.timeout, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
        }
    }
}
