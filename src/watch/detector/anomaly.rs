//! What the detector reports: anomalies, and the history of steps.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::row::{Row, rounded};
use crate::api::json::write_count;
use crate::error::{Error, quoted};
use crate::time::json::{duration, optional_rfc3339, rfc3339};

/// One episode in which a distribution departed from its normal, however many steps it lasted.
///
/// Times are Unix seconds in Rust, and RFC 3339 in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Anomaly {
    /// The same for the whole episode, on every instance and in a backtest.
    pub id: String,
    /// The id of its incident.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(required))]
    pub incident: String,
    /// The name of the distribution.
    pub distribution: String,
    /// How it departed. A drop and a silence may turn into each other.
    pub kind: AnomalyKind,
    /// The highest score so far. 1 is the alarm line.
    pub score: f64,
    /// The start of its first step.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub started_at: f64,
    /// The event time at which the evidence sufficed.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub detected_at: f64,
    /// The end of its last step, or none while it is under way.
    #[serde(with = "optional_rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, format = DateTime, required))]
    pub ended_at: Option<f64>,
    /// Why it ended. None while it lasts, and if it ended under a release that did not record why.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(required))]
    pub ended: Option<AnomalyEnd>,
    /// Whether a backfill, or a backtest's input, ended during it, so that its end is not known.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(required))]
    pub unfinished: bool,
    /// Whether it is in a silence, and so raises no alert.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(required))]
    pub silenced: bool,
    /// The events from its start to its end.
    #[serde(serialize_with = "write_count")]
    pub observed: f64,
    /// The events that were expected in that time.
    pub expected: f64,
    /// The bins that rose or fell by themselves, however small, and the few that explain the most. The
    /// most surprising comes first.
    pub bins: Vec<AnomalyBin>,
}

impl Anomaly {
    /// One to read stored bytes into.
    pub(crate) fn blank() -> Self {
        Self {
            id: String::new(),
            incident: String::new(),
            distribution: String::new(),
            kind: AnomalyKind::Spike,
            score: 0.0,
            started_at: 0.0,
            detected_at: 0.0,
            ended_at: None,
            ended: None,
            unfinished: false,
            silenced: false,
            observed: 0.0,
            expected: 0.0,
            bins: Vec::new(),
        }
    }

    /// About what it takes in memory.
    pub(crate) fn heap_bytes(&self) -> usize {
        let bins: usize = self.bins.iter().map(|bin| bin.bin.len() + 64).sum();
        self.distribution.len() + bins + 256
    }

    /// Whether it is known to go on.
    pub(crate) fn is_under_way(&self) -> bool {
        self.ended_at.is_none() && !self.unfinished
    }
}

/// How a distribution departed from its normal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AnomalyKind {
    /// More events than expected.
    Spike,
    /// Fewer events than expected.
    Drop,
    /// No events, where many were expected.
    Silence,
    /// An ordinary number of events, among which some bins rose or fell by themselves.
    Mix,
}

impl AnomalyKind {
    /// Its name in JSON and on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Spike => "spike",
            Self::Drop => "drop",
            Self::Silence => "silence",
            Self::Mix => "mix",
        }
    }
}

impl fmt::Display for AnomalyKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl FromStr for AnomalyKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let kinds = [Self::Spike, Self::Drop, Self::Silence, Self::Mix];
        let found = kinds.into_iter().find(|kind| kind.as_str() == text);
        found.ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a kind of anomaly; the kinds are spike, drop, silence and mix",
                quoted(text)
            ))
        })
    }
}

/// Why an anomaly ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AnomalyEnd {
    /// Traffic went back to what was expected.
    Recovered,
    /// The change lasted, and is expected from now on.
    NewNormal,
    /// The watch was removed, so nothing is known of what followed.
    Unwatched,
}

/// One bin's part in an anomaly or a step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct AnomalyBin {
    /// Its name.
    pub bin: String,
    /// Its events.
    #[serde(serialize_with = "write_count")]
    pub observed: f64,
    /// The events that were expected of it; 0 if its usual share is too small to be tracked.
    pub expected: f64,
}

impl AnomalyBin {
    pub(crate) fn rounded(&self) -> Self {
        Self {
            bin: self.bin.clone(),
            observed: rounded(self.observed),
            expected: rounded(self.expected),
        }
    }

    /// The Poisson deviance, which ranks a small bin that has multiplied above a large one that has
    /// gained as many events by its ordinary swings.
    pub(crate) fn surprise(&self) -> f64 {
        let expected = (self.expected.max(self.observed / 1e3)).max(f64::MIN_POSITIVE);
        let ratio = (self.observed / expected).max(f64::MIN_POSITIVE);
        self.observed * ratio.ln() - (self.observed - expected)
    }

    /// Takes a bin out of a list, and returns whether it was there.
    pub(crate) fn erase(bins: &mut Vec<Self>, bin: &str) -> bool {
        let before = bins.len();
        bins.retain(|listed| listed.bin != bin);
        bins.len() < before
    }
}

/// The recent steps of a watched distribution.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct History {
    /// The length of a step.
    #[serde(with = "duration")]
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub step: Duration,
    /// Whether it is still too young to raise an alarm.
    pub learning: bool,
    /// The oldest first.
    pub steps: Vec<HistoryStep>,
}

/// One step, or the sum of several that are older than `keep_history`, beside what was expected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct HistoryStep {
    /// Its start: Unix seconds in Rust, RFC 3339 in JSON.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub at: f64,
    /// The time that it covers. If that is longer than a step, all but `score` are sums of its steps.
    #[serde(default, with = "duration")]
    #[cfg_attr(feature = "server", schema(value_type = String, required, example = "5m"))]
    pub length: Duration,
    /// Its events.
    #[serde(serialize_with = "write_count")]
    pub observed: f64,
    /// The events that were expected.
    pub expected: f64,
    /// Fewer events than this are a drop by themselves.
    pub low: f64,
    /// More events than this are a spike by themselves.
    pub high: f64,
    /// 1 is the alarm line. Several steps inside the band can pass it together, and so can the mix.
    pub score: f64,
    /// Its largest bins.
    pub bins: Vec<AnomalyBin>,
}

/// What closing some steps gave.
#[derive(Debug, Default)]
pub(crate) struct Report {
    /// In time order.
    pub rows: Vec<Row>,
    /// The latest state of each episode that began, changed or ended.
    pub anomalies: Vec<Anomaly>,
    omits_rows: bool,
}

impl Report {
    /// A report of anomalies alone. Working out a row's band costs more than judging its step.
    pub(crate) fn without_rows() -> Self {
        Self {
            omits_rows: true,
            ..Self::default()
        }
    }

    pub(crate) fn wants_rows(&self) -> bool {
        !self.omits_rows
    }

    pub(crate) fn note(&mut self, anomaly: Anomaly) {
        let mut earlier = self.anomalies.iter_mut().rev();
        match earlier.find(|earlier| earlier.id == anomaly.id) {
            Some(earlier) => *earlier = anomaly,
            None => self.anomalies.push(anomaly),
        }
    }
}
