//! The part of a feed's rules that decides which items qualify, and what they weigh for everyone.

use std::ops::Range;

use crate::feeds::model::learning::constants;
use crate::feeds::model::rules::NewerThan;
use crate::feeds::model::{Filter, Item};

/// Feeds with the same scope share a view.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(super) filter: Filter,
    pub(super) newer_than: NewerThan,
    pub(super) focus: f64,
    /// How fast the logarithm of a weight falls with age, a second.
    pub(super) age_rate: f64,
    /// Present if slots may be kept for exploring.
    pub(super) novelty: Option<Novelty>,
    pub(super) is_learned: bool,
}

/// Equal for equal scopes.
pub(crate) type ScopeKey = (u128, [u64; 7]);

/// How exploring favours new items.
#[derive(Clone, Copy, Debug)]
pub(super) struct Novelty {
    pub rate: f64,
    /// The logarithm of the weight of an item that is old or has no date, where a new one has 1.
    pub log_least: f64,
}

impl Scope {
    pub(crate) fn key(&self) -> ScopeKey {
        let (age, time) = match self.newer_than {
            NewerThan::Unlimited => (f64::INFINITY, f64::NEG_INFINITY),
            NewerThan::Age(age) => (age.as_secs_f64(), f64::NEG_INFINITY),
            NewerThan::Time(time) => (f64::INFINITY, time),
        };
        let (rate, least) = self.novelty.map_or((-1.0, 0.0), |n| (n.rate, n.log_least));
        let learned = f64::from(self.is_learned);
        let numbers = [age, time, self.focus, self.age_rate, rate, least, learned];
        (self.filter.digest(), numbers.map(f64::to_bits))
    }

    /// The times at which an item qualifies, if there are any.
    pub(super) fn window(&self, item: &Item) -> Option<Range<f64>> {
        let (published, expires) = (item.details().published, item.details().expires);
        let too_old = match self.newer_than {
            NewerThan::Unlimited => f64::INFINITY,
            NewerThan::Age(age) => (published? + age.as_secs_f64()).next_up(),
            NewerThan::Time(time) => (published? >= time).then_some(f64::INFINITY)?,
        };
        let end = expires.map_or(too_old, |expires| expires.min(too_old));
        let window = published.unwrap_or(f64::NEG_INFINITY)..end;
        (item.score > 0.0 && !window.is_empty() && self.filter.admits(item)).then_some(window)
    }

    /// The logarithm of an item's score, as that enters its weight.
    pub(super) fn log_score(&self, item: &Item) -> f64 {
        let power = if self.is_learned {
            constants::SCORE_POWER
        } else {
            1.0
        };
        power * item.score.ln()
    }

    /// The logarithm of the factor for an item's age. It never rises, so an earlier one is a bound.
    pub(super) fn log_age_factor(&self, item: &Item, now: f64) -> f64 {
        match self.age_rate {
            0.0 => 0.0,
            rate => -rate * age(item, now).unwrap_or(0.0),
        }
    }

    /// The logarithm of an unclicked item's weight in exploring. It never rises either.
    pub(super) fn log_novelty(&self, item: &Item, now: f64) -> Option<f64> {
        let Novelty { rate, log_least } = self.novelty?;
        Some(age(item, now).map_or(log_least, |age| log_least.max(-rate * age)))
    }

    /// After this long, bounds on the weights of dated items have become loose enough to slow a race.
    pub(super) fn bounds_last_seconds(&self) -> f64 {
        let novelty_rate = self.novelty.map_or(0.0, |novelty| novelty.rate);
        0.5 / novelty_rate.max(self.age_rate * self.focus.max(1.0))
    }
}

fn age(item: &Item, now: f64) -> Option<f64> {
    Some((now - item.details().published?).max(0.0))
}
