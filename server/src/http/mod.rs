//! The post office over HTTP.

mod activity;
mod bodies;
mod connections;
mod files;
mod places;
mod socket;
mod tls;
mod write_timeout;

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
pub(crate) use connections::Acceptor;
use places::Places;
use sortroom_core::postoffice::frames::{SOCKET_HEADER, SOCKET_PATH};
use sortroom_core::postoffice::{CALL_PATH, PROTOCOL_HEADER};
pub use tls::TlsFiles;
use tower_http::cors::CorsLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::Scheduler;
use crate::call::{self, Calls};
use crate::load::Reservation;
use crate::refusal::{Refusal, Reply};

/// Gives the id of the database that is served, by which an operator's command can tell that it has another.
pub const DATABASE_PATH: &str = "/database";
const JSON: &str = "application/json";
const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";
const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct HttpState {
    pub scheduler: Scheduler,
    pub idle_timeout: Duration,
    pub database_id: Arc<str>,
    pub allowed_origins: Arc<[HeaderValue]>,
}

/// The post office's own routes beside the program's `extra` ones.
pub(crate) fn router(state: HttpState, extra: Router) -> Router {
    let wrong_method = async || Reply::from(Refusal::new(405, "method_not_allowed", "Calls are sent with POST."));
    let wrong_path = async || Reply::from(Refusal::new(404, "unknown_path", format!("Calls go to POST {CALL_PATH}.")));
    let mut router = Router::new()
        .route(CALL_PATH, post(call).fallback(wrong_method))
        .route(SOCKET_PATH, get(socket::upgrade))
        .route("/healthz", get(health))
        .route(DATABASE_PATH, post(async |State(state): State<HttpState>| state.database_id.to_string()))
        .route("/metrics", get(metrics))
        .merge(files::routes())
        .with_state(state.clone());
    if !state.allowed_origins.is_empty() {
        let cors = CorsLayer::new()
            .allow_origin(state.allowed_origins.to_vec())
            .allow_methods([Method::GET, Method::POST])
            .allow_headers([AUTHORIZATION, CONTENT_TYPE])
            .expose_headers([
                HeaderName::from_static(PROTOCOL_HEADER),
                HeaderName::from_static(SOCKET_HEADER),
                RETRY_AFTER,
            ])
            .max_age(Duration::from_secs(7200));
        router = router.layer(cors);
    }
    marked(router.merge(extra.layer(from_fn_with_state(state, bodies::bound))).fallback(wrong_path))
}

/// For connections past the limit.
fn turn_away(places: Arc<Places>) -> Router {
    marked(Router::new().fallback(move || std::future::ready(closing(places.refuse()))))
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
    let (scheme, token) = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn call(State(state): State<HttpState>, request: Request) -> Response {
    let reservation = state.scheduler.reserve();
    // The request's head and text are freed before the reply is awaited, which may take a minute.
    let reply = {
        let (head, body) = request.into_parts();
        let body = match bodies::read(body, &reservation, state.idle_timeout).await {
            Ok(body) => body,
            Err(refusal) => return closing(refusal),
        };
        let Some(token) = bearer_token(&head.headers) else {
            return Reply::from(Refusal::unauthorized()).into_response();
        };
        state.scheduler.submit(token, call::Request::parse(&body), &reservation)
    };
    let reply = reply.await;
    // The offer is not in `Upgrade`, which some proxies pass on to HTTP/2 clients that then refuse the reply.
    let mut response = respond(reply, JSON, reservation);
    response.headers_mut().insert(const { HeaderName::from_static(SOCKET_HEADER) }, HeaderValue::from_static("1"));
    response
}

async fn metrics(State(state): State<HttpState>, headers: HeaderMap) -> Response {
    let reservation = state.scheduler.reserve();
    let reply = state
        .scheduler
        .submit(bearer_token(&headers).unwrap_or_default(), call::Request(Calls::Metrics), &reservation)
        .await;
    let media_type = if reply.status == 200 { PROMETHEUS_TEXT } else { JSON };
    respond(reply, media_type, reservation)
}

async fn health(State(state): State<HttpState>) -> Reply {
    let probe = state.scheduler.submit("", call::Request(Calls::Health), &state.scheduler.reserve());
    match tokio::time::timeout(HEALTH_TIMEOUT, probe).await {
        Ok(reply) => reply,
        Err(_) => Refusal::new(503, "stalled", "The post office has not reached its database for 5 seconds.").into(),
    }
}

fn respond(reply: Reply, media_type: &'static str, reservation: Arc<Reservation>) -> Response {
    reservation.release_request();
    response(reply.status, media_type, bodies::held(reply.body, reservation))
}

fn response(status: u16, media_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    if status == 401 {
        headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    if matches!(status, 429 | 503) {
        headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        response(self.status, JSON, self.body.into())
    }
}
