//! `/mcp`: Streamable HTTP with no sessions, so that any server of several can take any request.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ORIGIN, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use futures_util::{StreamExt, stream};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sortroom::{Options, PostOffice, ProcessEnvironment, TokioHost};
use sortroom_core::host::{BoxFuture, Failure, Host, HttpReply, HttpRequest};
use sortroom_core::postoffice::config::DEFAULT_URL;
use sortroom_core::postoffice::{Client, MAX_REQUEST_BYTES};
use sortroom_server::Reply;
use sortroom_server::Scheduler;
use sortroom_server::http::bearer_token;
use tower_http::cors::{AllowHeaders, CorsLayer};

use super::Tools;
use super::caller::Caller;
use super::cancellations::Cancellations;

struct Endpoint {
    service: StreamableHttpService<Tools, NeverSessionManager>,
    host: Arc<InProcess>,
    origins: Vec<HeaderValue>,
    cancellations: Cancellations,
}

/// `origins` are those of `--allow-origin`.
pub fn routes(scheduler: &Scheduler, origins: Vec<HeaderValue>) -> Router {
    // A page that rebinds a name to this address has a foreign origin and no token, so any `Host` is safe.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST_BYTES);
    let cors = CorsLayer::new()
        .allow_origin(origins.clone())
        .allow_methods([Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([WWW_AUTHENTICATE]);
    let endpoint = Endpoint {
        service: StreamableHttpService::new(|| Ok(Tools(None)), Arc::default(), config),
        host: Arc::new(InProcess { scheduler: scheduler.clone(), tokio: TokioHost::default() }),
        origins,
        cancellations: Cancellations::new(),
    };
    Router::new().route("/mcp", any(serve).layer(cors)).with_state(Arc::new(endpoint))
}

/// Whoever made the request.
pub(super) fn caller(extensions: &rmcp::model::Extensions) -> Option<&Arc<Caller>> {
    extensions.get::<Parts>()?.extensions.get()
}

async fn serve(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    if request.headers().get_all(ORIGIN).iter().any(|origin| !endpoint.origins.contains(origin)) {
        let body = r#"{"error":"origin_not_allowed","detail":"Start the post office with --allow-origin."}"#;
        return Reply { status: 403, body: body.into() }.into_response();
    }
    let token = bearer_token(request.headers()).unwrap_or_default().to_owned();
    // An empty batch does nothing but have its token checked.
    let check = endpoint.host.scheduler.call(&token, b"[]").await;
    if check.status != 200 {
        return check.into_response();
    }
    let client = Client::new(endpoint.host.clone(), ProcessEnvironment, Options::new(DEFAULT_URL, &token));
    let caller = Arc::new(Caller::new(PostOffice::from(client.knowing_server_is_ours()), true));
    let cancelled = endpoint.cancellations.since_now();
    let mut request = endpoint.cancellations.overhear(&token, request).await;
    request.extensions_mut().insert(caller.clone());
    let response = endpoint.service.handle(request).await.into_response();
    let heeded = caller.request_with_marks().filter(|call| !cancelled.may_include(&token, call));
    match heeded.and_then(|call| caller.take_marks(&call)) {
        Some(marks) => response.map(|body| ending_with(body, async move { caller.mark(marks).await })),
        None => response,
    }
}

/// Runs `work` once the body has been written, and ends the body only then, so the client's next call comes after it.
fn ending_with(body: Body, work: impl Future<Output = ()> + Send + 'static) -> Body {
    let end = stream::once(work).filter_map(|()| std::future::ready(None));
    Body::from_stream(body.into_data_stream().chain(end))
}

/// Takes a client's calls to this server's own scheduler, whatever their URL.
struct InProcess {
    scheduler: Scheduler,
    tokio: TokioHost,
}

impl Host for InProcess {
    fn send(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpReply, Failure>> {
        let scheduler = self.scheduler.clone();
        Box::pin(async move {
            let reply =
                scheduler.call(request.authorization.trim_start_matches("Bearer "), request.body.as_bytes()).await;
            Ok(HttpReply { status: reply.status, has_protocol: true, body: reply.body.into(), ..HttpReply::default() })
        })
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.tokio.sleep(ms)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.tokio.spawn(task);
    }

    fn now_ms(&self) -> u64 {
        self.tokio.now_ms()
    }

    fn steady_ms(&self) -> u64 {
        self.tokio.steady_ms()
    }

    fn random(&self) -> u64 {
        self.tokio.random()
    }
}
