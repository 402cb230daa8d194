//! Serves the dashboard's files, which the `dashboard` feature embeds.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::routing::get;

/// The page can run only its own script, and reach only this post office.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types markdown";

/// Path, media type and content. `./dev build command` writes the files.
#[cfg(feature = "dashboard")]
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../../dashboard/dist/index.html")),
    ("/dashboard.js", "text/javascript; charset=utf-8", include_str!("../../dashboard/dist/dashboard.js")),
    ("/dashboard.css", "text/css; charset=utf-8", include_str!("../../dashboard/dist/dashboard.css")),
    ("/icon.svg", "image/svg+xml", include_str!("../../dashboard/dist/icon.svg")),
];

#[cfg(not(feature = "dashboard"))]
const FILES: &[(&str, &str, &str)] = &[(
    "/",
    "text/plain; charset=utf-8",
    "The sortroom post office is running, but this command was built without the dashboard.\n\n\
    To get it, run `./dev dist` in a checkout of sortroom (this needs Node.js), and serve with dist/sortroom.\n",
)];

pub fn routes() -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, media_type, content)| {
        let headers = [
            (CONTENT_TYPE, media_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // The names stay the same from one version to the next.
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, content)))
    })
}
