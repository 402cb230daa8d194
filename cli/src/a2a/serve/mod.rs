//! `/a2a/NAME`. Tasks are only in the database, so any server of several can take any request.

mod acks;
mod caller;
mod card;
mod fault;
mod list;
mod operations;
mod reply;
mod request;
mod send;
mod tasks;

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, RawPathParams, State};
use axum::http::header::{HOST, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method};
use axum::response::Response;
use axum::routing::any;
use sortroom_server::Scheduler;
use sortroom_server::http::bearer_token;
use tower_http::cors::{AllowHeaders, CorsLayer};

use self::acks::Acks;
use self::caller::Caller;
use self::fault::{Fault, Kind};
use self::reply::Binding;
use super::CARD_PATH;

struct Endpoint {
    scheduler: Scheduler,
    acks: Acks,
    public_url: Option<String>,
    is_secure: bool,
}

/// Reads `--public-url`.
pub fn public_url(text: &str) -> Result<String, String> {
    let url = super::http_url(text)?;
    match url.query().or(url.fragment()) {
        Some(_) => Err("it takes no query or fragment".into()),
        None => Ok(url.as_str().trim_end_matches('/').into()),
    }
}

pub fn routes(scheduler: &Scheduler, origins: Vec<HeaderValue>, public_url: Option<String>, is_secure: bool) -> Router {
    let cors = CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([WWW_AUTHENTICATE, RETRY_AFTER]);
    let paths = ["/a2a/{agent}", "/a2a/{agent}/", "/a2a/{agent}/{*path}"];
    let router = paths.into_iter().fold(Router::new(), |router, path| router.route(path, any(serve)));
    let endpoint = Endpoint { scheduler: scheduler.clone(), acks: Acks::default(), public_url, is_secure };
    // The server has already bounded the body.
    router.route_layer(DefaultBodyLimit::disable()).route_layer(cors).with_state(Arc::new(endpoint))
}

impl Endpoint {
    fn url_for(&self, head: &Parts) -> String {
        self.public_url.clone().unwrap_or_else(|| {
            let host = head.headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
            let scheme = if self.is_secure { "https" } else { "http" };
            format!("{scheme}://{}", host.as_ref().map_or("localhost", Authority::as_str))
        })
    }
}

async fn serve(State(endpoint): State<Arc<Endpoint>>, params: RawPathParams, head: Parts, body: Bytes) -> Response {
    let param = |name| params.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value);
    let (agent, path) = (param("agent"), param("path"));
    let caller = Arc::new(Caller {
        scheduler: endpoint.scheduler.clone(),
        acks: endpoint.acks.clone(),
        token: bearer_token(&head.headers).unwrap_or_default().into(),
        agent: agent.into(),
        office_url: endpoint.url_for(&head),
    });
    let mut binding = Binding::Rest;
    let answer = async {
        if path == CARD_PATH && head.method == Method::GET {
            return card::card(&caller, request::version(&head).ok()).await;
        }
        if [agent, path].join("/") == CARD_PATH {
            let hint = format!("A card is at /a2a/NAME/{CARD_PATH}. The JavaScript SDK needs a / after NAME.");
            return Err(Fault::new(Kind::Http(404), hint));
        }
        let call = match path {
            "" if head.method == Method::POST => request::json_rpc(&head, body, &mut binding),
            _ => request::rest(&head, path, body),
        };
        operations::carry_out(caller.clone(), call?).await
    };
    match answer.await {
        Ok(answer) => binding.reply(answer).await,
        // Whatever else is wrong, a caller with no token learns only that.
        Err(fault) => binding.refuse(caller.check_token().await.err().unwrap_or(fault)),
    }
}
