//! Listing anomalies, over all watched distributions.

use std::time::Duration;

use super::Watches;
use crate::error::{Error, Result};
use crate::limits;
use crate::support::glob::{Glob, Scope};
use crate::support::memory::Reservation;
use crate::time::Since;
use crate::watch::detector::{Anomaly, AnomalyKind};
use crate::watch::store::IndexQuery;

/// Which anomalies to list. By default they are the 100 highest of those that are under way, or
/// ended within the hour.
#[derive(Clone, Debug)]
#[must_use]
pub struct AnomalyOptions {
    pub(crate) glob: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) since: Since,
    pub(crate) kinds: Vec<AnomalyKind>,
    pub(crate) min_score: f64,
    pub(crate) limit: usize,
}

impl Default for AnomalyOptions {
    fn default() -> Self {
        Self {
            glob: None,
            scope: Scope::ALL,
            since: Since::Ago(Duration::from_secs(3_600)),
            kinds: Vec::new(),
            min_score: 1.0,
            limit: 100,
        }
    }
}

impl AnomalyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only those of distributions whose names match a glob (`*`, `?`).
    pub fn matching(mut self, glob: impl Into<String>) -> Self {
        self.glob = Some(glob.into());
        self
    }

    /// Those that lasted until `unix_seconds` or later.
    pub fn since(mut self, unix_seconds: f64) -> Self {
        self.since = Since::Time(unix_seconds);
        self
    }

    /// Those that are under way, or ended at most this long ago.
    pub fn within(mut self, span: Duration) -> Self {
        self.since = Since::Ago(span);
        self
    }

    /// Only those of this kind, or of any other that is given.
    pub fn kind(mut self, kind: AnomalyKind) -> Self {
        self.kinds.push(kind);
        self
    }

    /// Only those with this score or more. No anomaly has less than 1.
    pub fn min_score(mut self, score: f64) -> Self {
        self.min_score = score;
        self
    }

    /// At most this many, from 1 to 10,000.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }
}

fn heap_bytes(anomaly: &Anomaly) -> usize {
    let bins: usize = anomaly.bins.iter().map(|bin| bin.bin.len() + 64).sum();
    anomaly.distribution.len() + bins + 256
}

impl Watches {
    pub(crate) async fn anomalies(
        &self,
        options: &AnomalyOptions,
        memory: &Reservation,
    ) -> Result<Vec<Anomaly>> {
        let AnomalyOptions {
            kinds,
            min_score,
            limit,
            ..
        } = options;
        limits::check_count("limit", *limit, limits::LISTED_ANOMALIES)?;
        if !(0.0..=f64::MAX).contains(min_score) {
            return Err(Error::invalid(format!(
                "min_score is {min_score}; it must be a number, not negative"
            )));
        }
        let glob = options.glob.as_deref().map(Glob::new).transpose()?;
        let since = options.since.resolve("since", self.now())?;
        let mut query = IndexQuery::new(since, *min_score, *limit, glob.as_ref(), &options.scope);
        let is_wanted = |anomaly: &Anomaly| {
            (kinds.is_empty() || kinds.contains(&anomaly.kind))
                && options.scope.contains(&anomaly.distribution)
                && glob
                    .as_ref()
                    .is_none_or(|glob| glob.matches(&anomaly.distribution))
        };
        let mut found: Vec<Anomaly> = Vec::new();
        while let Some(page) = self.store.list_anomalies(&mut query).await? {
            found.extend(page.into_iter().filter(is_wanted));
            if found.len() >= *limit {
                keep_highest(&mut found, *limit);
            }
            memory.resize(found.iter().map(heap_bytes).sum())?;
            if query.is_by_score() && found.len() == *limit {
                break;
            }
        }
        keep_highest(&mut found, *limit);
        Ok(found)
    }
}

/// Ties go by name and id, as they do in the index. An anomaly whose rank changed during the walk
/// may have come twice.
fn keep_highest(found: &mut Vec<Anomaly>, limit: usize) {
    found.sort_by(|a, b| {
        let names = || (&b.distribution, &b.id).cmp(&(&a.distribution, &a.id));
        b.score.total_cmp(&a.score).then_with(names)
    });
    let mut seen = foldhash::HashSet::default();
    found.retain(|anomaly| seen.insert(anomaly.id.clone()));
    found.truncate(limit);
}
