//! The socket: one WebSocket that carries calls, waits and pushed mail for any agents. `docs/protocol.md` specifies it.

mod metered;
mod session;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, SinkExt, StreamExt};
use metered::Metered;
use session::Session;
use sortroom_core::postoffice::frames::MAX_MESSAGE_BYTES;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::create_response;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::HttpState;
use super::places::Places;
use crate::refusal::{Refusal, Reply};

/// All that a socket gets until it has shown a valid token.
const UNTRUSTED_BYTES: usize = 4 << 10;
const UNTRUSTED_TIME: Duration = Duration::from_secs(5);
const READ_BUFFER_BYTES: usize = 32 << 10;
const PING_EVERY: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// A browser applies no CORS to a WebSocket, so the origin is checked here.
pub async fn upgrade(State(state): State<HttpState>, request: Request) -> Response {
    let headers = request.headers();
    let is_own = |origin: &[u8]| {
        headers
            .get(HOST)
            .is_some_and(|host| origin.strip_suffix(host.as_bytes()).is_some_and(|scheme| scheme.ends_with(b"://")))
    };
    if headers.get(ORIGIN).is_some_and(|origin| !is_own(origin.as_bytes()) && !state.allowed_origins.contains(origin)) {
        return Reply::from(Refusal::new(
            403,
            "origin_not_allowed",
            "Start the post office with --allow-origin for this page.",
        ))
        .into_response();
    }
    match create_response(&request.map(drop)) {
        Ok(switching) => switching.map(|()| axum::body::Body::empty()),
        Err(cause) => Reply::from(Refusal::new(400, "not_a_websocket", format!("{cause}."))).into_response(),
    }
}

fn limits(read_buffer_bytes: usize, message_bytes: usize) -> Option<WebSocketConfig> {
    let config = WebSocketConfig::default().read_buffer_size(read_buffer_bytes).write_buffer_size(0);
    Some(config.max_message_size(Some(message_bytes)).max_frame_size(Some(message_bytes)))
}

/// Serves until the socket is closed, broken, silent or idle, or its place is wanted. After `stop`, only until all that it
/// has read is answered. `unread` came after the handshake.
pub async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    unread: Vec<u8>,
    state: &HttpState,
    places: &Arc<Places>,
    stop: impl Future,
) -> Option<()> {
    let (mut stream, mut session) =
        (Metered::new(stream, state.scheduler.load.clone()), Session::new(state.scheduler.clone(), places.clone()));
    let greeting = async {
        let mut socket = WebSocketStream::from_partially_read(
            &mut stream,
            unread,
            Role::Server,
            limits(UNTRUSTED_BYTES, UNTRUSTED_BYTES),
        )
        .await;
        let (answer, is_trusted) = session.greet(socket.next().await?.ok()?.to_text().ok()?).await?;
        socket.send(Message::text(answer)).await.ok()?;
        is_trusted.then_some(())
    };
    tokio::select! {
        greeted = timeout(UNTRUSTED_TIME.min(state.idle_timeout), greeting) => greeted.ok()??,
        () = places.wanted() => return None,
    }

    let mut socket =
        WebSocketStream::from_raw_socket(stream, Role::Server, limits(READ_BUFFER_BYTES, MAX_MESSAGE_BYTES)).await;
    let period = PING_EVERY.min(state.idle_timeout / 2);
    let (mut checks, mut stop) = (interval_at(Instant::now() + period, period), pin!(stop.fuse()));
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut is_stopping, mut busy_at) = (false, Instant::now());
    while !(is_stopping && session.is_answered()) {
        let is_idle = session.is_idle();
        tokio::select! {
            biased;
            // What is written is held until then, so that it counts as load.
            (message, _reservations) = session.next_message() => {
                if !message.is_empty() {
                    socket.send(Message::text(message)).await.ok()?;
                }
            }
            _ = &mut stop => is_stopping = true,
            message = socket.next(), if !is_stopping => {
                socket.get_mut().end_message();
                match message?.ok()? {
                    Message::Text(text) => session.take(&text).await?,
                    Message::Binary(_) => break,
                    _ => {}
                }
            }
            now = checks.tick(), if !is_stopping => {
                let stream = socket.get_ref();
                if stream.silence() > LONGEST_SILENCE || stream.message_time() > state.idle_timeout {
                    return None;
                }
                if session.take_activity() || !is_idle {
                    busy_at = now;
                } else if now - busy_at >= state.idle_timeout {
                    break;
                }
                socket.send(Message::Ping(Default::default())).await.ok()?;
            }
            () = places.wanted(), if is_idle => break,
        }
    }
    socket.close(None).await.ok()
}
