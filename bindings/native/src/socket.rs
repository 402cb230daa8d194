//! The WebSocket, on tungstenite. reqwest makes its connection, so that it is trusted exactly as a POST's is.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures_util::future::{MaybeDone, maybe_done};
use futures_util::{FutureExt, SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use sortroom_core::host::{BoxFuture, MAX_REPLY_BYTES, WebSocket};
use tokio::time::{Instant, sleep};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::http;

/// tungstenite clears this much before each read.
const READ_BYTES: usize = 16 << 10;
const TICK: Duration = Duration::from_secs(1);
/// The server pings every 5 s and gives up after 20 s, so after a longer pause it may be closing just as we send.
const LONGEST_PAUSE: Duration = Duration::from_secs(13);

type Stream = WebSocketStream<reqwest::Upgraded>;

/// It has no task of its own: whoever polls it for messages also moves what it has to send.
pub(crate) struct Socket {
    stream: MaybeDone<BoxFuture<'static, Result<Stream, String>>>,
    outgoing: VecDeque<String>,
    left_alone: BoxFuture<'static, ()>,
    poller: Waker,
}

impl Socket {
    pub fn open(url: &str) -> Box<dyn WebSocket> {
        Box::new(Self {
            stream: maybe_done(connect(url.replacen("ws", "http", 1)).boxed()),
            outgoing: VecDeque::new(),
            left_alone: left_alone().boxed(),
            poller: Waker::noop().clone(),
        })
    }
}

impl WebSocket for Socket {
    fn send(&mut self, message: String) {
        self.outgoing.push_back(message);
        self.poller.wake_by_ref();
    }

    fn poll_message(&mut self, context: &mut Context) -> Poll<Result<String, String>> {
        self.poller.clone_from(context.waker());
        ready!(self.stream.poll_unpin(context));
        let stream = match Pin::new(&mut self.stream).output_mut().expect("the output is never taken") {
            Ok(stream) => stream,
            Err(cause) => return Poll::Ready(Err(cause.clone())),
        };
        // A failure to write waits until the replies that came before it have been read.
        let written = write(stream, &mut self.outgoing, context);
        while let Poll::Ready(message) = stream.poll_next_unpin(context) {
            match message {
                Some(Ok(Message::Text(text))) => return Poll::Ready(Ok(text.as_str().to_owned())),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                Some(Err(error)) => return Poll::Ready(Err(error.to_string())),
                _ => return Poll::Ready(Err("the socket was closed".into())),
            }
        }
        if let Poll::Ready(Err(error)) = written {
            return Poll::Ready(Err(error.to_string()));
        }
        self.left_alone.poll_unpin(context).map(|()| Err("this process did not attend to its socket".into()))
    }
}

fn write(stream: &mut Stream, outgoing: &mut VecDeque<String>, context: &mut Context) -> Poll<tungstenite::Result<()>> {
    loop {
        ready!(stream.poll_ready_unpin(context))?;
        match outgoing.pop_front() {
            Some(message) => stream.start_send_unpin(Message::text(message))?,
            None => return stream.poll_flush_unpin(context),
        }
    }
}

/// Ready once the runtime has not run for long, as between the calls of a blocking client.
async fn left_alone() {
    loop {
        let began = Instant::now();
        sleep(TICK).await;
        if began.elapsed() > LONGEST_PAUSE {
            return;
        }
    }
}

async fn connect(url: String) -> Result<Stream, String> {
    let is_secure = http::is_secure(&url);
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_secure && ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"].into_iter().any(is_set) {
        return Err("a proxy is set".into());
    }
    let key = generate_key();
    let request = http::client(is_secure)?.get(url).header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
    let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(http::causes)?;
    if response.headers().get(SEC_WEBSOCKET_ACCEPT).is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
        return Err(format!("the upgrade was answered with {}", response.status()));
    }
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BYTES)
        .max_message_size(Some(MAX_REPLY_BYTES))
        .max_frame_size(Some(MAX_REPLY_BYTES));
    Ok(Stream::from_raw_socket(response.upgrade().await.map_err(http::causes)?, Role::Client, Some(config)).await)
}
