//! The dashboard: static files, built into the binary. They hold no data, so they need no token.

mod watches;

use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};

use super::auth::Access::{Open, Read};
use super::auth::Reach::Handler;
use super::request::Request;
use super::response::{HandlerResult, Response, content};
use super::routes::{GET, Routes};
use crate::error::{Error, quoted};

/// Trusted Types make the browser refuse to parse any string as markup, so that users' text
/// would stay text even after a slip in the scripts.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($content_type:literal: [$($name:literal),+ $(,)?]),+ $(,)?) => {
        &[$($(($name, $content_type, include_str!(concat!("../../dashboard/assets/", $name)))),+),+]
    };
}

/// The name, type and text of each file.
const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml": ["icon.svg"],
    "text/css; charset=utf-8": [
        "watch/anomalies.css",
        "shell/base.css",
        "charts/charts.css",
        "ui/controls.css",
        "counts/distribution.css",
        "feeds/feed.css",
        "search/search.css",
        "ui/states.css",
    ],
    "text/javascript; charset=utf-8": [
        "watch/anomalies.js",
        "watch/anomaly-filters.js",
        "shell/api.js",
        "app.js",
        "charts/axes.js",
        "charts/bars.js",
        "counts/chart.js",
        "ui/command.js",
        "shell/connection.js",
        "ui/controls.js",
        "counts/counts.js",
        "counts/distribution.js",
        "ui/dom.js",
        "watch/anomaly-text.js",
        "feeds/api.js",
        "feeds/cards.js",
        "feeds/catalog.js",
        "feeds/controls.js",
        "feeds/item.js",
        "feeds/text.js",
        "feeds/viewer.js",
        "feeds/why.js",
        "feeds/feed.js",
        "ui/format.js",
        "watch/history-window.js",
        "watch/history.js",
        "counts/movers.js",
        "ui/picker.js",
        "charts/plot.js",
        "counts/policy.js",
        "shell/poll.js",
        "shell/routes.js",
        "search/search.js",
        "watch/small-charts.js",
        "ui/states.js",
        "watch/steps.js",
        "shell/time.js",
        "shell/tour.js",
        "watch/api.js",
        "watch/section.js",
        "watch/status.js",
        "feeds/weights.js",
    ],
};

pub(super) fn add_routes(routes: Routes) -> Routes {
    routes
        .add(GET, "/", Open, page)
        .add(GET, "/dashboard/watches", Read.on(Handler), watches::status)
        .add(GET, "/dashboard/{*file}", Open, file)
}

async fn page(_: Request) -> HandlerResult {
    Ok(guarded(
        "text/html; charset=utf-8",
        include_str!("../../dashboard/assets/index.html"),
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
