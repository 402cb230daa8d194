//! Accepts connections, bounds their number and their time, and lets them finish when asked to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use futures_util::{FutureExt, TryFutureExt};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use sortroom_core::host::until;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::activity::Activity;
use super::places::{Place, Places};
use super::write_timeout::WriteTimeout;
use super::{HttpState, socket};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
/// Connections past the limit that wait for an idle one to give way, or are being refused.
/// Any more wait in the listen queue.
const MAX_TURNED_AWAY: usize = 64;
const TURN_AWAY_TIMEOUT: Duration = Duration::from_secs(2);
/// Bounds a request's head, and the buffer that a connection keeps after a large body.
const MAX_HEAD_BYTES: usize = 32 << 10;

pub struct Acceptor {
    pub listener: TcpListener,
    pub tls: Option<TlsAcceptor>,
    pub max_connections: usize,
    pub state: HttpState,
}

impl Acceptor {
    pub async fn serve(self, router: Router, stop: impl Future) {
        let drain = watch::Sender::new(false);
        until(stop, self.accept(router, &drain)).await;
        drain.send_replace(true);
        if timeout(DRAIN_TIMEOUT, drain.closed()).await.is_err() {
            tracing::warn!("some requests were not finished in time");
        }
    }

    async fn accept(self, router: Router, drain: &watch::Sender<bool>) {
        let load = &self.state.scheduler.load;
        let places = Places::new(self.max_connections, load.clone());
        let spare_places = Places::new(MAX_TURNED_AWAY, load.clone());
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
            let (place, turn_away) = tokio::select! {
                biased;
                place = places.next_free() => (place, None),
                place = spare_places.next_free() => (place, Some((spare_places.clone(), busy.clone()))),
            };
            let mut connection = Connection {
                place,
                router: router.clone(),
                timeout: self.state.idle_timeout,
                state: self.state.clone(),
                places: places.clone(),
                drain: drain.subscribe(),
            };
            let admitted = async move {
                if let Some((places, router)) = turn_away {
                    match connection.places.take().await {
                        Some(place) => connection.place = place,
                        None => return Connection { places, router, timeout: TURN_AWAY_TIMEOUT, ..connection },
                    }
                }
                connection
            };
            match self.tls.clone() {
                None => tokio::spawn(admitted.then(|connection| connection.serve(stream))),
                Some(tls) => tokio::spawn(admitted.then(move |connection| connection.serve_tls(tls.accept(stream)))),
            };
        }
    }
}

/// One connection.
struct Connection {
    place: Place,
    router: Router,
    timeout: Duration,
    state: HttpState,
    /// Those that its place is one of.
    places: Arc<Places>,
    /// Draining is over once every one of these has been dropped.
    drain: watch::Receiver<bool>,
}

impl Connection {
    async fn serve_tls(self, handshake: tokio_rustls::Accept<tokio::net::TcpStream>) {
        let Some(shaken) = until(self.places.wanted(), timeout(self.timeout, handshake)).await else { return };
        match shaken.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(stream) => self.serve(stream).await,
            Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
        }
    }

    async fn serve(mut self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut stream = WriteTimeout::new(stream, self.timeout, self.state.scheduler.load.clone());
        let (router, is_socket) = (TowerToHyperService::new(self.router), AtomicBool::new(false));
        let (activity, is_socket) = (Activity::default(), &is_socket);
        let service = service_fn(|request| {
            let under_way = activity.begin();
            router.call(request).map_ok(move |reply| {
                is_socket.store(reply.status() == StatusCode::SWITCHING_PROTOCOLS, Relaxed);
                under_way.until_sent(reply)
            })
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
            () = activity.wanted(&self.places) => {
                // The end of its last reply may still be on its way out.
                if !activity.has_had_none() {
                    std::pin::Pin::new(&mut connection).graceful_shutdown();
                    let _ = (&mut connection).await;
                }
                return;
            }
            _ = draining(&mut self.drain) => {
                std::pin::Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await
            }
        };
        let unread = connection.into_parts().read_buf;
        let is_orderly = match served {
            Ok(()) if is_socket.load(Relaxed) => {
                let stop = draining(&mut self.drain);
                // Boxed, so that the thousands of connections that are not sockets do not carry its size.
                Box::pin(socket::serve(&mut stream, unread.into(), &self.state, &self.places, stop)).await.is_some()
            }
            served => served.err().is_none_or(|error| error.is_parse()),
        };
        drop(self.drain);
        // Closing a socket with unread bytes resets it, and a client that is still sending would lose its refusal.
        if is_orderly {
            let mut sink = tokio::io::sink();
            until(self.places.wanted(), timeout(self.timeout, tokio::io::copy(&mut stream, &mut sink))).await;
        }
    }
}

async fn draining(drain: &mut watch::Receiver<bool>) {
    let _ = drain.wait_for(|is_draining| *is_draining).await;
}
