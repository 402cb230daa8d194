//! Reads requests and holds replies, each within its request's reservation.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use sortroom_core::postoffice::MAX_REQUEST_BYTES;

use super::{HttpState, closing};
use crate::load::Reservation;
use crate::refusal::Refusal;

/// Bytes are counted as they arrive, so that a length that is only declared takes no room from others.
pub async fn read(mut body: Body, reservation: &Reservation, timeout: Duration) -> Result<Vec<u8>, Refusal> {
    let reading = async {
        let mut bytes = Vec::new();
        while body.size_hint().lower() <= MAX_REQUEST_BYTES as u64 && bytes.len() <= MAX_REQUEST_BYTES {
            let Some(frame) = body.frame().await else { return Ok(bytes) };
            if let Some(data) = frame.map_err(|_| incomplete())?.data_ref() {
                reservation.add_request(data.len())?;
                bytes.extend_from_slice(data);
            }
        }
        Err(too_large())
    };
    tokio::time::timeout(timeout, reading).await.unwrap_or_else(|_| Err(incomplete()))
}

pub fn incomplete() -> Refusal {
    Refusal::new(408, "request_incomplete", "The request's body did not arrive whole in time.")
}

pub fn too_large() -> Refusal {
    Refusal::new(413, "request_too_large", "The request is over the limit of 4 MiB.")
}

/// A body that keeps its reservation open until the last byte is written, or the connection is gone.
pub fn held(content: impl AsRef<[u8]> + Send + 'static, reservation: Arc<Reservation>) -> Body {
    struct Held<T> {
        content: T,
        _reservation: Arc<Reservation>,
    }
    impl<T: AsRef<[u8]>> AsRef<[u8]> for Held<T> {
        fn as_ref(&self) -> &[u8] {
            self.content.as_ref()
        }
    }
    Bytes::from_owner(Held { content, _reservation: reservation }).into()
}

/// Puts the program's own routes under the same bounds as calls.
pub async fn bound(State(state): State<HttpState>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let reservation = state.scheduler.reserve();
    let body = match read(body, &reservation, state.idle_timeout).await {
        Ok(body) => body,
        Err(refusal) => return closing(refusal),
    };
    reservation.start_waiting();
    let (head, body) = next.run(Request::from_parts(head, body.into())).await.into_parts();
    reservation.release_request();
    // A stream has no size to count. Nor is a page counted, which anyone may ask for and which is never copied.
    let is_json = head.headers.get(CONTENT_TYPE).is_some_and(|media_type| media_type.as_bytes().ends_with(b"json"));
    if body.size_hint().exact().is_none() || !is_json {
        return Response::from_parts(head, body);
    }
    let content = body.collect().await.map(|collected| collected.to_bytes()).unwrap_or_default();
    reservation.add_reply(content.len());
    Response::from_parts(head, held(content, reservation))
}
