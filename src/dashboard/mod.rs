//! The dashboard: static files, built into the binary. They hold no data, so they need no token.

mod watches;

use std::sync::Arc;

use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use include_dir::{Dir, include_dir};
use serde_json::json;

use crate::error::{Error, quoted};
use crate::watch::service::Watches;
use crate::web::auth::Access::{Open, Read};
use crate::web::auth::Reach::Handler;
use crate::web::request::Request;
use crate::web::response::{self, HandlerResult, content};
use crate::web::routes::{GET, Routes, with};
use crate::web::tokens::Right;

/// Trusted Types make the browser refuse to parse any string as markup, so that users' text
/// would stay text even after a slip in the scripts.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// `build.rs` names this directory too, so that cargo notices a new file in it.
static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/dashboard/assets");

pub(crate) fn add_routes(routes: Routes, watches: &Arc<Watches>) -> Routes {
    routes
        .add(GET, "/", Open, page)
        .add(
            GET,
            "/dashboard/watches",
            Read.on(Handler),
            with(watches, watches::status),
        )
        .add(GET, "/dashboard/rights", Open, rights)
        .add(GET, "/dashboard/{*file}", Open, file)
}

/// Whether the caller may write, so that a page offers no button that would be refused.
async fn rights(request: Request) -> HandlerResult {
    let may_write = request.require(Right::Write).is_ok();
    Ok(response::json(&json!({"write": may_write})))
}

async fn page(_: Request) -> HandlerResult {
    asset("index.html", "text/html; charset=utf-8")
}

async fn file(request: Request) -> HandlerResult {
    let path = request.name();
    let content_type = match path.rsplit_once('.') {
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        // This leaves out index.html, whose relative links work only from `/`.
        _ => return Err(no_such_file(path).into()),
    };
    asset(path, content_type)
}

fn no_such_file(path: &str) -> Error {
    Error::not_found(format!("the dashboard has no file {}", quoted(path)))
}

fn asset(path: &str, content_type: &'static str) -> HandlerResult {
    let file = ASSETS.get_file(path).ok_or_else(|| no_such_file(path))?;
    let mut response = content(content_type, file.contents());
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        // A browser must check its cached files, or it could mix the modules of two releases.
        (CACHE_CONTROL, "no-cache"),
    ];
    let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    Ok(response)
}
