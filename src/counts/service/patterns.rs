//! Changing and deleting every distribution that matches a pattern, a page at a time.
//!
//! The names of a page go to Redis a few at a time, so no call is longer than usual. The operation on
//! each can be repeated, and so can a page or a whole walk.

use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::Counts;
use crate::counts::model::{Header, PolicyChange};
use crate::counts::store::POLICIES_PER_CALL;
use crate::error::Result;
use crate::limits;
use crate::redis::keys::Kind;
use crate::redis::listing::{NameFilter, SideKeys};
use crate::support::glob::{Glob, Scope};

/// Calls in flight at once. That leaves half of the connections for writes to other requests.
const AT_ONCE: usize = 8;

/// Which distributions to change or delete.
#[derive(Clone, Debug)]
#[must_use]
pub struct MatchOptions {
    pub(crate) glob: String,
    pub(crate) scope: Scope,
    pub(crate) limit: Option<usize>,
    pub(crate) cursor: Option<String>,
    pub(crate) dry_run: bool,
}

impl MatchOptions {
    /// The first 1,000 whose whole name matches `glob`, where `*` is any text and `?` one character.
    pub fn new(glob: impl Into<String>) -> Self {
        Self {
            glob: glob.into(),
            scope: Scope::ALL,
            limit: None,
            cursor: None,
            dry_run: false,
        }
    }

    /// The most distributions on a page, from 1 to 10,000.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Goes on from an earlier page's [`MatchPage::cursor`].
    pub fn cursor(mut self, cursor: impl Into<String>) -> Self {
        self.cursor = Some(cursor.into());
        self
    }

    /// Whether to count the matches and change nothing.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }
}

/// What one page of a change or deletion by pattern did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct MatchPage {
    /// How many distributions it changed or deleted, or would have in a dry run.
    pub matched: usize,
    /// Matches that do not allow the operation. They are as they were, and are not in `matched`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<RefusedMatch>,
    /// Where the next page starts; none after the last. A page may be empty and not be the last.
    pub cursor: Option<String>,
}

/// A distribution that matched, but does not allow the operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct RefusedMatch {
    /// Its name.
    pub name: String,
    /// The code of the error that the operation on it alone would give.
    pub code: String,
    /// That error's message.
    pub message: String,
}

impl Counts {
    pub(crate) async fn set_policy_matching(
        self: &Arc<Self>,
        options: &MatchOptions,
        change: PolicyChange,
    ) -> Result<MatchPage> {
        change.check_alone()?;
        let dry_run = options.dry_run;
        let operate = |names: Vec<String>| async move {
            if dry_run {
                let would_change = |header: Result<Option<Header>>| {
                    let changed = header?.map(|header| header.policy.with(&change));
                    Ok(changed.transpose()?.is_some())
                };
                let headers = self.store.headers(&names).await?;
                return Ok(headers.into_iter().map(would_change).collect());
            }
            let store = self.store.clone();
            let changing = self.change_distributions(names.clone(), async move {
                let changed = store.change_policies(&names, &change, None).await;
                Ok(changed
                    .into_iter()
                    .map(|policy| Ok(policy?.is_some()))
                    .collect())
            });
            changing.await
        };
        self.for_each_match(options, SideKeys::Ignored, POLICIES_PER_CALL, operate)
            .await
    }

    pub(crate) async fn delete_matching(
        self: &Arc<Self>,
        options: &MatchOptions,
    ) -> Result<MatchPage> {
        if options.dry_run {
            let count = |_| async { Ok(vec![Ok(true)]) };
            return self
                .for_each_match(options, SideKeys::Orphaned, 1, count)
                .await;
        }
        // Every side key counts here, not just the orphaned ones. Otherwise a distribution that died
        // after the walk had passed its baseline would leave the baseline behind.
        self.for_each_match(options, SideKeys::All, 1, |names| async move {
            Ok(join_all(names.iter().map(|name| self.delete(name))).await)
        })
        .await
    }

    /// Runs `operate` on one page of matches, so many names at a time. It returns for each whether it
    /// still existed.
    async fn for_each_match<Operation: Future<Output = Result<Vec<Result<bool>>>>>(
        &self,
        options: &MatchOptions,
        side_keys: SideKeys,
        names_per_call: usize,
        operate: impl Fn(Vec<String>) -> Operation,
    ) -> Result<MatchPage> {
        let glob = Glob::new(&options.glob)?;
        let limit = options.limit.unwrap_or(1_000);
        limits::check_count("limit", limit, limits::PAGE_NAMES)?;
        let filter = NameFilter::matching(Kind::Distribution, &glob, &options.scope, side_keys);
        let listing = self
            .store
            .db
            .list_without_gaps(&filter, limit, options.cursor.as_deref());
        let names = listing.await?;
        let mut page = MatchPage {
            matched: 0,
            refused: Vec::new(),
            cursor: names.cursor,
        };
        let groups: Vec<_> = names
            .names
            .chunks(names_per_call)
            .map(<[_]>::to_vec)
            .collect();
        let operations = groups.into_iter().map(|names| {
            let operation = operate(names.clone());
            async move {
                let outcomes = operation
                    .await
                    .unwrap_or_else(|error| vec![Err(error); names.len()]);
                stream::iter(outcomes.into_iter().zip(names))
            }
        });
        let mut outcomes = stream::iter(operations).buffer_unordered(AT_ONCE).flatten();
        while let Some((outcome, name)) = outcomes.next().await {
            match outcome {
                Ok(existed) => page.matched += usize::from(existed),
                Err(error) if error.is_outage() && options.dry_run => return Err(error),
                // Other names may be done or in flight.
                Err(error) if error.is_outage() => return Err(error.after_partial_write()),
                Err(error) => page.refused.push(RefusedMatch {
                    name,
                    code: error.kind().code().to_owned(),
                    message: error.to_string(),
                }),
            }
        }
        page.refused.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(page)
    }
}
