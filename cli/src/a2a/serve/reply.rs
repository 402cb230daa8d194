//! Writes an answer or a fault in the binding that the request came in.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use serde_json::Value;
use sortroom_core::json::to_text;
use sortroom_server::Reply;
use tokio::time::timeout;

use super::fault::{Fault, Kind};
use crate::a2a::{EVENT_STREAM, Version};

/// A reply is never silent for longer, since proxies and clients give up on one that is.
const PULSE: Duration = Duration::from_secs(15);
const JSON: &str = "application/json";

pub enum Answer {
    Card(Value),
    Now(Value),
    Later(BoxFuture<'static, Result<Value, Fault>>),
    Events(BoxStream<'static, Result<Value, Fault>>),
}

pub enum Binding {
    JsonRpc { id: Value, version: Version, streams: bool },
    Rest,
}

impl Binding {
    pub async fn reply(self, answer: Answer) -> Response {
        let result = match answer {
            Answer::Card(card) => return whole(200, JSON, to_text(&card)),
            Answer::Now(result) => result,
            Answer::Later(mut result) => match timeout(PULSE, &mut result).await {
                Ok(Ok(result)) => result,
                Ok(Err(fault)) => return self.refuse(fault),
                Err(_) => return self.slowly(result),
            },
            Answer::Events(events) => {
                return pulsed(EVENT_STREAM, ":\n\n", events.map(move |event| Ok(self.event(event))));
            }
        };
        whole(200, self.media_type(), self.text(Ok(result)))
    }

    pub fn refuse(self, fault: Fault) -> Response {
        match (&self, fault.kind) {
            (Self::Rest, _) | (_, Kind::Http(_)) => whole(fault.status(), self.media_type(), self.text(Err(fault))),
            // Clients of 0.3 take nothing but a stream for an answer.
            (Self::JsonRpc { version: Version::Old, streams: true, .. }, _) => {
                whole(200, EVENT_STREAM, self.event(Err(fault)))
            }
            _ => whole(200, JSON, self.text(Err(fault))),
        }
    }

    /// Spaces, and then the JSON. A fault that only a status could have told cuts the reply short.
    fn slowly(self, result: BoxFuture<'static, Result<Value, Fault>>) -> Response {
        let media_type = self.media_type();
        let text = result.map(move |result| match (&self, result) {
            (Self::Rest, Err(_)) => Err(io::ErrorKind::Interrupted.into()),
            (_, result) => Ok(self.text(result)),
        });
        pulsed(media_type, " ", stream::once(text))
    }

    fn media_type(&self) -> &'static str {
        if let Self::Rest = self { "application/a2a+json" } else { JSON }
    }

    fn text(&self, result: Result<Value, Fault>) -> String {
        let envelope = |id, field, value| format!(r#"{{"jsonrpc":"2.0","id":{id},"{field}":{}}}"#, to_text(&value));
        match (self, result) {
            (Self::JsonRpc { id, .. }, Ok(result)) => envelope(id, "result", result),
            (Self::JsonRpc { id, version, .. }, Err(fault)) => envelope(id, "error", fault.in_json_rpc(*version)),
            (Self::Rest, Ok(result)) => to_text(&result),
            (Self::Rest, Err(fault)) => format!(r#"{{"error":{}}}"#, fault.in_rest()),
        }
    }

    fn event(&self, event: Result<Value, Fault>) -> String {
        let is_named = event.is_err() && !matches!(self, Self::JsonRpc { version: Version::Old, .. });
        let mut data = self.text(event);
        // Some clients split a stream wherever Unicode would end a line.
        for end in ['\u{85}', '\u{2028}', '\u{2029}'] {
            if data.contains(end) {
                data = data.replace(end, &format!("\\u{:04x}", end as u32));
            }
        }
        format!("{}data: {data}\n\n", if is_named { "event: error\n" } else { "" })
    }
}

fn whole(status: u16, media_type: &'static str, body: String) -> Response {
    labelled(Reply { status, body }.into_response(), media_type)
}

/// Sends `filler` whenever `chunks` has been silent for a pulse.
fn pulsed(
    media_type: &'static str,
    filler: &'static str,
    chunks: impl Stream<Item = io::Result<String>> + Send + 'static,
) -> Response {
    let chunks = stream::unfold(Box::pin(chunks), move |mut chunks| async move {
        let chunk = timeout(PULSE, chunks.next()).await.unwrap_or_else(|_| Some(Ok(filler.into())))?;
        Some((chunk, chunks))
    });
    labelled(([("x-accel-buffering", "no")], Body::from_stream(chunks)).into_response(), media_type)
}

fn labelled(mut response: Response, media_type: &'static str) -> Response {
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
