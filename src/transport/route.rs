//! The path and the query of a request, with users' text encoded.

use std::fmt::{self, Display};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    path: String,
    query: Vec<String>,
    /// Whether a POST to it has the same result when it is sent twice.
    pub(super) is_repeatable: bool,
}

fn encode(text: &str) -> impl Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

impl Route {
    /// The route `/v1/{first}`.
    pub(crate) fn new(first: &str) -> Self {
        Self {
            path: format!("/v1/{first}"),
            query: Vec::new(),
            is_repeatable: false,
        }
    }

    pub(crate) fn repeatable(mut self) -> Self {
        self.is_repeatable = true;
        self
    }

    /// Adds a fixed part to the path.
    pub(crate) fn then(mut self, part: &str) -> Self {
        self.path.push('/');
        self.path.push_str(part);
        self
    }

    /// Adds a user's text as the part of the path that is called `part`. Text that a proxy might
    /// rewrite goes in the query.
    pub(crate) fn name(self, part: &str, text: &str) -> Self {
        if matches!(text, "" | "." | "..") || text.contains(['/', '\\']) {
            return self.then("-").query(part, [text]);
        }
        self.then(&encode(text).to_string())
    }

    /// Adds a parameter once for each value, and so not at all for `None`.
    pub(crate) fn query(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl Display>,
    ) -> Self {
        for value in values {
            let pair = format!("{name}={}", encode(&value.to_string()));
            self.query.push(pair);
        }
        self
    }
}

impl Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.query.is_empty() { "" } else { "?" };
        write!(out, "{}{separator}{}", self.path, self.query.join("&"))
    }
}
