//! From an incident's sums to what a caller is shown.

use super::incident::{Incident, Verdict};
use super::member::AnomalyKey;
use super::names::Names;
use super::selection::{AlertFilter, Selection};
use super::summary::{Family, Summary};
use super::sums::{ENDS, KINDS, Sums};
use crate::watch::detector::{AnomalyBin, rounded};

const LISTED_BINS: usize = 5;
const LISTED_ANOMALIES: usize = 5;

/// An incident whose highest anomalies are still to be read.
pub(crate) struct Outline {
    pub incident: Incident,
    sums: Sums,
}

/// The index of the heaviest, unless none has any weight.
fn heaviest(weights: impl Iterator<Item = f64>) -> Option<usize> {
    let weighty = weights.enumerate().filter(|(_, weight)| *weight > 0.0);
    let most = weighty.max_by(|a, b| a.1.total_cmp(&b.1));
    most.map(|(index, _)| index)
}

/// Ten times the weight adds 10. What is routine gets the share of the usual weight that it has.
fn score(weight: f64, share_of_usual: f64) -> f64 {
    if share_of_usual < 1.0 {
        rounded(share_of_usual).min(0.999)
    } else {
        rounded(10.0 * weight.ln_1p() / std::f64::consts::LN_10).max(1.0)
    }
}

impl Summary {
    /// `None` if it has no members. They are all in `selection`, which here says only whether the
    /// incident can be routine. `for_alert` leaves out those that are silenced, unless all are.
    pub(crate) fn outline(&self, selection: &Selection, for_alert: bool) -> Option<Outline> {
        let mut families: Vec<&Family> = self.occupied().collect();
        let silenced = families.iter().all(|one| one.sums[0].anomalies() == 0);
        let sides = if for_alert && !silenced { 1 } else { 2 };
        let own_sums = |family: &Family| {
            let mut sums = Sums::default();
            family.sums[..sides].iter().for_each(|side| sums.add(side));
            sums
        };
        families.retain(|family| own_sums(family).anomalies() > 0);

        let (mut sums, mut names) = (Sums::default(), families.first()?.names.clone());
        let (mut distributions, mut share_of_usual) = (0, 0.0_f64);
        for family in &families {
            let own = own_sums(family);
            distributions += family.distributions.min(own.anomalies());
            let has_usual = family.usual > 0.0 && selection.spans_family_of(&family.names);
            let share = has_usual.then(|| own.weight() / family.usual);
            share_of_usual = share_of_usual.max(share.unwrap_or(1.0));
            names.widen(&family.names);
            sums.add(&own);
        }
        if let (1, Some((_, (name, _)))) = (distributions, sums.highest.first()) {
            names = Names::one(name);
        }
        let judgement = self.judgement.as_ref();
        if judgement.is_some_and(|one| one.verdict == Verdict::Real) {
            share_of_usual = 1.0;
        }
        let endless = if for_alert {
            sums.awaited
        } else {
            sums.unfinished
        };
        let has_ended = sums.under_way + endless == 0;
        let kind = heaviest(
            sums.kinds
                .iter()
                .map(|kind| kind.0.min(1) as f64 * (1.0 + kind.1)),
        );
        let incident = Incident {
            id: self.id.clone(),
            kind: KINDS[kind?],
            score: score(sums.weight(), share_of_usual),
            started_at: sums.started_at,
            ended_at: has_ended.then_some(sums.until),
            ended: heaviest(sums.ends.into_iter())
                .filter(|_| has_ended)
                .map(|index| ENDS[index]),
            unfinished: !has_ended && sums.under_way == 0,
            distributions: distributions as u64,
            names: names.pattern(),
            families: families.iter().map(|one| one.names.pattern()).collect(),
            observed: rounded(sums.observed),
            expected: rounded(sums.expected),
            bins: self.telling_bins(&sums),
            anomalies: Vec::new(),
            silenced,
            routine: share_of_usual < 1.0,
            verdict: judgement.map(|one| one.verdict),
            comment: judgement.and_then(|one| one.comment.clone()),
            verdict_at: judgement.map(|one| one.at),
        };
        Some(Outline { incident, sums })
    }

    /// Those that went its way come first, each group by how surprising they are.
    fn telling_bins(&self, sums: &Sums) -> Vec<AnomalyBin> {
        let mut bins: Vec<_> = sums.bins.iter().map(|bin| bin.0.rounded()).collect();
        let rank = |bin: &AnomalyBin| {
            let is_along = (bin.observed > bin.expected) == self.rises;
            bin.surprise().copysign(if is_along { 1.0 } else { -1.0 })
        };
        bins.sort_by(|a, b| rank(b).total_cmp(&rank(a)).then(a.bin.cmp(&b.bin)));
        bins.truncate(LISTED_BINS);
        bins
    }
}

impl Outline {
    /// The anomalies to list with it, the highest first.
    pub(crate) fn highest(&self) -> impl Iterator<Item = &AnomalyKey> {
        let highest = self.sums.highest.iter().take(LISTED_ANOMALIES);
        highest.map(|(_, key)| key)
    }

    /// Whether so many of its highest anomalies were withdrawn that others must be looked for.
    pub(crate) fn lacks_anomalies(&self) -> bool {
        self.sums.highest.len() < LISTED_ANOMALIES.min(self.sums.anomalies() as usize)
    }

    /// Ranks one of its anomalies that the sums no longer name.
    pub(crate) fn offer(&mut self, score: f64, key: AnomalyKey) {
        let highest = &mut self.sums.highest;
        if highest.iter().all(|known| known.1 != key) {
            let rank = highest.partition_point(|known| known.0 >= score);
            highest.insert(rank, (score, key));
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let names = self.sums.highest.iter().map(|(_, key)| key.0.len() + 96);
        let bins = self.sums.bins.iter().map(|(bin, _)| bin.bin.len() + 64);
        self.incident.heap_bytes() + names.chain(bins).sum::<usize>()
    }

    pub(crate) fn anomalies(&self) -> usize {
        self.sums.anomalies() as usize
    }

    pub(crate) fn is_under_way(&self) -> bool {
        self.sums.under_way > 0
    }

    pub(crate) fn lasted_until(&self, time: f64) -> bool {
        self.is_under_way() || self.sums.until >= time
    }

    /// Whether a destination with this filter is to be told of it. It is an outline for an alert,
    /// of the names that the filter matches.
    pub(crate) fn is_news_to(&self, filter: &AlertFilter) -> bool {
        let Sums {
            news,
            kinds,
            highest,
            ..
        } = &self.sums;
        let mut present = KINDS.iter().zip(kinds).filter(|(_, sums)| sums.0 > 0);
        *news > 0
            && !self.incident.routine
            && self.incident.score >= filter.min_incident_score
            && highest.first().map_or(1.0, |first| first.0) >= filter.min_score
            && present.any(|(kind, _)| filter.kinds.is_empty() || filter.kinds.contains(kind))
    }
}
