//! Listing names, a page at a time.

use super::Database;
use super::keys::Kind;
use super::listing::{NameFilter, NamePage, SideKeys};
use crate::error::Result;
use crate::limits;
use crate::support::glob::{Glob, Scope};

/// Which names to list. By default: the first 1,000 of all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ListOptions {
    pub(crate) prefix: String,
    pub(crate) glob: Option<String>,
    /// Limits a list of distributions or catalogs. It does not apply to ids within a catalog.
    pub(crate) scope: Scope,
    pub(crate) limit: Option<usize>,
    pub(crate) cursor: Option<String>,
}

impl ListOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists only names that begin with this.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Lists only whole names that match a glob, where `*` is any text and `?` one character.
    pub fn matching(mut self, glob: impl Into<String>) -> Self {
        self.glob = Some(glob.into());
        self
    }

    /// The most names on a page, from 1 to 10,000.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Goes on from an earlier page's [`NamePage::cursor`].
    pub fn cursor(mut self, cursor: impl Into<String>) -> Self {
        self.cursor = Some(cursor.into());
        self
    }

    /// Checks the options, and returns the size of a page and the pattern.
    pub(crate) fn checked(&self) -> Result<(usize, Option<Glob>)> {
        let limit = self.limit.unwrap_or(1_000);
        limits::check_count("limit", limit, limits::PAGE_NAMES)?;
        if !self.prefix.is_empty() {
            limits::check_name("prefix", &self.prefix)?;
        }
        Ok((limit, self.glob.as_deref().map(Glob::new).transpose()?))
    }

    pub(crate) fn filter<'a>(&'a self, kind: Kind, glob: Option<&'a Glob>) -> NameFilter<'a> {
        NameFilter {
            kind,
            prefix: &self.prefix,
            glob,
            scope: &self.scope,
            side_keys: match kind {
                Kind::Distribution => SideKeys::Orphaned,
                _ => SideKeys::Ignored,
            },
        }
    }
}

impl Database {
    pub(crate) async fn list_kind(&self, kind: Kind, options: &ListOptions) -> Result<NamePage> {
        let (limit, glob) = options.checked()?;
        let filter = options.filter(kind, glob.as_ref());
        let cursor = options.cursor.as_deref();
        self.list(&filter, limit, cursor).await
    }
}
