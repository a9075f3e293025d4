//! The names in a request's path, each of which may be given in the query instead.
//!
//! Clients and proxies rewrite `.`, `..` and `%2F` in a path, which can turn it into the path of
//! something else. So any part may be `-`, with its value in the query under the part's own name.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;

use super::query::{given_twice, values_of};
use crate::error::{Error, Result};

const PLACEHOLDER: &str = "-";

#[derive(Default)]
pub(crate) struct Names {
    /// Decoded, in the order of the path.
    pub values: Vec<String>,
    /// The query parameters that stood for parts of the path. No others of these names are
    /// allowed, so a request whose path was rewritten is refused, and not carried out on another name.
    pub parameters: Vec<String>,
}

impl Names {
    pub(crate) async fn of(head: &mut Parts) -> Result<Self> {
        let parts = RawPathParams::from_request_parts(head, &()).await;
        let parts = parts.map_err(|_| Error::invalid("a name in the path is not UTF-8"))?;
        let mut names = Self::default();
        for (part, value) in &parts {
            let mut in_query = match value {
                PLACEHOLDER => values_of(head.uri.query().unwrap_or_default(), part)?,
                _ => Vec::new(),
            };
            if in_query.len() > 1 {
                return Err(given_twice(part));
            }
            if let Some(value) = in_query.pop() {
                names.values.push(value);
                names.parameters.push(part.to_owned());
            } else {
                names.values.push(value.to_owned());
            }
        }
        Ok(names)
    }
}
