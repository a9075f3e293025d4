//! Working out how far one distribution departs from another, bin by bin.
//!
//! `docs/explanation/surprise.md` derives the variance behind `surprise`.

use foldhash::{HashMap, HashMapExt};

use super::{CompareOptions, Comparison, Departure, Header, StoredDistribution};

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

/// How the two sides of a comparison are related.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Relation {
    /// They count different events.
    Independent,
    /// The second is a slower copy of the first, so their noise partly cancels.
    Baseline,
}

/// Two distributions with their bins side by side. It holds for any time, until either is written.
pub(crate) struct Pairing {
    name: String,
    relation: Relation,
    /// The recent side, then the usual one.
    sides: [Side; 2],
    /// Each with its score on the sides that have it.
    bins: Vec<(String, [Option<f64>; 2])>,
}

struct Side {
    header: Header,
    likely_loss: Option<f64>,
}

/// A bin's place in a comparison.
struct Standing {
    surprise: f64,
    /// Its share less its usual one.
    gain: f64,
    index: usize,
    counts: [f64; 2],
}

impl Pairing {
    /// What a bin takes here, and while it is being paired, beyond its name.
    pub(crate) const BYTES_PER_BIN: usize = 72;
    /// What [`Pairing::compare`] takes for each bin while it works.
    pub(crate) const WORKING_BYTES_PER_BIN: usize = size_of::<Standing>();

    pub(crate) fn new(name: &str, sets: [StoredDistribution; 2], relation: Relation) -> Self {
        let sides = sets.each_ref().map(|stored| Side {
            header: stored.header,
            likely_loss: likely_loss(stored),
        });
        let [recent, usual] = sets;
        let mut unpaired = HashMap::with_capacity(usual.scores.len());
        unpaired.extend(usual.scores);
        let pair = |(bin, score)| {
            let usual = unpaired.remove(&bin);
            (bin, [Some(score), usual])
        };
        let mut bins: Vec<_> = recent.scores.into_iter().map(pair).collect();
        let paired = bins.len();
        bins.reserve_exact(unpaired.len());
        bins.extend(
            unpaired
                .into_iter()
                .map(|(bin, score)| (bin, [None, Some(score)])),
        );
        // The order of a sum changes its last digits, which must not differ between instances.
        bins[paired..].sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self {
            name: name.to_owned(),
            relation,
            sides,
            bins,
        }
    }

    pub(crate) fn bin_count(&self) -> usize {
        self.bins.len()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let names = self.bins.iter().map(|(bin, _)| bin.len() * 9 / 8);
        names.sum::<usize>() + self.bins.len() * Self::BYTES_PER_BIN
    }

    /// Whether each side has ceased to exist by `now`.
    pub(crate) fn are_gone(&self, now: f64) -> [bool; 2] {
        [0, 1].map(|side| {
            let live = self
                .counts_at(now)
                .filter(|(_, counts)| counts[side].is_some());
            self.sides[side].header.is_gone(live.take(1).count())
        })
    }

    /// The index of each bin that is not dead on both sides, with its expected counts where it is not.
    fn counts_at(&self, now: f64) -> impl Iterator<Item = (usize, [Option<f64>; 2])> {
        let [recent, usual] = self.sides.each_ref().map(|Side { header, .. }| {
            let count_of = header.counts_at(now);
            move |score: Option<f64>| score.map(&count_of).filter(|count| !header.is_dead(*count))
        });
        let counts = self
            .bins
            .iter()
            .map(move |(_, scores)| [recent(scores[0]), usual(scores[1])]);
        counts
            .enumerate()
            .filter(|(_, counts)| *counts != [None, None])
    }

    pub(crate) fn compare(&self, now: f64, options: &CompareOptions) -> Comparison {
        let [recent, usual] = &self.sides;
        let counts = || {
            let counts = self.counts_at(now);
            counts.map(|(index, counts)| (index, counts.map(Option::unwrap_or_default)))
        };
        let [dropped, usual_dropped] = [recent, usual].map(|side| side.header.dropped_at(now));
        let add = |[z, usual_z]: [f64; 2], (_, counts): (_, [f64; 2])| {
            [z + counts[0], usual_z + counts[1]]
        };
        let [z, usual_z] = counts().fold([dropped, usual_dropped], add);
        let comparable = z > 0.0 && usual_z > 0.0;
        let variance = share_variance((recent, z), (usual, usual_z), self.relation, now);
        let [lost, usual_lost] =
            [recent, usual].map(|side| side.likely_loss.map(side.header.counts_at(now)));
        let doubt = share(lost.unwrap_or(0.0), z);
        let usual_doubt = share(usual_lost.unwrap_or(0.0), usual_z);

        // What each side has dropped counts as one more bin.
        let mut divergence = 0.0;
        if comparable {
            divergence = jensen_shannon_term(dropped / z, usual_dropped / usual_z);
        }
        let mut solid = Vec::with_capacity(self.bins.len());
        for (index, counts) in counts() {
            let (p, baseline_p) = (share(counts[0], z), share(counts[1], usual_z));
            let differs = comparable && p != baseline_p;
            if differs {
                divergence += jensen_shannon_term(p, baseline_p);
            }
            if counts[0].max(baseline_p * z) >= options.min_count {
                let surprise = if !differs {
                    0.0
                } else if p > baseline_p {
                    standard_score(p, p.min(baseline_p + usual_doubt), variance, z)
                } else {
                    standard_score(baseline_p.min(p + doubt), baseline_p, variance, z)
                };
                let gain = p - baseline_p;
                solid.push(Standing {
                    surprise,
                    gain,
                    index,
                    counts,
                });
            }
        }
        self.keep_ends(&mut solid, options);

        // The time observed starts at the first event, so the first few would seem to come at a
        // huge rate. They are taken to be spread over their share of a mean lifetime.
        let shortest = (1.0 / recent.header.policy.half_life.rate() / z.max(1.0)).max(1.0);
        let seconds = |side: &Side| side.header.exposure(now).max(shortest);
        let is_trend = self.relation == Relation::Baseline;
        let exposures = is_trend.then(|| (seconds(recent), seconds(usual)));
        let departure = |standing: &Standing| {
            let [count, usual_count] = standing.counts;
            let (p, baseline_p) = (share(count, z), share(usual_count, usual_z));
            let lift = if !comparable || p == baseline_p {
                1.0
            } else if p > baseline_p && usual_count < UNSEEN_COUNT {
                (p * usual_z / UNSEEN_COUNT).max(1.0)
            } else {
                p / baseline_p
            };
            Departure {
                bin: self.bins[standing.index].0.clone(),
                count,
                p,
                baseline_p,
                lift,
                surprise: standing.surprise,
                rate: exposures.map(|(seconds, _)| count / seconds),
                baseline_rate: exposures.map(|(_, seconds)| usual_count / seconds),
            }
        };
        Comparison {
            name: self.name.clone(),
            as_of: now,
            divergence: f64::clamp(divergence, 0.0, 1.0),
            too_young: is_trend && is_too_young(recent, usual, now),
            capped: lost.or(usual_lost).is_some() || dropped + usual_dropped > 0.0,
            rate: exposures.map(|(seconds, _)| z / seconds),
            baseline_rate: exposures.map(|(_, seconds)| usual_z / seconds),
            bins: solid.iter().map(departure).collect(),
        }
    }

    /// Leaves the bins that were asked for, the most surprising rise first. Only those are sorted.
    fn keep_ends(&self, bins: &mut Vec<Standing>, options: &CompareOptions) {
        let name = |standing: &Standing| &self.bins[standing.index].0;
        let order = |a: &Standing, b: &Standing| {
            (b.surprise.total_cmp(&a.surprise))
                .then_with(|| b.gain.total_cmp(&a.gain))
                .then_with(|| name(a).cmp(name(b)))
        };
        let unwanted = bins.len() - options.most_kept(bins.len());
        if unwanted > 0 {
            let top = options.top.unwrap_or(0);
            bins.select_nth_unstable_by(top, order);
            bins[top..].select_nth_unstable_by(unwanted - 1, order);
            bins.drain(top..top + unwanted);
        }
        bins.sort_unstable_by(order);
    }
}

/// A baseline starts with the same events as its distribution, at the same weights, so at first
/// their shares agree whatever happens. The time that each has observed tells how far they have parted.
fn is_too_young(recent: &Side, baseline: &Side, now: f64) -> bool {
    let [fast, slow] = [recent, baseline].map(|set| set.header.policy.half_life.rate());
    let [own, usual] = [recent, baseline].map(|set| set.header.exposure(now));
    usual <= own * (1.0 + OLD_ENOUGH * (1.0 - slow / fast))
}

fn share(count: f64, z: f64) -> f64 {
    if z > 0.0 { (count / z).min(1.0) } else { 0.0 }
}

/// Estimates the score that a bin may have lost to `max_bins`; `None` if the set is less full than an
/// eviction leaves it. Only the sum of all losses is recorded, so the median count stands in for it: a bin much
/// larger than that is never among those evicted.
fn likely_loss(stored: &StoredDistribution) -> Option<f64> {
    let max_bins = stored.header.policy.max_bins as usize;
    if stored.scores.len() < (max_bins - max_bins.div_ceil(10)).max(1) {
        return None;
    }
    let mut scores: Vec<f64> = stored.scores.iter().map(|bin| bin.1).collect();
    let (_, median, _) = scores.select_nth_unstable_by(stored.scores.len() / 2, f64::total_cmp);
    Some(*median)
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
    (recent, z): (&Side, f64),
    (usual, usual_z): (&Side, f64),
    relation: Relation,
    now: f64,
) -> f64 {
    // Variances fade at twice the rate of counts, so their ratio to counts fades at the rate.
    let fade = |law: &Side, since: &Side| {
        (-law.header.policy.half_life.rate() * since.header.idle(now)).exp()
    };
    let own = |stored: &Side, z: f64| stored.header.state.spread * fade(stored, stored) / z;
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
