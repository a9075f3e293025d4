//! What goforget, pyforget and forgetsy mean in our terms: their names, rates and stored sets.

mod number;

use std::f64::consts::LN_2;
use std::time::Duration;

pub(crate) use number::parse_go_float;

use crate::counts::{Header, State, Tally};
use crate::decay::HalfLife;
use crate::error::{Error, Result};
use crate::limits::MAX_BINS;
use crate::policy::{Decay, Linear, Policy};

pub(crate) const GOFORGET_RATE: f64 = 0.5;
pub(crate) const GOFORGET_EXPIRE_SIGMA: f64 = 2.0;
/// pyforget forgets 0.02 of each count a second.
const PYFORGET_LIFETIME_SECONDS: f64 = 50.0;
/// pyforget takes an empty key, and we do not. It trims its keys, so none of them is this.
pub(crate) const PYFORGET_EMPTY_KEY: &str = " ";
/// Bytes that are not UTF-8 are kept as the private-use characters from here on.
const STRAY_BYTES: u32 = 0x10_FE00;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Program {
    Goforget,
    Pyforget,
    Forgetsy,
}

impl Program {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Goforget => "goforget",
            Self::Pyforget => "pyforget",
            Self::Forgetsy => "forgetsy",
        }
    }
}

/// One of the old programs' sorted sets.
pub(crate) struct OldSet {
    /// When it last decayed, in Unix seconds.
    pub decayed_at: f64,
    /// forgetsy's mean lifetime, in seconds.
    pub lifetime: Option<f64>,
    pub counts: Vec<(String, f64)>,
}

/// None of the three limits its bins, so they get the most that we allow.
fn unlimited(policy: Policy) -> Policy {
    Policy {
        max_bins: MAX_BINS,
        ..policy
    }
}

pub(crate) fn goforget_policy(rate: f64, expire_sigma: f64, prune: bool) -> Result<Policy> {
    Policy::linear(Linear { rate, expire_sigma }, prune).map(unlimited)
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
pub(crate) fn forgetsy_policy(set: &OldSet, slower: Option<&OldSet>) -> Result<Policy> {
    let half_life = |set: &OldSet| half_life_of(set.lifetime.unwrap_or(0.0));
    Ok(Policy {
        decay: Decay::Expected,
        baseline_half_life: slower.map(half_life).transpose()?,
        ..poisson_policy(half_life(set)?, true)
    })
}

fn half_life_of(mean_lifetime: f64) -> Result<HalfLife> {
    let half_life = Duration::try_from_secs_f64(mean_lifetime * LN_2);
    HalfLife::new(half_life.map_err(|_| Error::invalid("its lifetime is not a duration"))?)
}

impl OldSet {
    /// As a set of ours. The old programs keep no history, so for `surprise` and rates it is
    /// taken to have seen steady traffic for long. `faster` is the copy that it is a baseline to.
    pub(crate) fn into_tally(
        self,
        policy: Policy,
        faster: Option<HalfLife>,
        now: f64,
    ) -> Box<Tally> {
        let at = self.decayed_at.min(now);
        let rate = policy.half_life.rate();
        let state = State {
            z: 0.0,
            origin: at,
            latest: at,
            exposure: if rate > 0.0 { 1.0 / rate } else { 0.0 },
            written: at,
            spread: if policy.decay == Decay::Expected {
                0.5
            } else {
                1.0
            },
            overlap: faster.map_or(0.0, |faster| rate / (rate + faster.rate())),
        };
        // A forgetsy set keeps its lifetime when it has no bins, as a policy set by hand does.
        let pinned = self.lifetime.is_some() && faster.is_none();
        let mut scores = self.counts;
        scores.retain(|(_, count)| *count > 0.0);
        Box::new(Tally {
            header: Header {
                policy,
                pinned,
                state,
            },
            now: at,
            scores,
        })
    }
}

/// A name that may not be UTF-8, as text that keeps different names different.
pub(crate) fn text_of(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        let strays = chunk.invalid().iter();
        text.extend(strays.filter_map(|&byte| char::from_u32(STRAY_BYTES + u32::from(byte))));
    }
    text
}

/// Whether [`text_of`] puts this character in place of a byte.
pub(crate) fn is_stray_byte(character: char) -> bool {
    (STRAY_BYTES + 0x80..=STRAY_BYTES + 0xFF).contains(&u32::from(character))
}
