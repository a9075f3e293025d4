//! The policies that match each old program's way of forgetting.

use std::f64::consts::LN_2;
use std::time::Duration;

use crate::counts::model::decay::HalfLife;
use crate::counts::model::{Decay, Linear, Policy};
use crate::error::{Error, Result};
use crate::limits::MAX_BINS;

const GOFORGET_RATE: f64 = 0.5;
const GOFORGET_EXPIRE_SIGMA: f64 = 2.0;
/// pyforget forgets 0.02 of each count a second.
const PYFORGET_LIFETIME_SECONDS: f64 = 50.0;

/// None of the three limits its bins, so they get the most that we allow.
fn unlimited(policy: Policy) -> Policy {
    Policy {
        max_bins: MAX_BINS,
        ..policy
    }
}

/// A setting that is not given has goforget's default.
pub(crate) fn goforget_policy(
    rate: Option<f64>,
    expire_sigma: Option<f64>,
    prune: bool,
) -> Result<Policy> {
    let rule = Linear {
        rate: rate.unwrap_or(GOFORGET_RATE),
        expire_sigma: expire_sigma.unwrap_or(GOFORGET_EXPIRE_SIGMA),
    };
    rule.policy(prune).map(unlimited)
}

pub(crate) fn pyforget_policy() -> Result<Policy> {
    half_life_of(PYFORGET_LIFETIME_SECONDS).map(|half_life| poisson_policy(half_life, false))
}

pub(crate) fn poisson_policy(half_life: HalfLife, prune: bool) -> Policy {
    unlimited(Policy {
        half_life,
        prune,
        ..Policy::default()
    })
}

/// forgetsy keeps real-valued counts, and drops those that have faded.
pub(crate) fn forgetsy_policy(lifetime: f64, slower_lifetime: Option<f64>) -> Result<Policy> {
    Ok(Policy {
        decay: Decay::Expected,
        baseline_half_life: slower_lifetime.map(half_life_of).transpose()?,
        ..poisson_policy(half_life_of(lifetime)?, true)
    })
}

fn half_life_of(mean_lifetime: f64) -> Result<HalfLife> {
    let half_life = Duration::try_from_secs_f64(mean_lifetime * LN_2);
    HalfLife::new(half_life.map_err(|_| Error::invalid("its lifetime is not a duration"))?)
}
