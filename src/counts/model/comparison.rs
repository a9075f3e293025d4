//! How far one distribution departs from another, bin by bin.
//!
//! `docs/explanation/surprise.md` derives the variance behind `surprise`.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::StoredDistribution;
use crate::time::json::rfc3339;

/// The variance allowed, in counts, for their being whole numbers. Without it the loss of a
/// single count looks surprising while two copies are still nearly the same.
const GRAIN: f64 = 0.25;
/// Noise is never taken to cancel to less than this part. In a baseline's first moments, the
/// mere order in which bins arrived would otherwise count as a rise.
const LEAST_UNCANCELLED: f64 = 0.001;
/// A riser is taken to have at least this count in the baseline, so that its lift is sane.
const UNSEEN_COUNT: f64 = 0.5;
/// A baseline is too young until it has observed this much more than its distribution has. With
/// half-lives that are close together it never would, so the margin is then less.
const OLD_ENOUGH: f64 = 0.25;

/// A distribution held against another, or against its own baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the distribution that was examined.
    pub name: String,
    /// The instant that the counts hold for: Unix seconds in Rust, RFC 3339 in JSON.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub as_of: f64,
    /// The Jensen–Shannon divergence in bits: 0 for equal shares, 1 for no bin in common.
    pub divergence: f64,
    /// Whether either side has dropped bins, or is so near its `max_bins` that it may have. One that was
    /// dropped and came back can then pass for a mover, and `surprise` is 0 for small changes.
    pub capped: bool,
    /// Trending only: whether the baseline is still so like the distribution itself that a true rise
    /// or fall may not show. That lasts for less than one half-life after its first event.
    pub too_young: bool,
    /// Trending only: recent events a second, over all bins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    /// Trending only: usual events a second, over all bins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_rate: Option<f64>,
    /// The most surprising rise first, the most surprising fall last.
    pub bins: Vec<Departure>,
}

/// How one bin departs from its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Departure {
    /// Its name.
    pub bin: String,
    /// Its expected count.
    pub count: f64,
    /// Its share now.
    pub p: f64,
    /// Its share in the baseline.
    pub baseline_p: f64,
    /// `p / baseline_p`. A riser is taken to have at least half a count in the baseline.
    pub lift: f64,
    /// The difference of the shares in standard deviations; negative for a fall.
    pub surprise: f64,
    /// Trending only: its recent events a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    /// Trending only: its usual events a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_rate: Option<f64>,
}

/// Which bins of a [`Comparison`] to keep.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct CompareOptions {
    pub(crate) top: Option<usize>,
    pub(crate) bottom: Option<usize>,
    pub(crate) min_count: f64,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self {
            top: None,
            bottom: None,
            min_count: 5.0,
        }
    }
}

impl CompareOptions {
    /// Every bin that has, or was expected to have, a count of 5.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only the first `count` bins, and any that [`CompareOptions::bottom`] keeps.
    pub fn top(mut self, count: usize) -> Self {
        self.top = Some(count);
        self
    }

    /// Keeps only the last `count` bins, and any that [`CompareOptions::top`] keeps.
    pub fn bottom(mut self, count: usize) -> Self {
        self.bottom = Some(count);
        self
    }

    /// Keeps a bin only if its count, or the count expected of it, is at least this.
    pub fn min_count(mut self, count: f64) -> Self {
        self.min_count = count;
        self
    }
}

/// How the two sides of a comparison are related.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Relation {
    /// They count different events.
    Independent,
    /// The second is a slower copy of the first, so their noise partly cancels.
    Baseline,
}

/// A comparison of all bins, which several readers may share.
pub(crate) struct FullComparison {
    summary: Comparison,
    z: f64,
    bins: Vec<Departure>,
}

impl FullComparison {
    pub(crate) fn new(
        name: &str,
        recent: &StoredDistribution,
        usual: &StoredDistribution,
        relation: Relation,
    ) -> Self {
        let mut counts: HashMap<&str, (f64, f64)> = recent
            .expected_counts()
            .map(|(bin, count)| (bin, (count, 0.0)))
            .collect();
        for (bin, count) in usual.expected_counts() {
            counts.entry(bin).or_default().1 = count;
        }
        let [dropped, usual_dropped] = [recent, usual].map(|side| side.header.dropped_at(side.now));
        let z = recent.expected_counts().fold(dropped, |z, bin| z + bin.1);
        let usual_z = usual
            .expected_counts()
            .fold(usual_dropped, |z, bin| z + bin.1);
        let comparable = z > 0.0 && usual_z > 0.0;
        let variance = share_variance((recent, z), (usual, usual_z), relation);
        // The time observed starts at the first event, so the first few would seem to come at a
        // huge rate. They are taken to be spread over their share of a mean lifetime.
        let shortest = (1.0 / recent.header.policy.half_life.rate() / z.max(1.0)).max(1.0);
        let seconds =
            |stored: &StoredDistribution| stored.header.exposure(stored.now).max(shortest);
        let exposures = (relation == Relation::Baseline).then(|| (seconds(recent), seconds(usual)));
        let lost = likely_loss(recent);
        let usual_lost = likely_loss(usual);
        let doubt = share(lost.unwrap_or(0.0), z);
        let usual_doubt = share(usual_lost.unwrap_or(0.0), usual_z);

        // What each side has dropped counts as one more bin.
        let mut divergence = 0.0;
        if comparable {
            divergence = jensen_shannon_term(dropped / z, usual_dropped / usual_z);
        }
        let mut bins: Vec<Departure> = Vec::with_capacity(counts.len());
        for (bin, (count, usual_count)) in counts {
            let p = share(count, z);
            let baseline_p = share(usual_count, usual_z);
            let (mut lift, mut surprise) = (1.0, 0.0);
            if comparable && p != baseline_p {
                divergence += jensen_shannon_term(p, baseline_p);
                lift = if p > baseline_p && usual_count < UNSEEN_COUNT {
                    (p * usual_z / UNSEEN_COUNT).max(1.0)
                } else {
                    p / baseline_p
                };
                surprise = if p > baseline_p {
                    standard_score(p, p.min(baseline_p + usual_doubt), variance, z)
                } else {
                    standard_score(baseline_p.min(p + doubt), baseline_p, variance, z)
                };
            }
            bins.push(Departure {
                bin: bin.to_owned(),
                count,
                p,
                baseline_p,
                lift,
                surprise,
                rate: exposures.map(|(seconds, _)| count / seconds),
                baseline_rate: exposures.map(|(_, seconds)| usual_count / seconds),
            });
        }
        bins.sort_unstable_by(|a, b| {
            b.surprise
                .total_cmp(&a.surprise)
                .then_with(|| (b.p - b.baseline_p).total_cmp(&(a.p - a.baseline_p)))
                .then_with(|| a.bin.cmp(&b.bin))
        });
        let summary = Comparison {
            name: name.to_owned(),
            as_of: recent.now,
            divergence: f64::clamp(divergence, 0.0, 1.0),
            too_young: relation == Relation::Baseline && is_too_young(recent, usual),
            capped: lost.or(usual_lost).is_some() || dropped + usual_dropped > 0.0,
            rate: exposures.map(|(seconds, _)| z / seconds),
            baseline_rate: exposures.map(|(_, seconds)| usual_z / seconds),
            bins: Vec::new(),
        };
        Self { summary, z, bins }
    }

    pub(crate) fn bin_count(&self) -> usize {
        self.bins.len()
    }

    pub(crate) fn select(&self, options: &CompareOptions) -> Comparison {
        let solid = |bin: &&Departure| bin.count.max(bin.baseline_p * self.z) >= options.min_count;
        let solid: Vec<&Departure> = self.bins.iter().filter(solid).collect();
        let (top, bottom) = match (options.top, options.bottom) {
            (None, None) => (solid.len(), 0),
            (top, bottom) => (top.unwrap_or(0).min(solid.len()), bottom.unwrap_or(0)),
        };
        let last = &solid[solid.len().saturating_sub(bottom).max(top)..];
        let kept = solid[..top].iter().chain(last);
        Comparison {
            bins: kept.map(|&bin| bin.clone()).collect(),
            ..self.summary.clone()
        }
    }
}

/// A baseline starts with the same events as its distribution, at the same weights, so at first
/// their shares agree whatever happens. The time that each has observed tells how far they have parted.
fn is_too_young(recent: &StoredDistribution, baseline: &StoredDistribution) -> bool {
    let [fast, slow] = [recent, baseline].map(|set| set.header.policy.half_life.rate());
    let [own, usual] = [recent, baseline].map(|set| set.header.exposure(set.now));
    usual <= own * (1.0 + OLD_ENOUGH * (1.0 - slow / fast))
}

fn share(count: f64, z: f64) -> f64 {
    if z > 0.0 { (count / z).min(1.0) } else { 0.0 }
}

/// Estimates how much a bin may have lost to `max_bins`; `None` if the set is less full than an
/// eviction leaves it. Only the sum of all losses is recorded, so the median count stands in for it: a bin much
/// larger than that is never among those evicted.
fn likely_loss(stored: &StoredDistribution) -> Option<f64> {
    let max_bins = stored.header.policy.max_bins as usize;
    if stored.scores.len() < (max_bins - max_bins.div_ceil(10)).max(1) {
        return None;
    }
    let mut scores: Vec<f64> = stored.scores.iter().map(|bin| bin.1).collect();
    let (_, median, _) = scores.select_nth_unstable_by(stored.scores.len() / 2, f64::total_cmp);
    Some(stored.header.counts_at(stored.now)(*median))
}

fn jensen_shannon_term(p: f64, q: f64) -> f64 {
    let half = |own: f64| match own {
        0.0 => 0.0,
        _ => own * (2.0 * own / (p + q)).log2() / 2.0,
    };
    half(p) + half(q)
}

/// The variance of the difference of a bin's two shares, over `p(1 − p)`, if nothing changed.
fn share_variance(
    (recent, z): (&StoredDistribution, f64),
    (usual, usual_z): (&StoredDistribution, f64),
    relation: Relation,
) -> f64 {
    // Variances fade at twice the rate of counts, so their ratio to counts fades at the rate.
    let fade = |law: &StoredDistribution, since: &StoredDistribution| {
        (-law.header.policy.half_life.rate() * since.header.idle(since.now)).exp()
    };
    let own =
        |stored: &StoredDistribution, z: f64| stored.header.state.spread * fade(stored, stored) / z;
    let shared = match relation {
        Relation::Independent => 0.0,
        Relation::Baseline => usual.header.state.overlap * fade(recent, usual) / z,
    };
    let recent = own(recent, z);
    let usual = own(usual, usual_z);
    (recent + usual - 2.0 * shared).max(LEAST_UNCANCELLED * recent)
}

/// The arcsine transform gives small and large shares the same variance, and is finite at 0.
fn standard_score(p: f64, baseline_p: f64, variance: f64, z: f64) -> f64 {
    // It is steepest at 0, where an empty bin would look more surprising than it is.
    let angle = |share: f64| 2.0 * ((share * z + GRAIN) / (z + 2.0 * GRAIN)).sqrt().asin();
    let middle = (p + baseline_p) / 2.0;
    let grain = GRAIN / (z * z * middle * (1.0 - middle));
    let score = (angle(p) - angle(baseline_p)) / (variance + grain).sqrt();
    if score.is_finite() { score } else { 0.0 }
}
