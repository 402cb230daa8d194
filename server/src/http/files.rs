//! Uploads and downloads over HTTP.

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONNECTION, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::stream::try_unfold;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sortroom_core::json::to_text;
use sortroom_core::postoffice::FILES_PATH;
use sortroom_core::postoffice::frames::SOCKET_HEADER;
use sortroom_core::postoffice::wire::Attachment;
use tokio::time::{Instant, timeout_at};
use tower_http::set_header::SetResponseHeaderLayer;

use super::{HttpState, bearer_token, bodies};
use crate::refusal::{Refusal, Reply};
use crate::store::PIECE_BYTES;
use crate::transfers::{Upload, check_size};

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub fn routes() -> Router<HttpState> {
    let wrong_method = async || {
        let detail = format!("Upload with POST {FILES_PATH}, and download with GET {FILES_PATH}/ID.");
        Reply::from(Refusal::new(405, "method_not_allowed", detail))
    };
    Router::new()
        .route(FILES_PATH, post(upload).fallback(wrong_method))
        .route(&format!("{FILES_PATH}/{{id}}"), get(download).fallback(wrong_method))
        .route(&format!("{FILES_PATH}/{{id}}/about"), get(about).fallback(wrong_method))
        .route_layer(SetResponseHeaderLayer::overriding(
            HeaderName::from_static(SOCKET_HEADER),
            HeaderValue::from_static("1"),
        ))
        .route_layer(SetResponseHeaderLayer::overriding(CACHE_CONTROL, HeaderValue::from_static("no-store")))
        .route_layer(SetResponseHeaderLayer::overriding(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")))
}

fn described(file: &Attachment) -> Reply {
    Reply::ok([r#"{"file":"#, &to_text(file), "}"].concat())
}

async fn upload(State(state): State<HttpState>, request: Request) -> Response {
    match store(&state, request).await {
        Ok(file) => described(&file).into_response(),
        // The body may not have been read to its end.
        Err(refusal) => ([(CONNECTION, "close")], refusal).into_response(),
    }
}

async fn store(state: &HttpState, request: Request) -> Result<Attachment, Reply> {
    let (head, body) = request.into_parts();
    let query = head.uri.query().unwrap_or_default().as_bytes();
    let field =
        |name| form_urlencoded::parse(query).find(|(field, _)| field == name).map(|(_, value)| value.into_owned());
    let content_type = || head.headers.get(CONTENT_TYPE)?.to_str().ok().map(String::from);
    let (name, media_type) = (field("name"), field("type").or_else(content_type));
    let rejected = |detail: String| Refusal::new(400, "file_rejected", detail);
    let token = bearer_token(&head.headers).unwrap_or_default();
    let mut upload = state.scheduler.upload(token, name.as_deref(), media_type.as_deref()).await?;
    let declared = field("size").map(|size| size.parse::<u64>()).transpose();
    let declared = declared.map_err(|_| rejected("`size` must be a whole number of bytes.".into()))?;
    check_size(body.size_hint().lower().max(declared.unwrap_or(0)))?;
    let size = pour(body, &mut upload, state.idle_timeout).await?;
    match declared.filter(|declared| *declared != size as u64) {
        Some(declared) => Err(rejected(format!("`size` is {declared}, but {size} bytes came.")).into()),
        None => upload.finish().await,
    }
}

/// Each piece's worth must come within `timeout`, not counting our own time. Gives the size.
async fn pour(mut body: Body, upload: &mut Upload, timeout: Duration) -> Result<usize, Reply> {
    let (mut size, mut deadline) = (0, Instant::now() + timeout);
    while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| bodies::incomplete())? {
        let Ok(bytes) = frame.map_err(|_| bodies::incomplete())?.into_data() else { continue };
        let began = Instant::now();
        upload.write(&bytes).await?;
        let ends_piece = size % PIECE_BYTES + bytes.len() >= PIECE_BYTES;
        deadline = if ends_piece { Instant::now() + timeout } else { deadline + began.elapsed() };
        size += bytes.len();
    }
    Ok(size)
}

async fn about(State(state): State<HttpState>, Path(id): Path<String>, headers: HeaderMap) -> Result<Reply, Reply> {
    Ok(described(&state.scheduler.download(bearer_token(&headers).unwrap_or_default(), &id).await?.attachment))
}

/// Whatever a file says of itself, a browser is to save it and never to run or show it.
async fn download(
    State(state): State<HttpState>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Reply> {
    let download = state.scheduler.download(bearer_token(&headers).unwrap_or_default(), &id).await?;
    let Attachment { name, size, .. } = &download.attachment;
    let name = name.replace(|c: char| c.is_control() || matches!(c, '/' | '\\'), "_");
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (CONTENT_LENGTH, size.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&name, ESCAPED_IN_NAMES))),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox".into()),
    ];
    // A failure cuts the reply short of its length, which no client takes for the file.
    let pieces = try_unfold(download, |mut download| async move {
        let piece = download.next_piece().await.map_err(|refusal| std::io::Error::other(refusal.body))?;
        Ok::<_, std::io::Error>(piece.map(|piece| (piece, download)))
    });
    Ok((headers, Body::from_stream(pieces)).into_response())
}
