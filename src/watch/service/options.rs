//! Which anomalies or incidents a caller wants.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::limits;
use crate::support::glob::{Glob, Scope};
use crate::time::Since;
use crate::watch::detector::{Anomaly, AnomalyBin, AnomalyKind};
use crate::watch::incidents::{Incident, Selection};

const RECENT: Duration = Duration::from_secs(3_600);

/// Which anomalies or incidents to list. By default they are the 100 highest of those that are
/// under way, or ended within the hour.
#[derive(Clone, Debug)]
#[must_use]
pub struct AnomalyOptions {
    pub(crate) glob: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) since: Option<Since>,
    pub(crate) under_way: bool,
    pub(crate) incident: Option<String>,
    pub(crate) bin: Option<String>,
    pub(crate) kinds: Vec<AnomalyKind>,
    pub(crate) min_score: f64,
    pub(crate) limit: usize,
}

impl Default for AnomalyOptions {
    fn default() -> Self {
        Self {
            glob: None,
            scope: Scope::ALL,
            since: None,
            under_way: false,
            incident: None,
            bin: None,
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
        self.since = Some(Since::Time(unix_seconds));
        self
    }

    /// Those that are under way, or ended at most this long ago.
    pub fn within(mut self, span: Duration) -> Self {
        self.since = Some(Since::Ago(span));
        self
    }

    /// Only those that are under way.
    pub fn under_way(mut self) -> Self {
        self.under_way = true;
        self
    }

    /// Only the anomalies of one incident, by default however long ago they ended.
    pub fn incident(mut self, id: impl Into<String>) -> Self {
        self.incident = Some(id.into());
        self
    }

    /// Only those that name this bin.
    pub fn bin(mut self, bin: impl Into<String>) -> Self {
        self.bin = Some(bin.into());
        self
    }

    /// Only those of this kind, or of any other that is given.
    pub fn kind(mut self, kind: AnomalyKind) -> Self {
        self.kinds.push(kind);
        self
    }

    /// Only those with this score or more. No anomaly has less than 1, and only a routine incident.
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

/// Options that have been checked.
pub(super) struct Wanted<'a> {
    pub options: &'a AnomalyOptions,
    pub selection: Selection,
    /// Infinite for those under way.
    pub since: f64,
}

impl AnomalyOptions {
    pub(super) fn resolve(&self, now: f64) -> Result<Wanted<'_>> {
        limits::check_count("limit", self.limit, limits::LISTED_ANOMALIES)?;
        if !(0.0..=f64::MAX).contains(&self.min_score) {
            return Err(Error::invalid(format!(
                "min_score is {}; it must be a number, not negative",
                self.min_score
            )));
        }
        self.bin.as_deref().map_or(Ok(()), limits::check_bin)?;
        (self.incident.as_deref()).map_or(Ok(()), |id| limits::check_name("incident", id))?;
        let glob = self.glob.as_deref().map(Glob::new).transpose()?;
        let since = match (self.since, &self.incident) {
            (None, Some(_)) => f64::NEG_INFINITY,
            (since, _) => since.unwrap_or(Since::Ago(RECENT)).resolve("since", now)?,
        };
        Ok(Wanted {
            options: self,
            selection: Selection::new(glob, &self.scope),
            since: if self.under_way { f64::INFINITY } else { since },
        })
    }
}

impl Wanted<'_> {
    fn has(&self, kind: AnomalyKind, score: f64, bins: &[AnomalyBin], incident: &str) -> bool {
        let options = self.options;
        (options.kinds.is_empty() || options.kinds.contains(&kind))
            && score >= options.min_score
            && (options.bin.as_ref()).is_none_or(|name| bins.iter().any(|bin| bin.bin == *name))
            && options.incident.as_ref().is_none_or(|id| id == incident)
    }

    /// Whether an anomaly is wanted, if it is recent enough.
    pub(super) fn has_anomaly(&self, one: &Anomaly) -> bool {
        self.has(one.kind, one.score, &one.bins, &one.incident)
            && self.selection.contains(&one.distribution)
    }

    /// The same for the part of an incident that is in the selection.
    pub(super) fn has_incident(&self, one: &Incident) -> bool {
        self.has(one.kind, one.score, &one.bins, &one.id)
    }

    /// Whether it asks for anomalies by their time and their incident alone.
    pub(super) fn is_plain(&self) -> bool {
        let options = self.options;
        self.selection.is_all()
            && options.kinds.is_empty()
            && options.bin.is_none()
            && options.min_score <= 1.0
    }
}
