//! How connections are made, for POSTs and sockets alike.

use std::time::Duration;

use reqwest::redirect::Policy;

pub(crate) fn is_secure(url: &str) -> bool {
    url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https"))
}

/// Plain http has a client of its own. It loads no certificates, which would cost a short command most of its time,
/// and it uses no proxy, which would see the token.
pub(crate) fn client(is_secure: bool) -> Result<reqwest::Client, String> {
    // An error here only says that the program has already chosen a provider.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().redirect(Policy::none()).pool_idle_timeout(Duration::from_secs(30));
    if is_secure { builder } else { builder.no_proxy().tls_certs_only([]) }.build().map_err(causes)
}

/// reqwest's own message says only that a request failed. The reason is further down.
pub(crate) fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
