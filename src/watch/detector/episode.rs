//! An anomaly under way: its steps so far, and the bins that explain them.

use super::anomaly::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind, LISTED_BINS, rounded};
use super::codec::{Codec, Stored, stored};
use super::season::Ratio;
use super::tuning::Span;
use super::volume::Horizons;

/// An episode follows a few more bins than it lists, since their order may still change.
const FOLLOWED_BINS: usize = 8;
/// A bin is listed if it moved by at least this share of what the first did.
const LEAST_PART: f64 = 0.1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Direction {
    #[default]
    Rise,
    Fall,
    Mix,
}

impl Stored for Direction {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        let mut byte = *self as u8;
        byte.code(codec)?;
        *self = *[Self::Rise, Self::Fall, Self::Mix].get(usize::from(byte))?;
        Some(())
    }
}

stored!(AnomalyBin: bin, observed, expected);

/// Its counts are in the caller's unit, not the model's.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Episode {
    pub direction: Direction,
    /// Its first step, the one that passed the line, and the one after its last.
    pub first: i64,
    pub detected: i64,
    pub end: i64,
    pub detected_at: f64,
    pub score: f64,
    /// The highest score so far of each horizon.
    pub peaks: Horizons,
    /// The steps since it was last near the line.
    pub calm: i64,
    /// Its anomalous steps, and their sums.
    pub steps: i64,
    pub observed: f64,
    pub expected: f64,
    /// The part of `expected` that fell in empty steps.
    pub unmet: f64,
    /// The most events in one step; for a fall, the fewest.
    pub extreme: f64,
    /// Observed over expected in the latest steps, which becomes the normal if the episode lasts.
    pub recent: Ratio,
    pub bins: Vec<AnomalyBin>,
}
stored!(Episode: direction, first, detected, end, detected_at, score, peaks, calm, steps, observed, expected, unmet, extreme, recent, bins);

impl Episode {
    /// Adds an anomalous span. The counts, those of `bins` too, are for each of its steps.
    pub(super) fn extend(
        &mut self,
        span: &Span,
        scores: Horizons,
        observed: f64,
        expected: f64,
        bins: Vec<AnomalyBin>,
    ) {
        self.extreme = match self.direction {
            Direction::Fall if self.steps > 0 => self.extreme.min(observed),
            _ => self.extreme.max(observed),
        };
        self.peaks = std::array::from_fn(|horizon| self.peaks[horizon].max(scores[horizon]));
        self.score = self.score.max(highest(scores));
        self.end = span.end_index();
        self.steps += span.steps;
        self.observed += observed * span.count();
        self.expected += expected * span.count();
        if observed == 0.0 {
            self.unmet += expected * span.count();
        }
        for mut bin in bins {
            bin.observed *= span.count();
            bin.expected *= span.count();
            match self.bins.iter_mut().find(|held| held.bin == bin.bin) {
                Some(held) => {
                    held.observed += bin.observed;
                    held.expected += bin.expected;
                }
                None => self.bins.push(bin),
            }
        }
        let direction = self.direction;
        self.bins
            .sort_by(|a, b| part(direction, b).total_cmp(&part(direction, a)));
        self.bins.truncate(FOLLOWED_BINS);
    }

    /// The bins that account for the departure. They are compared in events and not in shares, so
    /// a spike in one bin does not make fallers of the rest.
    pub(super) fn explaining(&self) -> impl Iterator<Item = &AnomalyBin> {
        let least = LEAST_PART
            * self
                .bins
                .first()
                .map_or(0.0, |bin| part(self.direction, bin));
        let bins = self.bins.iter().take(LISTED_BINS);
        bins.filter(move |bin| least > 0.0 && part(self.direction, bin) >= least)
    }

    pub(super) fn anomaly(
        &self,
        name: &str,
        seconds: f64,
        end: Option<(f64, AnomalyEnd)>,
    ) -> Anomaly {
        let identity = format!(
            "{seconds} {} {} {name}",
            self.detected, self.direction as u8
        );
        Anomaly {
            id: format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes())),
            distribution: name.to_owned(),
            kind: match self.direction {
                Direction::Rise => AnomalyKind::Spike,
                Direction::Fall if self.unmet >= self.expected / 2.0 => AnomalyKind::Silence,
                Direction::Fall => AnomalyKind::Drop,
                Direction::Mix => AnomalyKind::Mix,
            },
            score: rounded(self.score),
            started_at: self.first as f64 * seconds,
            detected_at: self.detected_at,
            ended_at: end.map(|(at, _)| at),
            ended: end.map(|(_, why)| why),
            unfinished: false,
            observed: rounded(self.observed),
            expected: rounded(self.expected),
            bins: self.explaining().map(rounded_bin).collect(),
        }
    }
}

pub(super) fn highest(scores: Horizons) -> f64 {
    scores.into_iter().fold(0.0, f64::max)
}

pub(super) fn rounded_bin(bin: &AnomalyBin) -> AnomalyBin {
    AnomalyBin {
        bin: bin.bin.clone(),
        observed: rounded(bin.observed),
        expected: rounded(bin.expected),
    }
}

/// How many events of the departure a bin accounts for.
fn part(direction: Direction, bin: &AnomalyBin) -> f64 {
    let change = bin.observed - bin.expected;
    match direction {
        Direction::Rise => change,
        Direction::Fall => -change,
        Direction::Mix => change.abs(),
    }
}
