//! What each route asks of its caller: a right, on the names that the request touches.

use axum::http::{HeaderMap, StatusCode};

use super::options::Options;
use super::query::values_of;
use super::request::Request;
use super::response::HttpError;
use super::tokens::{Right, bearer_token};
use crate::error::quoted;
use crate::support::glob::Scope;

/// The right that a route needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// None, since it touches nobody's data.
    Open,
    Read,
    /// Either lets a request in. The handler then requires the one that its parameters call for.
    ReadOrFeed,
    Feed,
    Write,
}

/// Where a route's requests name distributions and catalogs, for a token that has a `match`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The route is about the whole server, so such a token is refused.
    Server,
    /// The first name in the path.
    Path,
    /// Every value of this query parameter.
    Parameter(&'static str),
    PathAnd(&'static str),
    /// Only the handler can tell, so it applies [`Request::scope`].
    Handler,
}

/// A route's entry in the table. One that gives only its [`Access`] is closed to tokens with a
/// `match`, so a route whose names nobody has thought about shows none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guard {
    pub(crate) access: Access,
    pub(crate) reach: Reach,
}

impl From<Access> for Guard {
    fn from(access: Access) -> Self {
        access.on(Reach::Server)
    }
}

impl Access {
    pub(crate) fn on(self, reach: Reach) -> Guard {
        Guard {
            access: self,
            reach,
        }
    }

    /// Whether the route may change something, or hand out personal data.
    pub(super) fn is_sensitive(self) -> bool {
        matches!(self, Self::Feed | Self::Write)
    }
}

impl Guard {
    /// Checks the headers, and returns the names that the caller may touch on this route.
    pub(crate) fn admit(self, options: &Options, headers: &HeaderMap) -> Result<Scope, HttpError> {
        let authorize = |right| options.authorize(right, headers);
        match self.access {
            Access::Open => Ok(Scope::ALL),
            Access::Read => authorize(Right::Read),
            Access::ReadOrFeed => {
                authorize(Right::Read).or_else(|error| authorize(Right::Feed).or(Err(error)))
            }
            Access::Feed => authorize(Right::Feed),
            Access::Write => authorize(Right::Write),
        }
    }

    /// Checks the names in the path and the query against the caller's scope.
    pub(super) fn check_names(self, request: &Request) -> Result<(), HttpError> {
        let scope = request.scope();
        if scope.globs().is_none() {
            return Ok(());
        }
        let check_parameter = |parameter| {
            let names = values_of(request.raw_query(), parameter)?;
            names.iter().try_for_each(|name| check_name(scope, name))
        };
        match self.reach {
            Reach::Server => Err(HttpError::forbidden(
                "this route needs a token that has no `match`",
            )),
            Reach::Path => check_name(scope, request.name()),
            Reach::Parameter(parameter) => check_parameter(parameter),
            Reach::PathAnd(parameter) => {
                check_name(scope, request.name())?;
                check_parameter(parameter)
            }
            Reach::Handler => Ok(()),
        }
    }
}

/// Refuses a name that is outside the scope, in the same words whether or not it exists.
pub(crate) fn check_name(scope: &Scope, name: &str) -> Result<(), HttpError> {
    if scope.contains(name) {
        return Ok(());
    }
    let message = format!("{} is outside this token's `match`", quoted(name));
    Err(HttpError::forbidden(&message))
}

impl Options {
    /// Returns the names on which a request holds `right`.
    pub(crate) fn authorize(&self, right: Right, headers: &HeaderMap) -> Result<Scope, HttpError> {
        let is_open = self.tokens.leave_open(right);
        let Some(grants) = self.tokens.grants_of(headers) else {
            if is_open {
                self.hosts.check(headers, !self.tokens.is_empty())?;
                return Ok(Scope::ALL);
            }
            return Err(unauthorized(right, headers));
        };
        // While anyone may read, every token holds `feed`. It may read too, within its own `match`.
        let scope = grants.scope(if is_open { Right::Feed } else { right });
        scope.cloned().ok_or_else(|| {
            HttpError::forbidden(&format!(
                "this needs the right `{right}`, which this token lacks"
            ))
        })
    }
}

fn unauthorized(right: Right, headers: &HeaderMap) -> HttpError {
    let message = match bearer_token(headers) {
        Some(_) => "the token is not one that this server knows".to_owned(),
        None => format!(
            "this needs a token with the right `{right}`; send `Authorization: Bearer …`, or give --token"
        ),
    };
    HttpError::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
}
