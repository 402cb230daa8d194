//! Effects on tokio and reqwest.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect::Policy;
use sortroom_core::host::{BoxFuture, Failure, Host, HttpReply, HttpRequest, MAX_REPLY_BYTES};
use sortroom_core::postoffice::PROTOCOL_HEADER;
use tokio::time::Instant;

/// Runs effects on whichever tokio runtime awaits them.
#[derive(Default)]
pub struct TokioHost {
    plain: OnceLock<Result<reqwest::Client, Failure>>,
    secure: OnceLock<Result<reqwest::Client, Failure>>,
}

impl TokioHost {
    /// Plain http has a client of its own. It loads no certificates, which would cost a short command most of its
    /// time, and it uses no proxy, which would see the token.
    fn client_for(&self, url: &str) -> Result<reqwest::Client, Failure> {
        let build = |configure: fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder| {
            // An error here only says that the program has already chosen a provider.
            #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds everywhere")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let builder =
                reqwest::Client::builder().redirect(Policy::none()).pool_idle_timeout(Duration::from_secs(30));
            configure(builder).build().map_err(|error| Failure::NotSent(causes(error)))
        };
        match url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https")) {
            true => self.secure.get_or_init(|| build(|builder| builder)).clone(),
            false => self.plain.get_or_init(|| build(|builder| builder.no_proxy().tls_certs_only([]))).clone(),
        }
    }
}

impl Host for TokioHost {
    fn send(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpReply, Failure>> {
        let client = self.client_for(&request.url);
        Box::pin(async move {
            let post = client?.post(request.url).header(AUTHORIZATION, request.authorization);
            let mut response =
                post.header(CONTENT_TYPE, "application/json").body(request.body).send().await.map_err(failure)?;
            let headers = response.headers();
            let mut reply = HttpReply {
                status: response.status().as_u16(),
                has_protocol: headers.contains_key(PROTOCOL_HEADER),
                offers_socket: headers.contains_key(sortroom_core::postoffice::frames::SOCKET_HEADER),
                retry_after: headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()).map(str::to_owned),
                body: Vec::new(),
            };
            while let Some(chunk) = response.chunk().await.map_err(failure)? {
                if reply.body.len() + chunk.len() > MAX_REPLY_BYTES {
                    return Err(Failure::TooLarge);
                }
                reply.body.extend_from_slice(&chunk);
            }
            Ok(reply)
        })
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(Duration::from_millis(ms)))
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    fn now_ms(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
    }

    fn steady_ms(&self) -> u64 {
        static START: OnceLock<Instant> = OnceLock::new();
        START.get_or_init(Instant::now).elapsed().as_millis() as u64
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the operating system supplies randomness")
    }
}

fn failure(error: reqwest::Error) -> Failure {
    match error.is_connect() || error.is_builder() {
        true => Failure::NotSent(causes(error)),
        false => Failure::Broken(causes(error)),
    }
}

/// reqwest's own message says only that a request failed. The reason is further down.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
