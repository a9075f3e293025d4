//! Who may make a request: tokens, and the rule for other origins.

use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, AUTHORIZATION, HOST, ORIGIN, VARY,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use subtle::ConstantTimeEq;

use super::Options;
use super::response::{Answer, Refusal, Response};

/// What a route lets its caller do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    /// Nothing that touches anyone's data.
    Open,
    Read,
    Write,
}

impl Options {
    pub(super) fn admit(&self, access: Access, headers: &HeaderMap) -> Result<(), Refusal> {
        if access == Access::Write
            && is_cross_origin(headers)
            && self.allowed_origin(headers).is_none()
        {
            return Err(foreign_origin());
        }
        let guarded = match access {
            Access::Open => false,
            Access::Read => self.read_token.is_some(),
            Access::Write => self.read_token.is_some() || self.write_token.is_some(),
        };
        if !guarded {
            return Ok(());
        }
        let given = bearer_token(headers);
        let holds = |token: &Option<String>| match (given, token) {
            (Some(given), Some(token)) => bool::from(given.ct_eq(token.as_bytes())),
            _ => false,
        };
        let unauthorized =
            |message| Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
        match (holds(&self.write_token), holds(&self.read_token)) {
            (true, _) => Ok(()),
            (_, true) if access == Access::Read => Ok(()),
            (_, true) => Err(forbidden(
                "this is the read token; a write needs the write token",
            )),
            _ if given.is_some() => {
                Err(unauthorized("the token is not one that this server knows"))
            }
            _ => Err(unauthorized(
                "this needs a token; send `Authorization: Bearer …`, or give --token",
            )),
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
    pub(super) fn mark_for_browsers(&self, origin: Option<HeaderValue>, response: &mut Response) {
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

    pub(super) fn preflight(&self, headers: &HeaderMap) -> Answer {
        self.allowed_origin(headers).ok_or_else(foreign_origin)?;
        let mut response = Response::default();
        *response.status_mut() = StatusCode::NO_CONTENT;
        let granted = [
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, DELETE"),
            (
                ACCESS_CONTROL_ALLOW_HEADERS,
                "authorization, content-type, idempotency-key",
            ),
            (ACCESS_CONTROL_MAX_AGE, "600"),
        ];
        let granted = granted.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(granted);
        Ok(response)
    }
}

pub(super) fn forbidden(message: &str) -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, "forbidden", message)
}

fn foreign_origin() -> Refusal {
    forbidden("this comes from a page on another origin; allow that with --cors-origin")
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme
        .eq_ignore_ascii_case(b"bearer ")
        .then(|| token.trim_ascii())
}

/// Bodies are JSON whatever their type, so a plain form on any site could otherwise write.
/// The browser's own verdict comes first, since a proxy may have rewritten `Host`.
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
