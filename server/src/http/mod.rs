//! The post office over HTTP.

mod bodies;
mod connections;
mod desk;
mod impatient;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
pub(crate) use connections::Door;
pub use desk::Desk;
use sortroom_core::postoffice::{CALL_PATH, PROTOCOL_HEADER};
pub use tls::TlsFiles;
use tower_http::cors::CorsLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::call::{self, Calls};
use crate::load::{Load, Tab};
use crate::refusal::{Refusal, Reply};

const JSON: &str = "application/json";
const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";
const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Office {
    pub desk: Desk,
    pub idle_timeout: Duration,
}

/// The post office's own routes beside the program's `extra` ones.
pub(crate) fn router(office: Office, extra: Router, allowed_origins: Vec<HeaderValue>) -> Router {
    let wrong_method = async || Reply::from(Refusal::new(405, "method_not_allowed", "Calls are sent with POST."));
    let wrong_path = async || Reply::from(Refusal::new(404, "unknown_path", format!("Calls go to POST {CALL_PATH}.")));
    let mut router = Router::new()
        .route(CALL_PATH, post(call).fallback(wrong_method))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .with_state(office.clone());
    if !allowed_origins.is_empty() {
        let cors = CorsLayer::new()
            .allow_origin(allowed_origins)
            .allow_methods([Method::POST])
            .allow_headers([AUTHORIZATION, CONTENT_TYPE])
            .expose_headers([HeaderName::from_static(PROTOCOL_HEADER), RETRY_AFTER])
            .max_age(Duration::from_secs(7200));
        router = router.layer(cors);
    }
    marked(router.merge(extra.layer(from_fn_with_state(office, bodies::bound))).fallback(wrong_path))
}

/// For connections past the limit.
fn turn_away(load: Arc<Load>, limit: usize) -> Router {
    let cause = format!("it has reached its limit of {limit} connections");
    marked(Router::new().fallback(move || std::future::ready(closing(load.refuse(&cause)))))
}

/// Refuses a request whose body was not read to its end, so that its connection cannot be used again.
fn closing(refusal: Refusal) -> Response {
    ([(CONNECTION, "close")], Reply::from(refusal)).into_response()
}

fn marked(router: Router) -> Router {
    router.layer(SetResponseHeaderLayer::overriding(
        HeaderName::from_static(PROTOCOL_HEADER),
        HeaderValue::from_static("1"),
    ))
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn call(State(office): State<Office>, request: Request) -> Response {
    let tab = office.desk.open_tab();
    // The request's head and text are freed before the reply is awaited, which may take a minute.
    let reply = {
        let (head, body) = request.into_parts();
        let body = match bodies::read(body, &tab, office.idle_timeout).await {
            Ok(body) => body,
            Err(refusal) => return closing(refusal),
        };
        let Some(token) = bearer_token(&head.headers) else {
            return Reply::from(Refusal::unauthorized()).into_response();
        };
        office.desk.submit(token, call::Request::parse(&body), &tab)
    };
    respond(reply.await, JSON, tab)
}

async fn metrics(State(office): State<Office>, headers: HeaderMap) -> Response {
    let tab = office.desk.open_tab();
    let reply =
        office.desk.submit(bearer_token(&headers).unwrap_or_default(), call::Request(Calls::Metrics), &tab).await;
    let media_type = if reply.status == 200 { PROMETHEUS_TEXT } else { JSON };
    respond(reply, media_type, tab)
}

/// To refuse a token, the engine must take a turn and the database must answer.
async fn health(State(office): State<Office>) -> Reply {
    match tokio::time::timeout(HEALTH_TIMEOUT, office.desk.call("", b"[]")).await {
        Ok(Reply { status: 401, .. }) => Reply { status: 200, body: r#"{"status":"ok"}"#.into() },
        Ok(trouble) => Reply { status: 503, ..trouble },
        Err(_) => Refusal::new(503, "stalled", "The post office has taken no turn for 5 seconds.").into(),
    }
}

fn respond(reply: Reply, media_type: &'static str, tab: Arc<Tab>) -> Response {
    tab.release_request();
    response(reply.status, media_type, bodies::held(reply.body, tab))
}

fn response(status: u16, media_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    match status {
        401 => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        429 | 503 => headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
        _ => None,
    };
    response
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        response(self.status, JSON, self.body.into())
    }
}
