//! The post office over HTTP.

mod connections;
mod desk;

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
pub(crate) use connections::serve;
pub use desk::Desk;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use sortroom_core::postoffice::{CALL_PATH, MAX_REQUEST_BYTES, PROTOCOL_HEADER};
use tower_http::cors::CorsLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::refusal::{Refusal, Reply};

/// Long enough for the largest request on a slow line.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// The post office's own routes beside the program's `extra` ones.
pub(crate) fn router(desk: Desk, extra: Router, allowed_origins: Vec<HeaderValue>) -> Router {
    let protocol = HeaderName::from_static(PROTOCOL_HEADER);
    let wrong_method = async || Reply::from(Refusal::new(405, "method_not_allowed", "Calls are sent with POST."));
    let wrong_path = async || Reply::from(Refusal::new(404, "unknown_path", format!("Calls go to POST {CALL_PATH}.")));
    let mut router = Router::new().route(CALL_PATH, post(call).fallback(wrong_method)).with_state(desk);
    if !allowed_origins.is_empty() {
        let cors = CorsLayer::new()
            .allow_origin(allowed_origins)
            .allow_methods([Method::POST])
            .allow_headers([AUTHORIZATION, CONTENT_TYPE])
            .expose_headers([protocol.clone(), RETRY_AFTER])
            .max_age(Duration::from_secs(7200));
        router = router.layer(cors);
    }
    router
        .merge(extra)
        .fallback(wrong_path)
        .layer(SetResponseHeaderLayer::overriding(protocol, HeaderValue::from_static("1")))
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn call(State(desk): State<Desk>, request: Request) -> Result<Reply, Reply> {
    let (head, body) = request.into_parts();
    let body = read_body(body).await?;
    Ok(desk.call(bearer_token(&head.headers).ok_or_else(Refusal::unauthorized)?, &body).await)
}

async fn read_body(body: Body) -> Result<axum::body::Bytes, Refusal> {
    let too_large = || Refusal::new(413, "request_too_large", "The request is over the limit of 4 MiB.");
    if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, MAX_REQUEST_BYTES).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) | Err(_) => {
            Err(Refusal::new(408, "request_incomplete", "The request's body did not arrive whole in time."))
        }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let mut response = Response::new(Body::from(self.body));
        *response.status_mut() = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        match self.status {
            401 => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            429 | 503 => headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
            _ => None,
        };
        response
    }
}
