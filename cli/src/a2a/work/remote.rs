//! Calls to an A2A agent. Nothing here knows the post office's token.

use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Body, RequestBuilder, Response, StatusCode, Url};
use serde_json::{Value, json};
use sortroom::TokioHost;
use sortroom_core::json::to_text;
use sse_stream::SseStream;

use super::Trouble;
use super::card::{Interface, interface};
use crate::a2a::event::Event;
use crate::a2a::{CARD_PATH, EVENT_STREAM, Method, VERSION_HEADER, Version, json};

/// Room for the largest file, as base64.
const MAX_REPLY_BYTES: usize = 128 << 20;
/// For all but a send, which some agents answer only when they are done.
const TIMEOUT: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";

pub type Events = BoxStream<'static, Result<Event, Trouble>>;

pub struct Remote {
    card_url: Url,
    headers: HeaderMap,
    host: TokioHost,
}

fn with_path<'a>(mut url: Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments.into_iter().filter(|segment| !segment.is_empty()));
    }
    url
}

fn down(cause: impl Into<anyhow::Error>) -> Trouble {
    Trouble::Down(format!("The A2A agent cannot be reached: {:#}.", cause.into()))
}

fn unreadable(cause: String) -> Trouble {
    Trouble::Failed(format!("The A2A agent's reply cannot be read: {cause}."))
}

impl Remote {
    /// `url` is the agent's, or its card's.
    pub fn new(url: Url, headers: HeaderMap) -> Self {
        let card_url = if url.path().ends_with(".json") { url } else { with_path(url, CARD_PATH.split('/')) };
        Self { card_url, headers, host: TokioHost::default() }
    }

    pub async fn interface(&self) -> Result<Interface, Trouble> {
        let unusable = |why: &str| Trouble::Unusable(format!("The A2A agent's card at {} {why}.", self.card_url));
        let response =
            send(self.request(reqwest::Method::GET, self.card_url.clone(), Version::New)?.timeout(TIMEOUT)).await?;
        if !response.status().is_success() {
            return Err(unusable(&format!("gave {}", response.status())));
        }
        let card = json::parse(&bytes(response).await?).map_err(|cause| unusable(&format!("is not JSON: {cause}")))?;
        let interface = interface(&card, &self.card_url);
        let interface = interface.ok_or_else(|| unusable("offers neither JSON-RPC nor, in 1.0, HTTP+JSON"))?;
        if !self.headers.is_empty() && interface.url.origin() != self.card_url.origin() {
            return Err(unusable(&format!("names {}, and --a2a-header goes only to the host in --a2a", interface.url)));
        }
        Ok(interface)
    }

    fn request(&self, method: reqwest::Method, url: Url, version: Version) -> Result<RequestBuilder, Trouble> {
        let client = self.host.http_client(url.as_str()).map_err(Trouble::Unusable)?;
        Ok(client.request(method, url).headers(self.headers.clone()).header(VERSION_HEADER, version.number()))
    }

    /// Nothing is sent until the events are polled. All but a stream have one.
    pub fn call(&self, to: &Interface, method: Method, mut params: Value, traceparent: Option<&str>) -> Events {
        let id = params["id"].as_str().unwrap_or_default().to_owned();
        let at = |path: [&str; 2]| with_path(to.url.clone(), [&*to.tenant, path[0], path[1]]);
        if !to.tenant.is_empty() {
            params["tenant"] = to.tenant.as_str().into();
        }
        let (url, body) = match method {
            _ if !to.is_rest => {
                let call = json!({ "jsonrpc": "2.0", "id": 1, "method": method.name(to.version), "params": params });
                (to.url.clone(), Some(call))
            }
            Method::Send => (at(["", "message:send"]), Some(params)),
            Method::Stream => (at(["", "message:stream"]), Some(params)),
            Method::Cancel => (at(["tasks", &format!("{id}:cancel")]), Some(params)),
            _ => (at(["tasks", &id]), None),
        };
        let http_method = if body.is_some() { reqwest::Method::POST } else { reqwest::Method::GET };
        let request = self.request(http_method, url, to.version).map(|mut request| {
            if let Some(body) = body {
                request = request.header(CONTENT_TYPE, JSON).body(to_text(&body));
            }
            if let Some(traceparent) = traceparent {
                request = request.header("traceparent", traceparent);
            }
            match method {
                Method::Stream => request.header(ACCEPT, EVENT_STREAM),
                Method::Send => request,
                _ => request.timeout(TIMEOUT),
            }
        });
        async { events(send(request?).await?).await }.try_flatten_stream().boxed()
    }
}

async fn send(request: RequestBuilder) -> Result<Response, Trouble> {
    let response = request.send().await.map_err(down)?;
    let gave = format!("The A2A agent at {} gave {}.", response.url(), response.status());
    match response.status().as_u16() {
        408 | 429 | 502..=504 => Err(Trouble::Down(gave)),
        401 | 403 => Err(Trouble::Unusable(gave + " Give its credentials with --a2a-header.")),
        300..=399 => Err(Trouble::Unusable(gave + " Redirects are not followed.")),
        _ => Ok(response),
    }
}

fn limited(response: Response) -> Limited<Body> {
    Limited::new(response.into(), MAX_REPLY_BYTES)
}

async fn bytes(response: Response) -> Result<Vec<u8>, Trouble> {
    match limited(response).collect().await {
        Ok(body) => Ok(body.to_bytes().into()),
        Err(cause) if cause.is::<LengthLimitError>() => Err(unreadable("it is over the limit of 128 MiB".into())),
        Err(cause) => Err(down(anyhow::anyhow!(cause))),
    }
}

async fn events(response: Response) -> Result<Events, Trouble> {
    let status = response.status();
    if response.headers().get(CONTENT_TYPE).is_none_or(|kind| !kind.as_bytes().starts_with(EVENT_STREAM.as_bytes())) {
        return Ok(stream::iter([event(&bytes(response).await?, status)]).boxed());
    }
    let body = limited(response).map_err(std::io::Error::other);
    let events = SseStream::new(body).map_err(|_| Trouble::Cut).try_filter_map(move |sse| async move {
        sse.data.filter(|data| !data.is_empty()).map(|data| event(data.as_bytes(), status)).transpose()
    });
    Ok(events.boxed())
}

/// Reads a reply of either binding.
fn event(bytes: &[u8], status: StatusCode) -> Result<Event, Trouble> {
    let reply = json::parse(bytes);
    if let Some(error) = reply.as_ref().ok().and_then(|reply| reply.get("error")).filter(|error| !error.is_null()) {
        let details = error["details"].as_array().into_iter().flatten();
        if error["code"] == -32001 || details.clone().any(|detail| detail["reason"] == "TASK_NOT_FOUND") {
            return Err(Trouble::Forgotten);
        }
        let message = error["message"].as_str().map_or_else(|| error.to_string(), String::from);
        return Err(Trouble::Failed(format!("The A2A agent gave an error: {message}")));
    }
    match status {
        StatusCode::NOT_FOUND => Err(Trouble::Unusable("The address in the A2A agent's card gave 404.".into())),
        _ if !status.is_success() => Err(Trouble::Failed(format!("The A2A agent gave {status}."))),
        _ => {
            let mut reply = reply.map_err(unreadable)?;
            Event::read(reply.get_mut("result").map(Value::take).unwrap_or(reply)).map_err(unreadable)
        }
    }
}
