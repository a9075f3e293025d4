//! The defence against DNS rebinding.
//!
//! Any web page can point its own name at this server's address, and the browser then treats the
//! server as the page's own origin. Such a request has that name as its `Host`, and has no token.

use std::net::{Ipv4Addr, Ipv6Addr};

use axum::http::HeaderMap;
use axum::http::header::HOST;
use wildmatch::WildMatch;

use super::response::HttpError;
use crate::error::quoted;

/// Top-level domains that public DNS does not have. Kubernetes uses the last two.
const PRIVATE_DOMAINS: [&str; 3] = ["internal", "local", "svc"];

/// The host names that the operator has allowed, besides `localhost` and IP addresses.
#[derive(Clone, Default)]
pub(super) struct AllowedHosts(Vec<WildMatch>);

impl AllowedHosts {
    pub(super) fn add(&mut self, glob: &str) {
        let host = without_port(glob).trim_end_matches('.');
        self.0.push(WildMatch::new_case_insensitive(host));
    }

    /// Refuses a `Host` that a stranger could own. It applies to requests that have no valid token.
    pub(super) fn check(&self, headers: &HeaderMap, has_tokens: bool) -> Result<(), HttpError> {
        // A browser always sends one.
        let Some(header) = headers.get(HOST) else {
            return Ok(());
        };
        let header = String::from_utf8_lossy(header.as_bytes());
        let host = without_port(&header);
        if self.trusts(host, has_tokens) {
            return Ok(());
        }
        Err(HttpError::forbidden(&format!(
            "this server does not answer to the host {} without a token; if that name is yours, \
             give it to --allow-host",
            quoted(host)
        )))
    }

    fn trusts(&self, host: &str, has_tokens: bool) -> bool {
        if is_address(host) {
            return true;
        }
        let host = host.strip_suffix('.').unwrap_or(host);
        let top_level = host.rsplit('.').next().unwrap_or(host);
        if top_level.eq_ignore_ascii_case("localhost") {
            return true;
        }
        // With a token set, only reads are at stake. A name that only the local network can give,
        // such as that of a Compose service, is then trusted without being listed.
        let is_private = top_level == host || PRIVATE_DOMAINS.contains(&top_level);
        (is_private && has_tokens) || self.0.iter().any(|allowed| allowed.matches(host))
    }
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

fn is_address(host: &str) -> bool {
    let bracketed = host.strip_prefix('[');
    match bracketed.and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => host.parse::<Ipv4Addr>().is_ok(),
    }
}
