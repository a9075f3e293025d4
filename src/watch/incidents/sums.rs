//! What some anomalies add up to. One can be taken out again, so that an incident follows the
//! changes of its members without reading the others.

use super::cause::weight;
use super::member::{AnomalyKey, Member};
use crate::watch::detector::codec::stored;
use crate::watch::detector::{AnomalyBin, AnomalyEnd, AnomalyKind};

pub(super) const KINDS: [AnomalyKind; 4] = [
    AnomalyKind::Spike,
    AnomalyKind::Drop,
    AnomalyKind::Silence,
    AnomalyKind::Mix,
];
pub(super) const ENDS: [AnomalyEnd; 2] = [AnomalyEnd::Recovered, AnomalyEnd::NewNormal];
/// More are kept than are shown, since one that gives way loses its sums or its rank.
const KEPT_BINS: usize = 16;
const KEPT_HIGHEST: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sums {
    /// The anomalies of each of [`KINDS`], and their weight.
    pub kinds: [(i64, f64); KINDS.len()],
    /// The weight of those that ended in each of [`ENDS`].
    pub ends: [f64; ENDS.len()],
    pub under_way: i64,
    pub unfinished: i64,
    /// Those that may raise an alert, and those of them whose end it still waits for.
    pub news: i64,
    pub awaited: i64,
    pub started_at: f64,
    /// The latest end of those that are not under way.
    pub until: f64,
    pub observed: f64,
    pub expected: f64,
    /// Each with the number of anomalies that list it.
    pub bins: Vec<(AnomalyBin, i64)>,
    /// Each with its score, the highest first.
    pub highest: Vec<(f64, AnomalyKey)>,
}
stored!(Sums: kinds, ends, under_way, unfinished, news, awaited, started_at, until, observed, expected, bins, highest);

impl Sums {
    pub(super) fn of(member: &Member) -> Self {
        let anomaly = &member.anomaly;
        let weight = weight(anomaly);
        let share = |is_so: bool| (i64::from(is_so), if is_so { weight } else { 0.0 });
        Self {
            kinds: KINDS.map(|kind| share(kind == anomaly.kind)),
            ends: ENDS.map(|end| share(anomaly.ended == Some(end)).1),
            under_way: anomaly.is_under_way().into(),
            unfinished: anomaly.unfinished.into(),
            news: member.is_news().into(),
            awaited: (member.is_news() && anomaly.ended_at.is_none()).into(),
            started_at: anomaly.started_at,
            until: Some(member.lasted_until())
                .filter(|until| until.is_finite())
                .unwrap_or(0.0),
            observed: anomaly.observed,
            expected: anomaly.expected,
            bins: anomaly.bins.iter().map(|bin| (bin.clone(), 1)).collect(),
            highest: vec![(anomaly.score, member.key())],
        }
    }

    pub(super) fn anomalies(&self) -> i64 {
        self.kinds.iter().map(|kind| kind.0).sum()
    }

    pub(super) fn weight(&self) -> f64 {
        self.kinds.iter().map(|kind| kind.1).sum::<f64>().max(0.0)
    }

    pub(super) fn add(&mut self, other: &Self) {
        if self.anomalies() == 0 {
            return self.clone_from(other);
        }
        if other.anomalies() > 0 {
            self.started_at = self.started_at.min(other.started_at);
            self.until = self.until.max(other.until);
        }
        let new = self.shift(other, 1);
        self.bins.extend(new);
        if self.bins.len() > KEPT_BINS {
            let change = |bin: &AnomalyBin| (bin.observed - bin.expected).abs();
            (self.bins).sort_by(|a, b| change(&b.0).total_cmp(&change(&a.0)));
            self.bins.truncate(KEPT_BINS);
        }
        self.highest.extend_from_slice(&other.highest);
        // Ties go by name and id, as they do in the list of anomalies.
        (self.highest).sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| b.1.cmp(&a.1)));
        self.highest.truncate(KEPT_HIGHEST);
    }

    /// The times stay as they were, unless nothing is left.
    pub(super) fn remove(&mut self, other: &Self) {
        self.shift(other, -1);
        self.bins.retain(|(_, listed)| *listed > 0);
        (self.highest).retain(|own| other.highest.iter().all(|gone| gone.1 != own.1));
        if self.anomalies() <= 0 {
            *self = Self::default();
        }
    }

    /// Adds the numbers of `other` so many times. Returns those of its bins that are not kept here.
    fn shift(&mut self, other: &Self, times: i64) -> Vec<(AnomalyBin, i64)> {
        let shift = |own: &mut f64, by: f64| *own = (*own + times as f64 * by).max(0.0);
        for (own, (count, weight)) in self.kinds.iter_mut().zip(other.kinds) {
            own.0 += times * count;
            shift(&mut own.1, weight);
        }
        for (own, weight) in self.ends.iter_mut().zip(other.ends) {
            shift(own, weight);
        }
        self.under_way += times * other.under_way;
        self.unfinished += times * other.unfinished;
        self.news += times * other.news;
        self.awaited += times * other.awaited;
        shift(&mut self.observed, other.observed);
        shift(&mut self.expected, other.expected);
        let mut new = Vec::new();
        for (bin, listed) in &other.bins {
            match self.bins.iter_mut().find(|own| own.0.bin == bin.bin) {
                Some((own, count)) => {
                    shift(&mut own.observed, bin.observed);
                    shift(&mut own.expected, bin.expected);
                    *count += times * listed;
                }
                None => new.push((bin.clone(), *listed)),
            }
        }
        new
    }
}
