//! What pages on other origins may do.
//!
//! `tower-http`'s CORS layer would not do. It leaves enforcement to the browser, so it lets a
//! form's POST through, and it answers every OPTIONS with a 200 where we refuse with a reason.

use axum::http::header::{
    ACCEPT, ACCEPT_LANGUAGE, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, HOST,
    ORIGIN, REFERER, USER_AGENT, VARY,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};

use super::options::Options;
use super::response::{HandlerResult, HttpError, Response};
use super::tokens::bearer_token;

impl Options {
    /// Refuses a write from a page on an origin that is not allowed. Bodies are read as JSON
    /// whatever their type, so a plain form on any site could otherwise write.
    pub(crate) fn check_origin(&self, head: &Parts) -> Result<(), HttpError> {
        if is_cross_origin(head) && !self.allows_origin(page_origin(&head.headers)) {
            return Err(foreign_origin());
        }
        Ok(())
    }

    fn allows_origin(&self, origin: Option<&str>) -> bool {
        let allows = |allowed: &String| {
            allowed == "*" || origin.is_some_and(|origin| origin.eq_ignore_ascii_case(allowed))
        };
        self.cors_origins.iter().any(allows)
    }

    /// The request's origin, if `--cors-origin` lets it in.
    pub(super) fn allowed_origin(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(ORIGIN);
        let allowed = self.allows_origin(origin.and_then(|origin| origin.to_str().ok()));
        allowed.then(|| origin.cloned().unwrap_or(HeaderValue::from_static("*")))
    }

    /// Tells the browser whether the page may see this answer.
    pub(super) fn add_cors_headers(&self, origin: Option<HeaderValue>, response: &mut Response) {
        let headers = response.headers_mut();
        if !self.cors_origins.is_empty() {
            headers.append(VARY, HeaderValue::from_static("origin"));
        }
        if let Some(origin) = origin {
            headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(
                ACCESS_CONTROL_EXPOSE_HEADERS,
                HeaderValue::from_static("retry-after"),
            );
        }
    }

    pub(super) fn preflight(&self, headers: &HeaderMap) -> HandlerResult {
        self.allowed_origin(headers).ok_or_else(foreign_origin)?;
        let mut response = Response::default();
        *response.status_mut() = StatusCode::NO_CONTENT;
        let granted = [
            (
                ACCESS_CONTROL_ALLOW_METHODS,
                "GET, POST, PUT, PATCH, DELETE",
            ),
            (
                ACCESS_CONTROL_ALLOW_HEADERS,
                "authorization, content-encoding, content-type, idempotency-key",
            ),
            (ACCESS_CONTROL_MAX_AGE, "600"),
        ];
        let granted = granted.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(granted);
        Ok(response)
    }
}

fn foreign_origin() -> HttpError {
    HttpError::forbidden("this comes from a page on another origin; allow that with --cors-origin")
}

/// What the browser says in `Sec-Fetch-Site` comes first, since a proxy may have rewritten `Host`.
fn is_cross_origin(head: &Parts) -> bool {
    let headers = &head.headers;
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    if !headers.contains_key(ORIGIN) && !may_be_embedded(head) {
        return false;
    }
    let authority = page_origin(headers).and_then(|origin| origin.split_once("://"));
    let own = authority.zip(headers.get(HOST));
    !own.is_some_and(|((_, authority), host)| {
        authority.as_bytes().eq_ignore_ascii_case(host.as_bytes())
    })
}

/// Whether a tag such as `<img>` or `<script>` may have made the request. Over plain HTTP a browser
/// gives those neither `Origin` nor `Sec-Fetch-Site`, so they must show our own origin in `Referer`.
fn may_be_embedded(head: &Parts) -> bool {
    let headers = &head.headers;
    // A tag can only GET, and cannot add a token.
    if head.method != Method::GET || bearer_token(headers).is_some() {
        return false;
    }
    let begins = |name, start: &str| {
        let value = headers.get(name);
        value.is_some_and(|value| value.as_bytes().starts_with(start.as_bytes()))
    };
    // Some HTTP libraries call themselves Mozilla too, but ask for no language.
    let is_browser = begins(USER_AGENT, "Mozilla/") && headers.contains_key(ACCEPT_LANGUAGE);
    is_browser || begins(ACCEPT, "image/") || headers.contains_key(REFERER)
}

/// The origin of the page that made the request, if the browser has told it.
fn page_origin(headers: &HeaderMap) -> Option<&str> {
    let url = headers.get(ORIGIN).or_else(|| headers.get(REFERER))?;
    let url = url.to_str().ok()?;
    // The path begins at the third slash.
    let path = url.match_indices('/').nth(2);
    Some(path.map_or(url, |(start, _)| &url[..start]))
}
