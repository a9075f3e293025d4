//! The settings that each distribution carries with it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decay::HalfLife;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::time::{LONGEST_SECONDS, format_duration};
use crate::wire::{self, OrNone, Span};

/// How a read turns stored counts into those of now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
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

/// The settings of goforget's linear rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Linear {
    /// Counts that each bin loses a second, whatever its size.
    pub rate: f64,
    /// Standard deviations that the distribution outlives the mean life of its largest bin by.
    pub expire_sigma: f64,
}

impl Linear {
    pub(crate) const MOST: f64 = 1e9;

    pub(crate) fn check(self) -> Result<Self> {
        for (what, value) in [("rate", self.rate), ("expire_sigma", self.expire_sigma)] {
            if !(0.0..=Self::MOST).contains(&value) {
                return Err(Error::invalid(format!(
                    "{what} is {value:?}; it must be from 0 to 1e9"
                )));
            }
        }
        Ok(self)
    }
}

/// How a distribution forgets, and how large and old it may get.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Policy {
    /// The time after which half of the observations are forgotten.
    #[schema(value_type = String, example = "1h")]
    pub half_life: HalfLife,
    /// The law of decay.
    pub decay: Decay,
    /// Whether dead bins go. If not, no bin is shown below 1.
    pub prune: bool,
    /// The distribution goes after this long without a write.
    #[serde(serialize_with = "wire::optional_duration")]
    #[schema(value_type = Option<String>, example = "30d")]
    pub expire_after: Option<Duration>,
    /// Past this many bins, the smallest tenth is dropped.
    pub max_bins: u32,
    /// The half-life of a second, slower copy, which trending compares with.
    #[schema(value_type = Option<String>, example = "7d")]
    pub baseline_half_life: Option<HalfLife>,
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
            linear: None,
        }
    }
}

/// Changes to a policy. Fields that it does not name stay as they are.
///
/// ```
/// use forgettable::{Decay, PolicyChange};
///
/// let change = PolicyChange::new().half_life("10m".parse()?).decay(Decay::Expected);
/// # Ok::<(), forgettable::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct PolicyChange {
    /// 1 s or more, or `never`.
    #[serde(default, deserialize_with = "wire::present")]
    #[schema(value_type = Span, example = "10m")]
    half_life: Option<HalfLife>,
    #[serde(default, deserialize_with = "wire::present")]
    #[schema(value_type = Decay)]
    decay: Option<Decay>,
    #[serde(default, deserialize_with = "wire::present")]
    #[schema(value_type = bool)]
    prune: Option<bool>,
    /// 1 s or more; null or `none` turns it off.
    #[serde(default, deserialize_with = "wire::present")]
    #[schema(value_type = Option<Span>)]
    expire_after: Option<OrNone<Span>>,
    #[serde(default, deserialize_with = "wire::present")]
    #[schema(value_type = u32, minimum = 1, maximum = 1_000_000, example = 1_000)]
    max_bins: Option<u32>,
    /// Longer than `half_life`; null or `none` turns it off.
    #[serde(default, deserialize_with = "wire::present")]
    #[schema(value_type = Option<Span>)]
    baseline_half_life: Option<OrNone<HalfLife>>,
    /// Taken only if it repeats what the distribution has.
    linear: Option<Linear>,
}

impl PolicyChange {
    /// No change yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`Policy::half_life`]. Counts are first brought to now under the old one.
    pub fn half_life(mut self, half_life: HalfLife) -> Self {
        self.half_life = Some(half_life);
        self
    }

    /// Sets [`Policy::decay`].
    pub fn decay(mut self, decay: Decay) -> Self {
        self.decay = Some(decay);
        self
    }

    /// Sets [`Policy::prune`].
    pub fn prune(mut self, prune: bool) -> Self {
        self.prune = Some(prune);
        self
    }

    /// Sets or clears [`Policy::expire_after`].
    pub fn expire_after(mut self, idle: Option<Duration>) -> Self {
        self.expire_after = Some(OrNone(idle.map(Span)));
        self
    }

    /// Sets [`Policy::max_bins`], from 1 to 1,000,000.
    pub fn max_bins(mut self, max_bins: u32) -> Self {
        self.max_bins = Some(max_bins);
        self
    }

    /// Sets or clears [`Policy::baseline_half_life`]. A new baseline starts as a copy.
    pub fn baseline_half_life(mut self, half_life: Option<HalfLife>) -> Self {
        self.baseline_half_life = Some(OrNone(half_life));
        self
    }

    /// The whole policy that an export holds, which may be linear.
    pub(crate) fn into_policy(self) -> Result<Policy> {
        match self.linear {
            Some(linear) => Policy::linear(linear, false)?.with(&self),
            None => Policy::default().with(&self),
        }
    }
}

impl Policy {
    pub(crate) fn linear(linear: Linear, prune: bool) -> Result<Self> {
        Ok(Self {
            half_life: HalfLife::NEVER,
            decay: Decay::Linear,
            prune,
            linear: Some(linear.check()?),
            ..Self::default()
        })
    }

    /// This policy after `change`.
    pub(crate) fn with(self, change: &PolicyChange) -> Result<Self> {
        let expire_after = change.expire_after.map(|idle| idle.0.map(|span| span.0));
        let changed = Self {
            half_life: change.half_life.unwrap_or(self.half_life),
            decay: change.decay.unwrap_or(self.decay),
            prune: change.prune.unwrap_or(self.prune),
            expire_after: expire_after.unwrap_or(self.expire_after),
            max_bins: change.max_bins.unwrap_or(self.max_bins),
            baseline_half_life: (change.baseline_half_life)
                .map_or(self.baseline_half_life, |slow| slow.0),
            linear: change.linear.or(self.linear),
        };
        let law = |p: &Self| (p.half_life, p.decay, p.baseline_half_life, p.linear);
        if self.linear.is_some() && law(&changed) != law(&self) {
            return Err(Error::new(
                ErrorKind::WrongLaw,
                "this distribution follows goforget's linear rule, which takes no half-life, \
                 baseline or change of law; import its counts with a half-life instead",
            ));
        }
        if self.linear.is_none() && (changed.decay == Decay::Linear || changed.linear.is_some()) {
            return Err(Error::invalid(
                "only the goforget command and imports make linear distributions; \
                 give poisson or expected",
            ));
        }
        changed.check()
    }

    fn check(self) -> Result<Self> {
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
        Ok(self)
    }

    /// The policy of the slower copy, if one is kept. `header.lua` derives the same.
    pub(crate) fn of_baseline(self) -> Option<Self> {
        Some(Self {
            half_life: self.baseline_half_life?,
            decay: Decay::Expected,
            baseline_half_life: None,
            ..self
        })
    }
}
