//! The dashboard: static files, built into the binary. They hold no data, so they need no token.

mod watches;

use std::sync::Arc;

use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};

use crate::error::{Error, quoted};
use crate::watch::service::Watches;
use crate::web::auth::Access::{Open, Read};
use crate::web::auth::Reach::Handler;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, Response, content};
use crate::web::routes::{GET, Routes, with};

/// Trusted Types make the browser refuse to parse any string as markup, so that users' text
/// would stay text even after a slip in the scripts.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($content_type:literal: [$($name:literal),+ $(,)?]),+ $(,)?) => {
        &[$($(($name, $content_type, include_str!(concat!("../http/dashboard/", $name)))),+),+]
    };
}

/// The name, type and text of each file.
const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml": ["icon.svg"],
    "text/css; charset=utf-8": [
        "anomalies.css",
        "base.css",
        "charts.css",
        "controls.css",
        "distribution.css",
        "feed.css",
        "search.css",
        "states.css",
    ],
    "text/javascript; charset=utf-8": [
        "anomalies.js",
        "anomaly-filters.js",
        "api.js",
        "app.js",
        "axes.js",
        "bars.js",
        "chart.js",
        "command.js",
        "connection.js",
        "controls.js",
        "counts.js",
        "distribution.js",
        "dom.js",
        "episode.js",
        "feed-api.js",
        "feed-cards.js",
        "feed-catalog.js",
        "feed-controls.js",
        "feed-item.js",
        "feed-text.js",
        "feed-viewer.js",
        "feed-why.js",
        "feed.js",
        "format.js",
        "history-window.js",
        "history.js",
        "movers.js",
        "picker.js",
        "plot.js",
        "policy.js",
        "poll.js",
        "routes.js",
        "search.js",
        "small-charts.js",
        "states.js",
        "steps.js",
        "time.js",
        "tour.js",
        "watch-api.js",
        "watch-section.js",
        "watch-status.js",
        "weights.js",
    ],
};

pub(crate) fn add_routes(routes: Routes, watches: &Arc<Watches>) -> Routes {
    routes
        .add(GET, "/", Open, page)
        .add(
            GET,
            "/dashboard/watches",
            Read.on(Handler),
            with(watches, watches::status),
        )
        .add(GET, "/dashboard/{file}", Open, file)
}

async fn page(_: Request) -> HandlerResult {
    Ok(guarded(
        "text/html; charset=utf-8",
        include_str!("../http/dashboard/index.html"),
    ))
}

async fn file(request: Request) -> HandlerResult {
    let name = request.name();
    let Some((_, content_type, text)) = FILES.iter().find(|file| file.0 == name) else {
        return Err(Error::not_found(format!("the dashboard has no file {}", quoted(name))).into());
    };
    Ok(guarded(content_type, text))
}

fn guarded(content_type: &'static str, text: &'static str) -> Response {
    let mut response = content(content_type, text);
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        // A browser must check its cached files, or it could mix the modules of two releases.
        (CACHE_CONTROL, "no-cache"),
    ];
    let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
