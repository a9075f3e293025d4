//! What pages on other origins may do.
//!
//! `tower-http`'s CORS layer would not do. It leaves enforcement to the browser, so it lets a
//! form's POST through, and it answers every OPTIONS with a 200 where we refuse with a reason.

use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, HOST, ORIGIN, VARY,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};

use super::Options;
use super::response::{HandlerResult, HttpError, Response};

impl Options {
    /// Refuses a write from a page on an origin that is not allowed. Bodies are read as JSON
    /// whatever their type, so a plain form on any site could otherwise write.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        match is_cross_origin(headers) && self.allowed_origin(headers).is_none() {
            true => Err(foreign_origin()),
            false => Ok(()),
        }
    }

    /// The request's origin, if `--cors-origin` lets it in.
    pub(super) fn allowed_origin(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(ORIGIN);
        let allows = |allowed: &String| {
            let same =
                |origin: &HeaderValue| origin.as_bytes().eq_ignore_ascii_case(allowed.as_bytes());
            allowed == "*" || origin.is_some_and(same)
        };
        let allowed = self.cors_origins.iter().any(allows);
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
fn is_cross_origin(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    let Some(origin) = headers.get(ORIGIN) else {
        return false;
    };
    let authority = origin
        .to_str()
        .ok()
        .and_then(|origin| origin.split_once("://"));
    let own = authority.zip(headers.get(HOST));
    !own.is_some_and(|((_, authority), host)| {
        authority.as_bytes().eq_ignore_ascii_case(host.as_bytes())
    })
}
