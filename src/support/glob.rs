//! Patterns for names: `*` stands for any text, `?` for one character, and all else for itself.

use std::sync::Arc;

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

    /// Whether it matches every name that another pattern does. In a doubtful case the answer is no.
    pub(crate) fn covers(&self, pattern: &str) -> bool {
        // A `*` here can stand for any wildcard there, but a `?` here cannot stand for a `*`.
        let text = self.text();
        text == pattern || (self.matches(pattern) && !(text.contains('?') && pattern.contains('*')))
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

/// The names that a caller may touch: all by default, or those that match any of some patterns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope(Option<Arc<[Glob]>>);

impl Scope {
    pub(crate) const ALL: Self = Self(None);

    pub(crate) fn matching(glob: Glob) -> Self {
        Self(Some(Arc::new([glob])))
    }

    /// The names that are in either scope.
    pub(crate) fn union(&self, other: &Self) -> Self {
        match (self.globs(), other.globs()) {
            (Some(own), Some(others)) => Self(Some([own, others].concat().into())),
            _ => Self::ALL,
        }
    }

    /// `None` for the scope of all names.
    pub(crate) fn globs(&self) -> Option<&[Glob]> {
        self.0.as_deref()
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        let is_matched = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(name));
        self.globs().is_none_or(is_matched)
    }

    /// Whether it has every name that a pattern matches.
    pub(crate) fn covers(&self, pattern: &str) -> bool {
        let is_covered = |globs: &[Glob]| globs.iter().any(|glob| glob.covers(pattern));
        self.globs().is_none_or(is_covered)
    }

    /// A text that every name in it begins with, to narrow a search.
    pub(crate) fn prefix(&self) -> &str {
        match self.globs() {
            Some([glob]) => glob.prefix(),
            _ => "",
        }
    }
}
