//! Patterns for names: `*` stands for any text, `?` for one character, and all else for itself.

use wildmatch::WildMatch;

use crate::error::Result;
use crate::limits;

#[derive(Clone, Debug)]
pub(crate) struct Glob {
    pattern: WildMatch,
    prefix: String,
    is_literal: bool,
}

impl Glob {
    /// An empty pattern is refused, since it usually comes from a variable that was never set.
    pub(crate) fn new(text: &str) -> Result<Self> {
        limits::check_name("match", text)?;
        Ok(Self {
            pattern: WildMatch::new(text),
            prefix: text.split(['*', '?']).next().unwrap_or(text).to_owned(),
            is_literal: !text.contains(['*', '?']),
        })
    }

    pub(crate) fn text(&self) -> String {
        self.pattern.pattern()
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.pattern.matches(name)
    }

    /// Whether it has no wildcard, so that its prefix is the only name that matches.
    pub(crate) fn is_literal(&self) -> bool {
        self.is_literal
    }

    /// The text that every matching name begins with.
    pub(crate) fn prefix(&self) -> &str {
        &self.prefix
    }
}
