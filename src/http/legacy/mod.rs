//! The routes of goforget and pyforget, as thin adapters over the service.

mod goforget;
mod pyforget;

use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use tokio::sync::Notify;

use super::guard::Access::{Open, Read, Write};
use super::request::Request;
use super::response::{Response, content};
use super::routes::{ANY, GET, Routes};
use crate::Policy;
use crate::legacy::Program;

const PLAIN: &str = "text/plain; charset=utf-8";

/// Which old program's routes to serve beside ours.
#[derive(Clone)]
pub(crate) struct Dialect {
    pub program: Program,
    /// For distributions that its `/incr` creates.
    pub policy: Policy,
    /// What goforget's `/exit` notifies, if that is allowed.
    pub exit: Option<Arc<Notify>>,
}

impl Dialect {
    pub(super) fn add_routes(&self, routes: Routes) -> Routes {
        let policy = self.policy;
        if self.program == Program::Pyforget {
            return routes
                .add(GET, "/ping", Open, pyforget::ping)
                .add(GET, "/incr", Write, move |request| {
                    pyforget::incr(request, policy)
                })
                .add(GET, "/get", Read, pyforget::get)
                .add(GET, "/dist", Read, pyforget::dist);
        }
        let read = |route| move |request| goforget::read(request, route, policy);
        let routes = routes
            .add(ANY, "/incr", Write, move |request| {
                goforget::incr(request, policy)
            })
            .add(ANY, "/dist", Read, read(goforget::Route::Dist))
            .add(ANY, "/get", Read, read(goforget::Route::Get))
            .add(
                ANY,
                "/nmostprobable",
                Read,
                read(goforget::Route::MostProbable),
            )
            .add(ANY, "/dbsize", Read, goforget::dbsize);
        match self.exit {
            Some(_) => routes.add(ANY, "/exit", Write, goforget::exit),
            None => routes,
        }
    }

    /// What the old program says to a path that is neither its nor under `/v1`.
    pub(super) fn no_route(&self, request: &Request) -> Option<Response> {
        match self.program {
            _ if request.head.uri.path().starts_with("/v1/") => None,
            Program::Goforget => Some(goforget::no_route(request)),
            _ => Some(plain(StatusCode::NOT_FOUND, "404: Not Found")),
        }
    }
}

fn plain(status: StatusCode, body: impl Into<Body>) -> Response {
    let mut response = content(PLAIN, body);
    *response.status_mut() = status;
    response
}

/// A JSON string. `escapes` names the characters that the old program wrote as `\uXXXX`.
fn string(text: &str, escapes: impl Fn(char) -> bool) -> String {
    let mut json = String::with_capacity(text.len() + 2);
    json.push('"');
    for character in text.chars() {
        match character {
            '"' => json.push_str("\\\""),
            '\\' => json.push_str("\\\\"),
            '\n' => json.push_str("\\n"),
            '\r' => json.push_str("\\r"),
            '\t' => json.push_str("\\t"),
            _ if crate::legacy::is_stray_byte(character) => json.push_str("\\ufffd"),
            _ if character < ' ' || escapes(character) => {
                let mut units = [0; 2];
                let units = character.encode_utf16(&mut units).iter();
                json.extend(units.map(|unit| format!("\\u{unit:04x}")));
            }
            _ => json.push(character),
        }
    }
    json.push('"');
    json
}
