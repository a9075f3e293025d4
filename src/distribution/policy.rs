//! The settings that each distribution carries with it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::decay::HalfLife;
use super::linear::{self, Linear};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::time::{LONGEST_SECONDS, format_duration};

const DAY: Duration = Duration::from_secs(86_400);

/// How a read turns stored counts into those of now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Policy {
    /// The time after which half of the observations are forgotten.
    pub half_life: HalfLife,
    /// The law of decay.
    pub decay: Decay,
    /// Whether a bin goes once its expected count is under 0.001, and the distribution with its last bin.
    pub prune: bool,
    /// The distribution goes after this long without a write.
    pub expire_after: Option<Duration>,
    /// Past this many bins, the smallest tenth is dropped. Their counts stay in the total.
    pub max_bins: u32,
    /// The half-life of a second, slower copy, which trending compares with.
    pub baseline_half_life: Option<HalfLife>,
    /// Whether the distribution stays when it has no bins, until it is deleted or expires.
    pub pinned: bool,
    /// The step in which it is watched for anomalies, if it is.
    pub watch: Option<Duration>,
    /// How long the steps of a watched distribution are kept.
    pub keep_history: Duration,
    /// An actor's events count once for each bin in this time.
    pub once_per: Option<Duration>,
    /// Present when `decay` is `linear`.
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
            keep_history: DAY,
            once_per: None,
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
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct PolicyChange {
    pub(crate) half_life: Option<HalfLife>,
    pub(crate) decay: Option<Decay>,
    pub(crate) prune: Option<bool>,
    /// The outer `None` leaves the field alone, and the inner one turns it off.
    pub(crate) expire_after: Option<Option<Duration>>,
    pub(crate) max_bins: Option<u32>,
    pub(crate) baseline_half_life: Option<Option<HalfLife>>,
    pub(crate) pinned: Option<bool>,
    pub(crate) watch: Option<Option<Duration>>,
    pub(crate) keep_history: Option<Duration>,
    pub(crate) once_per: Option<Option<Duration>>,
    /// Accepted only if it repeats what the distribution has, so that a policy can be sent back.
    pub(crate) linear: Option<Linear>,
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
        self.expire_after = Some(idle);
        self
    }

    /// Sets [`Policy::max_bins`], from 1 to 1,000,000.
    pub fn max_bins(mut self, max_bins: u32) -> Self {
        self.max_bins = Some(max_bins);
        self
    }

    /// Sets or clears [`Policy::baseline_half_life`]. A new baseline starts as a copy.
    pub fn baseline_half_life(mut self, half_life: Option<HalfLife>) -> Self {
        self.baseline_half_life = Some(half_life);
        self
    }

    /// Checks what is wrong with the change whatever policy it is applied to.
    pub(crate) fn check_alone(&self) -> Result<()> {
        // The shortest half-life allows every baseline.
        let lenient = Policy {
            half_life: HalfLife::new(Duration::from_secs(1))?,
            ..Policy::default()
        };
        lenient.with(self).map(drop)
    }

    /// Sets [`Policy::pinned`]. Unpinning a distribution that has no bins and is not watched deletes it.
    pub fn pinned(mut self, pinned: bool) -> Self {
        self.pinned = Some(pinned);
        self
    }

    /// Sets or clears [`Policy::watch`]: whole seconds, up to a day. With another step, the watch
    /// starts to learn afresh.
    pub fn watch(mut self, step: Option<Duration>) -> Self {
        self.watch = Some(step);
        self
    }

    /// Sets [`Policy::keep_history`], in whole seconds. Zero keeps none.
    pub fn keep_history(mut self, span: Duration) -> Self {
        self.keep_history = Some(span);
        self
    }

    /// Sets or clears [`Policy::once_per`], in whole seconds.
    pub fn once_per(mut self, span: Option<Duration>) -> Self {
        self.once_per = Some(span);
        self
    }

    /// A policy as an export holds it. The fields that release 0.1.0 lacks are named only if they
    /// are in use, so that it can import the others' lines.
    pub(crate) fn exporting(policy: &Policy) -> Self {
        Self {
            half_life: Some(policy.half_life),
            decay: Some(policy.decay),
            prune: Some(policy.prune),
            expire_after: Some(policy.expire_after),
            max_bins: Some(policy.max_bins),
            baseline_half_life: Some(policy.baseline_half_life),
            pinned: None,
            watch: policy.watch.map(Some),
            keep_history: Some(policy.keep_history).filter(|span| *span != DAY),
            once_per: policy.once_per.map(Some),
            linear: policy.linear,
        }
    }

    /// The whole policy that an export holds, which may be linear.
    pub(crate) fn into_policy(self) -> Result<Policy> {
        match self.linear {
            Some(linear) => linear.policy(false)?.with(&self),
            None => Policy::default().with(&self),
        }
    }
}

impl Policy {
    /// This policy after `change`.
    pub(crate) fn with(self, change: &PolicyChange) -> Result<Self> {
        let changed = Self {
            half_life: change.half_life.unwrap_or(self.half_life),
            decay: change.decay.unwrap_or(self.decay),
            prune: change.prune.unwrap_or(self.prune),
            expire_after: change.expire_after.unwrap_or(self.expire_after),
            max_bins: change.max_bins.unwrap_or(self.max_bins),
            baseline_half_life: change.baseline_half_life.unwrap_or(self.baseline_half_life),
            pinned: change.pinned.unwrap_or(self.pinned),
            watch: change.watch.unwrap_or(self.watch),
            keep_history: change.keep_history.unwrap_or(self.keep_history),
            once_per: change.once_per.unwrap_or(self.once_per),
            linear: change.linear.or(self.linear),
        };
        linear::check_change(&self, &changed)?;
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
        let (day, century) = (DAY.as_secs_f64(), LONGEST_SECONDS);
        for (field, span, range, in_words) in [
            ("watch", self.watch, 1.0..=day, "1s to 1d, or none"),
            (
                "keep_history",
                Some(self.keep_history),
                0.0..=century,
                "0s to 100 years",
            ),
            (
                "once_per",
                self.once_per,
                1.0..=century,
                "1s to 100 years, or none",
            ),
        ] {
            if let Some(span) = span
                && (span.subsec_nanos() > 0 || !range.contains(&span.as_secs_f64()))
            {
                return Err(Error::invalid(format!(
                    "{field} is {}; give whole seconds, from {in_words}",
                    format_duration(span)
                )));
            }
        }
        Ok(self)
    }

    /// Whether `watch`, `keep_history` or `once_per` differs from its default.
    pub(crate) fn has_watch_settings(&self) -> bool {
        self.watch.is_some() || self.keep_history != DAY || self.once_per.is_some()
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
