//! A change to a policy: the body of a request, the flags of `policy`, the settings of `serve` and
//! a `[[policy]]` table. A field's comment is its help and its description in OpenAPI.

use std::time::Duration;

#[cfg(feature = "cli")]
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Serialize};

use super::decay::HalfLife;
use super::{Decay, Linear, OrNone, Policy};
use crate::api::json::present;
use crate::error::{Error, ErrorKind, Result};
use crate::time::json::DurationValue;

/// Changes to a policy. Fields that it does not name stay as they are. In JSON, null is `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct PolicyChange {
    /// How long a count takes to halve, like 90s, 1h or 7d; 1s or more, or `never`
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = DurationValue, example = "10m"))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub(crate) half_life: Option<HalfLife>,

    /// Whole counts that fall by random draws (poisson), or real counts without noise (expected)
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Decay))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LAW", value_parser = laws()))]
    pub(crate) decay: Option<Decay>,

    /// Remove a bin once its expected count is under 0.001, and the distribution with its last bin
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = bool))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", num_args = 0..=1))]
    #[cfg_attr(feature = "cli", arg(default_missing_value = "true"))]
    #[cfg_attr(feature = "cli", arg(value_parser = BoolishValueParser::new()))]
    pub(crate) prune: Option<bool>,

    /// Delete the distribution after this long without a write; 1s or more, or `none`
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub(crate) expire_after: Option<OrNone<DurationValue>>,

    /// Past this many bins, drop the smallest
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = u32, minimum = 1, maximum = 1_000_000, example = 1_000))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub(crate) max_bins: Option<u32>,

    /// Keep a slower copy for `trending`, with this longer half-life; or `none`
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub(crate) baseline_half_life: Option<OrNone<HalfLife>>,

    /// True if left out. False lets the distribution go with its last bin
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = bool))]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub(crate) pinned: Option<bool>,

    /// Watch for anomalies in steps of this length: whole seconds from 1s to 7d, or `none`. Another
    /// step learns afresh
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub(crate) watch: Option<OrNone<DurationValue>>,

    /// How long a watch's step stays open for stragglers, by event time: whole seconds up to 7d, or
    /// `none` to learn it from the delays seen
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub(crate) grace: Option<OrNone<DurationValue>>,

    /// How long the steps of a watched distribution are kept, in whole seconds; 0 keeps none
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = DurationValue))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub(crate) keep_history: Option<DurationValue>,

    /// Count an actor's events once for each bin in this time: whole seconds, or `none`
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub(crate) once_per: Option<OrNone<DurationValue>>,

    /// Taken only if it repeats what the distribution has, so that a policy can be sent back
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub(crate) linear: Option<Linear>,
}

/// The laws that a flag can choose.
#[cfg(feature = "cli")]
fn laws() -> impl TypedValueParser<Value = Decay> {
    PossibleValuesParser::new(["poisson", "expected"]).try_map(|law| law.parse::<Decay>())
}

impl PolicyChange {
    /// No change yet.
    ///
    /// ```
    /// use forgettable::{Decay, PolicyChange};
    ///
    /// let change = PolicyChange::new().half_life("10m".parse()?).decay(Decay::Expected);
    /// # Ok::<(), forgettable::Error>(())
    /// ```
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
        self.expire_after = Some(idle.into());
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

    /// Sets or clears [`Policy::watch`]: whole seconds, up to a week. With another step, the watch
    /// starts to learn afresh.
    pub fn watch(mut self, step: Option<Duration>) -> Self {
        self.watch = Some(step.into());
        self
    }

    /// Sets or clears [`Policy::grace`]: whole seconds, up to a week.
    pub fn grace(mut self, span: Option<Duration>) -> Self {
        self.grace = Some(span.into());
        self
    }

    /// Sets [`Policy::keep_history`], in whole seconds. Zero keeps none.
    pub fn keep_history(mut self, span: Duration) -> Self {
        self.keep_history = Some(DurationValue(span));
        self
    }

    /// Sets or clears [`Policy::once_per`], in whole seconds.
    pub fn once_per(mut self, span: Option<Duration>) -> Self {
        self.once_per = Some(span.into());
        self
    }

    /// A policy as an export holds it. `pinned` has a field of its own there.
    pub(crate) fn exporting(policy: &Policy) -> Self {
        Self {
            half_life: Some(policy.half_life),
            decay: Some(policy.decay),
            prune: Some(policy.prune),
            expire_after: Some(policy.expire_after.into()),
            max_bins: Some(policy.max_bins),
            baseline_half_life: Some(OrNone(policy.baseline_half_life)),
            pinned: None,
            watch: Some(policy.watch.into()),
            grace: Some(policy.grace.into()),
            keep_history: Some(DurationValue(policy.keep_history)),
            once_per: Some(policy.once_per.into()),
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
            expire_after: change
                .expire_after
                .map_or(self.expire_after, OrNone::duration),
            max_bins: change.max_bins.unwrap_or(self.max_bins),
            baseline_half_life: change
                .baseline_half_life
                .map_or(self.baseline_half_life, |slow| slow.0),
            pinned: change.pinned.unwrap_or(self.pinned),
            watch: change.watch.map_or(self.watch, OrNone::duration),
            grace: change.grace.map_or(self.grace, OrNone::duration),
            keep_history: change.keep_history.map_or(self.keep_history, |span| span.0),
            once_per: change.once_per.map_or(self.once_per, OrNone::duration),
            linear: change.linear.or(self.linear),
        };
        check_linear_rule(&self, &changed)?;
        changed.check()
    }
}

/// Refuses a change of policy that would move a distribution to the linear rule or away from it.
fn check_linear_rule(before: &Policy, after: &Policy) -> Result<()> {
    let law = |p: &Policy| (p.half_life, p.decay, p.baseline_half_life, p.linear);
    match before.linear {
        Some(_) if law(before) != law(after) => Err(Error::new(
            ErrorKind::WrongLaw,
            "this distribution follows goforget's linear rule, which takes no half-life, \
             baseline or change of law; import its counts with a half-life instead",
        )),
        None if after.decay == Decay::Linear || after.linear.is_some() => Err(Error::invalid(
            "only the goforget command and imports make linear distributions; \
             give poisson or expected",
        )),
        _ => Ok(()),
    }
}
