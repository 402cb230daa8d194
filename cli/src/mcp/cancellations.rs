//! Before revision 2026-07-28 a client cancels a call with a second request, and may leave the first one open and
//! unheeded. With no sessions, the library does not pass such a notice on.

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::Request;
use rmcp::model::RequestId;
use serde::Deserialize;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::sync::broadcast::{Receiver, Sender};

const MAX_NOTICE_BYTES: usize = 4096;
const KEPT_NOTICES: usize = 1024;

/// The token of each client that cancelled a call, and the call's id.
pub struct Cancellations(Sender<(String, RequestId)>);

/// The cancellations since a request began.
pub struct Since(Receiver<(String, RequestId)>);

#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
enum Notice {
    #[serde(rename = "notifications/cancelled", rename_all = "camelCase")]
    Cancelled { request_id: RequestId },
}

impl Cancellations {
    pub fn new() -> Self {
        Self(Sender::new(KEPT_NOTICES))
    }

    pub fn since_now(&self) -> Since {
        Since(self.0.subscribe())
    }

    /// Takes note of the request if it is a cancellation, and gives it back.
    pub async fn overhear(&self, token: &str, request: Request) -> Request {
        if request.body().size_hint().upper().is_none_or(|bytes| bytes > MAX_NOTICE_BYTES as u64) {
            return request;
        }
        let (parts, body) = request.into_parts();
        // A body that breaks off is refused further on, as an empty one.
        let bytes = to_bytes(body, MAX_NOTICE_BYTES).await.unwrap_or_default();
        if let Ok(Notice::Cancelled { request_id }) = serde_json::from_slice(&bytes) {
            let _ = self.0.send((token.into(), request_id));
        }
        Request::from_parts(parts, Body::from(bytes))
    }
}

impl Since {
    /// True when in doubt, which costs only that some mail is shown as new twice.
    pub fn may_include(mut self, token: &str, call: &RequestId) -> bool {
        loop {
            match self.0.try_recv() {
                Ok((whose, which)) if whose != token || which != *call => {}
                Ok(_) | Err(TryRecvError::Lagged(_)) => return true,
                Err(TryRecvError::Empty | TryRecvError::Closed) => return false,
            }
        }
    }
}
