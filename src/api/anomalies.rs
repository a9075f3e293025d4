//! Anomalies, and the history of a watched distribution.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::values::{DurationValue, Time, count, rfc3339};
use crate::time::format_time;
use crate::watch::{Anomaly, AnomalyBin, AnomalyKind, History, HistoryStep};

/// One episode in which a distribution departed from its normal, however many steps it lasted.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Anomaly")]
struct AnomalyJson {
    /// The same for the whole episode, on every instance and in a backtest.
    id: String,
    distribution: String,
    kind: AnomalyKind,
    /// The highest score so far. 1 is the alarm line.
    score: f64,
    /// The start of its first step.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    started_at: f64,
    /// The event time at which the evidence sufficed.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    detected_at: f64,
    /// The end of its last step, or null while it is under way.
    #[serde(with = "optional_time")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, format = DateTime, required))]
    ended_at: Option<f64>,
    /// The events in its anomalous steps.
    #[serde(serialize_with = "count")]
    observed: f64,
    /// The events that were expected in those steps.
    expected: f64,
    /// The few bins that explain the most, the most first.
    bins: Vec<AnomalyBin>,
}

/// How a distribution departed from its normal. A drop and a silence may turn into each other.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "AnomalyKind", rename_all = "lowercase")]
enum AnomalyKindJson {
    Spike,
    Drop,
    Silence,
    Mix,
}

/// One bin's part in an anomaly or a step.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "AnomalyBin")]
struct AnomalyBinJson {
    bin: String,
    #[serde(serialize_with = "count")]
    observed: f64,
    /// 0 if its usual share is too small to be tracked.
    expected: f64,
}

/// The recent steps of a watched distribution.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "History")]
struct HistoryJson {
    /// The length of a step, such as `5m`.
    #[serde(with = "duration")]
    #[cfg_attr(feature = "server", schema(value_type = String))]
    step: Duration,
    /// Whether it is still too young to raise an alarm.
    learning: bool,
    /// The oldest first.
    steps: Vec<HistoryStep>,
}

/// One step, beside what was expected of it.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "HistoryStep")]
struct HistoryStepJson {
    /// Its start.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    at: f64,
    #[serde(serialize_with = "count")]
    observed: f64,
    expected: f64,
    /// Fewer events than this are a drop by themselves.
    low: f64,
    /// More events than this are a spike by themselves.
    high: f64,
    /// 1 is the alarm line. Several steps inside the band can pass it together, and so can the mix.
    score: f64,
    /// Its largest bins.
    bins: Vec<AnomalyBin>,
}

json_form!(
    Anomaly => AnomalyJson,
    AnomalyKind => AnomalyKindJson,
    AnomalyBin => AnomalyBinJson,
    History => HistoryJson,
    HistoryStep => HistoryStepJson,
);

mod optional_time {
    use super::*;

    pub(super) fn serialize<S: Serializer>(time: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
        time.map(format_time).serialize(out)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Option<f64>, D::Error> {
        Ok(Option::<Time>::deserialize(input)?.map(|time| time.0))
    }
}

mod duration {
    use super::*;

    pub(super) fn serialize<S: Serializer>(duration: &Duration, out: S) -> Result<S::Ok, S::Error> {
        DurationValue(*duration).serialize(out)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
        DurationValue::deserialize(input).map(|duration| duration.0)
    }
}
