//! The settings that each distribution carries with it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::decay::HalfLife;
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::time::json::{duration, optional_duration};
use crate::time::{
    LONGEST_SECONDS, check_grace, check_keep_history, check_once_per, check_step, format_duration,
};

const DAY: Duration = Duration::from_secs(86_400);

/// How a read turns stored counts into those of now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decay {
    /// Observations are forgotten at random, and counts are whole numbers.
    Poisson,
    /// Counts are the real-valued means, with no noise.
    Expected,
    /// goforget's rule. Only the `goforget` command and imports create such distributions.
    Linear,
}

impl FromStr for Decay {
    type Err = Error;

    /// Reads one of the two laws that can be chosen: `poisson` or `expected`.
    fn from_str(text: &str) -> Result<Self> {
        match text {
            "poisson" => Ok(Self::Poisson),
            "expected" => Ok(Self::Expected),
            _ => Err(Error::invalid(format!(
                "{} is not a law of decay; give poisson or expected",
                quoted(text)
            ))),
        }
    }
}

impl fmt::Display for Decay {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Poisson => "poisson",
            Self::Expected => "expected",
            Self::Linear => "linear",
        })
    }
}

/// How a distribution forgets, and how large and old it may get.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Policy {
    /// The time after which half of the observations are forgotten.
    #[cfg_attr(feature = "server", schema(value_type = String, example = "1h"))]
    pub half_life: HalfLife,
    /// The law of decay.
    pub decay: Decay,
    /// Whether a bin goes once its expected count is under 0.001, and the distribution with its last bin.
    pub prune: bool,
    /// The distribution goes after this long without a write.
    #[serde(with = "optional_duration")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "30d"))]
    pub expire_after: Option<Duration>,
    /// Past this many bins, the smallest tenth is dropped. Their counts stay in the total.
    pub max_bins: u32,
    /// The half-life of a second, slower copy, which trending compares with.
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "7d"))]
    pub baseline_half_life: Option<HalfLife>,
    /// Whether the distribution stays when it has no bins, until it is deleted or expires.
    pub pinned: bool,
    /// The step in which it is watched for anomalies, if it is.
    #[serde(with = "optional_duration")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "5m"))]
    pub watch: Option<Duration>,
    /// How long a watch's step stays open for stragglers, by event time. With none it is learned.
    #[serde(default, with = "optional_duration")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "10m"))]
    pub grace: Option<Duration>,
    /// How long the steps of a watched distribution are kept. With a day or more, coarser rows reach
    /// back eight days.
    #[serde(with = "duration")]
    #[cfg_attr(feature = "server", schema(value_type = String, example = "1d"))]
    pub keep_history: Duration,
    /// An actor's events count once for each bin in this time.
    #[serde(with = "optional_duration")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, example = "1h"))]
    pub once_per: Option<Duration>,
    /// Present when `decay` is `linear`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) linear: Option<Linear>,
}

impl Default for Policy {
    /// A half-life of an hour, Poisson decay, no pruning and 100,000 bins.
    fn default() -> Self {
        Self {
            half_life: HalfLife::HOUR,
            decay: Decay::Poisson,
            prune: false,
            expire_after: None,
            max_bins: 100_000,
            baseline_half_life: None,
            pinned: false,
            watch: None,
            grace: None,
            keep_history: DAY,
            once_per: None,
            linear: None,
        }
    }
}

impl Policy {
    pub(super) fn check(self) -> Result<Self> {
        let most_bins = limits::MAX_BINS as usize;
        limits::check_count("max_bins", self.max_bins as usize, most_bins)?;
        if let Some(idle) = self.expire_after
            && !(1.0..=LONGEST_SECONDS).contains(&idle.as_secs_f64())
        {
            return Err(Error::invalid(format!(
                "expire_after is {}; give 1s to 100 years, or none",
                format_duration(idle)
            )));
        }
        if let Some(baseline) = self.baseline_half_life
            && baseline.seconds() <= self.half_life.seconds()
        {
            return Err(Error::invalid(format!(
                "baseline_half_life ({baseline}) must be longer than half_life ({})",
                self.half_life
            )));
        }
        if let Some(step) = self.watch {
            check_step("watch", step)?;
        }
        if let Some(grace) = self.grace {
            check_grace(grace)?;
        }
        check_keep_history(self.keep_history)?;
        if let Some(window) = self.once_per {
            check_once_per("once_per", window)?;
        }
        Ok(self)
    }

    /// Whether `watch`, `grace`, `keep_history` or `once_per` differs from its default.
    pub(crate) fn has_watch_settings(&self) -> bool {
        self.watch.is_some()
            || self.grace.is_some()
            || self.keep_history != DAY
            || self.once_per.is_some()
    }

    /// The policy of the slower copy, if one is kept. `header.lua` derives the same.
    pub(crate) fn of_baseline(self) -> Option<Self> {
        Some(Self {
            half_life: self.baseline_half_life?,
            decay: Decay::Expected,
            prune: self.prune,
            expire_after: self.expire_after,
            max_bins: self.max_bins,
            ..Self::default()
        })
    }
}

/// The settings of goforget's linear rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Linear {
    /// Counts that each bin loses a second.
    pub rate: f64,
    /// The key outlives the mean life of its largest bin by this many standard deviations.
    pub expire_sigma: f64,
}

impl Linear {
    /// The largest value of either setting.
    pub(crate) const MOST: f64 = 1e9;

    /// The policy of a distribution that follows this rule.
    pub(crate) fn policy(self, prune: bool) -> Result<Policy> {
        for (what, value) in [("rate", self.rate), ("expire_sigma", self.expire_sigma)] {
            if !(0.0..=Self::MOST).contains(&value) {
                return Err(Error::invalid(format!(
                    "{what} is {value:?}; it must be from 0 to 1e9"
                )));
            }
        }
        Ok(Policy {
            half_life: HalfLife::NEVER,
            decay: Decay::Linear,
            prune,
            linear: Some(self),
            ..Policy::default()
        })
    }

    /// The mean of what a bin loses in so many seconds.
    pub(super) fn loss(self, seconds: f64) -> f64 {
        self.rate * seconds
    }
}
