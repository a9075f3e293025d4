//! An anomaly under way: the sources that are in it, and its sums so far.

use super::anomaly::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind};
use super::bins::{Part, TRACKED_BINS};
use super::codec::stored;
use super::rating::Direction;
use super::row::{LISTED_BINS, rounded};
use super::source::Source;
use super::span::Span;

/// An episode counts a few more bins than are tracked, for those that are new.
const COUNTED_BINS: usize = TRACKED_BINS + 8;
/// A bin that is within its own lines is listed if it has this share of the events gained or lost.
const LEAST_PART: f64 = 0.1;

stored!(AnomalyBin: bin, observed, expected);

/// The events of all the steps from `first` to before `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sums {
    pub first: i64,
    pub end: i64,
    pub observed: f64,
    pub expected: f64,
    /// The part of `expected` that fell in empty steps.
    pub unmet: f64,
}
stored!(Sums: first, end, observed, expected, unmet);

impl Sums {
    pub(super) fn at(index: i64) -> Self {
        Self {
            first: index,
            end: index,
            ..Self::default()
        }
    }

    /// Adds a span, with the counts of each of its steps.
    pub(super) fn add(&mut self, span: &Span, observed: f64, expected: f64) {
        self.end = span.end_index();
        self.observed += observed * span.count();
        self.expected += expected * span.count();
        if observed == 0.0 {
            self.unmet += expected * span.count();
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Episode {
    /// That of the total, or none while only bins have departed: at first, and now.
    pub began: Option<Direction>,
    pub direction: Option<Direction>,
    /// The step that passed the line.
    pub detected: i64,
    pub detected_at: f64,
    pub score: f64,
    /// The sources that are still departing.
    pub members: Vec<Source>,
    /// Whether the last of them left because its departure became the normal.
    pub is_new_normal: bool,
    /// The bins that have passed their own lines.
    pub culprits: Vec<Source>,
    /// Up to the present. If the episode goes on, its calm steps count too.
    pub sums: Sums,
    pub bins: Vec<AnomalyBin>,
    /// Up to its last anomalous step.
    pub shown: Sums,
    pub shown_bins: Vec<AnomalyBin>,
}
stored!(Episode: began, direction, detected, detected_at, score, members, is_new_normal, culprits, sums, bins, shown, shown_bins);

impl Episode {
    pub(super) fn id(&self, name: &str, seconds: f64) -> String {
        let kind = self.began.map_or(2, Direction::side);
        let identity = format!("{seconds} {} {kind} {name}", self.detected);
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()))
    }

    /// Adds the bins of `steps` steps, whose expected counts are multiplied by `factor`.
    pub(super) fn add_bins(&mut self, parts: &[Part], steps: f64, factor: f64) {
        for part in parts {
            let (observed, expected) = (part.observed * steps, part.expected * factor * steps);
            match self.bins.iter_mut().find(|held| held.bin == part.name) {
                Some(held) => {
                    held.observed += observed;
                    held.expected += expected;
                }
                None => self.bins.push(AnomalyBin {
                    observed,
                    expected,
                    ..part.listed()
                }),
            }
        }
        if self.bins.len() > COUNTED_BINS {
            let size = |bin: &AnomalyBin| bin.observed.max(bin.expected);
            self.bins
                .sort_by(|a, b| size(b).total_cmp(&size(a)).then(a.bin.cmp(&b.bin)));
            self.bins.truncate(COUNTED_BINS);
            let is_counted =
                |source: &Source| self.bins.iter().any(|bin| Source::bin(&bin.bin) == *source);
            self.culprits.retain(is_counted);
        }
    }

    /// Shows the sums as they are now, and the bins that explain them.
    pub(super) fn show(&mut self, is_excused: impl Fn(Source) -> bool) {
        let part = |bin: &AnomalyBin| {
            let change = bin.observed - bin.expected;
            self.direction
                .map_or(change.abs(), |direction| direction.sign() * change)
        };
        let is_culprit = |bin: &AnomalyBin| self.culprits.contains(&Source::bin(&bin.bin));
        let mut bins: Vec<_> = self
            .bins
            .iter()
            .filter(|bin| part(bin) > 0.0 || is_culprit(bin))
            .collect();
        // Those that went the way of the total come before those that went against it.
        let rank = |bin: &AnomalyBin| bin.surprise().copysign(part(bin));
        bins.sort_by(|a, b| rank(b).total_cmp(&rank(a)).then(a.bin.cmp(&b.bin)));
        let least = LEAST_PART * bins.iter().map(|bin| part(bin)).fold(0.0, f64::max);
        let listed = bins.into_iter().enumerate().filter(|(rank, bin)| {
            let explains = self.direction.is_some() && *rank < LISTED_BINS && part(bin) >= least;
            is_culprit(bin) || (explains && !is_excused(Source::bin(&bin.bin)))
        });
        self.shown_bins = listed.map(|(_, bin)| bin.rounded()).collect();
        self.shown = self.sums;
    }

    pub(super) fn erase_bin(&mut self, bin: &str) {
        AnomalyBin::erase(&mut self.bins, bin);
        AnomalyBin::erase(&mut self.shown_bins, bin);
        self.members.retain(|member| *member != Source::bin(bin));
        self.culprits.retain(|culprit| *culprit != Source::bin(bin));
    }

    pub(super) fn anomaly(&self, name: &str, seconds: f64, ended: Option<AnomalyEnd>) -> Anomaly {
        let (sums, id) = (&self.shown, self.id(name, seconds));
        Anomaly {
            incident: id.clone(),
            id,
            distribution: name.to_owned(),
            kind: match self.direction {
                Some(Direction::Rise) => AnomalyKind::Spike,
                Some(Direction::Fall)
                    if sums.unmet >= sums.expected / 2.0 && sums.observed < sums.expected / 3.0 =>
                {
                    AnomalyKind::Silence
                }
                Some(Direction::Fall) => AnomalyKind::Drop,
                None => AnomalyKind::Mix,
            },
            score: rounded(self.score),
            started_at: sums.first as f64 * seconds,
            detected_at: self.detected_at,
            ended_at: ended.map(|_| sums.end as f64 * seconds),
            ended,
            unfinished: false,
            silenced: false,
            observed: rounded(sums.observed),
            expected: rounded(sums.expected),
            bins: self.shown_bins.clone(),
        }
    }
}
