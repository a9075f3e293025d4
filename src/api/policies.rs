//! Policies, and changes to them.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::values::{DurationValue, OrNone, duration, present};
use crate::distribution::decay::HalfLife;
use crate::distribution::{Decay, Linear, Policy, PolicyChange};

/// How a distribution forgets, and how large and old it may get.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Policy")]
struct PolicyJson {
    /// The time after which half of the observations are forgotten.
    #[cfg_attr(feature = "server", schema(value_type = String, example = "1h"))]
    half_life: HalfLife,
    decay: Decay,
    /// Whether dead bins go. If not, no bin is shown below 1.
    prune: bool,
    /// The distribution goes after this long without a write.
    #[serde(serialize_with = "write_span", deserialize_with = "read_span")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "30d"))]
    expire_after: Option<Duration>,
    /// Past this many bins, the smallest tenth is dropped.
    max_bins: u32,
    /// The half-life of a second, slower copy, which trending compares with.
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "7d"))]
    baseline_half_life: Option<HalfLife>,
    /// Whether it stays when it has no bins, until it is deleted or expires.
    #[serde(default)]
    pinned: bool,
    /// The step in which it is watched for anomalies.
    #[serde(default, serialize_with = "write_span", deserialize_with = "read_span")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "5m"))]
    watch: Option<Duration>,
    /// How long the steps of a watched distribution are kept.
    #[serde(default = "default_keep_history", with = "duration")]
    #[cfg_attr(feature = "server", schema(value_type = String, example = "1d"))]
    keep_history: Duration,
    /// An actor's events count once for each bin in this time.
    #[serde(default, serialize_with = "write_span", deserialize_with = "read_span")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "1h"))]
    once_per: Option<Duration>,
    /// Present when `decay` is `linear`.
    #[serde(skip_serializing_if = "Option::is_none")]
    linear: Option<Linear>,
}

/// Changes to a policy. Fields that it does not name stay as they are.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "PolicyChange", deny_unknown_fields)]
struct PolicyChangeJson {
    /// 1 s or more, or `never`.
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "server", schema(value_type = DurationValue, example = "10m"))]
    half_life: Option<HalfLife>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "server", schema(value_type = Decay))]
    decay: Option<Decay>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "server", schema(value_type = bool))]
    prune: Option<bool>,
    /// 1 s or more; null or `none` turns it off.
    #[serde(
        default,
        deserialize_with = "read_new_span",
        serialize_with = "write_new_span"
    )]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    expire_after: Option<Option<Duration>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "server", schema(value_type = u32, minimum = 1, maximum = 1_000_000, example = 1_000))]
    max_bins: Option<u32>,
    /// Longer than `half_life`; null or `none` turns it off.
    #[serde(
        default,
        deserialize_with = "read_new_baseline",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    baseline_half_life: Option<Option<HalfLife>>,
    /// True if left out. False lets the distribution go with its last bin.
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "server", schema(value_type = bool))]
    pinned: Option<bool>,
    /// Whole seconds, from 1 s to 1 day; null or `none` turns it off. Another step learns afresh.
    #[serde(
        default,
        deserialize_with = "read_new_span",
        serialize_with = "write_new_span"
    )]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    watch: Option<Option<Duration>>,
    /// Whole seconds; 0 keeps none.
    #[serde(
        default,
        deserialize_with = "read_new_duration",
        serialize_with = "write_span"
    )]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = DurationValue))]
    keep_history: Option<Duration>,
    /// Whole seconds, 1 or more; null or `none` turns it off.
    #[serde(
        default,
        deserialize_with = "read_new_span",
        serialize_with = "write_new_span"
    )]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    once_per: Option<Option<Duration>>,
    /// Taken only if it repeats what the distribution has.
    #[serde(skip_serializing_if = "Option::is_none")]
    linear: Option<Linear>,
}

/// How a read turns stored counts into those of now.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Decay", rename_all = "lowercase")]
enum DecayJson {
    Poisson,
    Expected,
    Linear,
}

/// The settings of goforget's linear rule.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Linear", deny_unknown_fields)]
struct LinearJson {
    /// Counts that each bin loses a second, whatever its size.
    rate: f64,
    /// The key outlives the mean life of its largest bin by this many standard deviations.
    expire_sigma: f64,
}

json_form!(
    Policy => PolicyJson,
    PolicyChange => PolicyChangeJson,
    Decay => DecayJson,
    Linear => LinearJson,
);

fn write_span<S: Serializer>(span: &Option<Duration>, out: S) -> Result<S::Ok, S::Error> {
    span.map(DurationValue).serialize(out)
}

fn read_span<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    Ok(OrNone::<DurationValue>::deserialize(input)?
        .0
        .map(|span| span.0))
}

fn write_new_span<S: Serializer>(
    span: &Option<Option<Duration>>,
    out: S,
) -> Result<S::Ok, S::Error> {
    write_span(&span.flatten(), out)
}

fn read_new_span<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<Option<Duration>>, D::Error> {
    read_span(input).map(Some)
}

fn read_new_duration<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    duration::deserialize(input).map(Some)
}

/// A server of release 0.1.0 does not give the field.
fn default_keep_history() -> Duration {
    Policy::default().keep_history
}

fn read_new_baseline<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<Option<HalfLife>>, D::Error> {
    Ok(Some(OrNone::deserialize(input)?.0))
}
