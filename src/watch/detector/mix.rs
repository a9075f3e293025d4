//! The usual shares of the largest bins, and how far a step's shares are from them.

use std::f64::consts::LN_2;

use super::anomaly::AnomalyBin;
use super::codec::{narrow, stored};
use super::noise::{Noise, Sample, Window, deviation, least_mean, line};
use super::step::{STEP_BINS, Step};
use super::tuning::{HOUR, Span, tuning};

const TRACKED_BINS: usize = 12;
/// The names of the tracked bins take at most this much. A bin without one is still judged, but
/// cannot be listed once it has no events.
const NAME_BYTES: usize = 480;
/// The half-life of the shares. They have no cycles, so they must follow the day, as a link's
/// countries wake and sleep.
const SHARE_HALF_LIFE: f64 = 3.0 * HOUR;
/// Shares are the mean of at least this many events.
const SHARE_EVENTS: f64 = 300.0;
/// A share must move by this much of the whole. Among millions of events far smaller moves are
/// beyond chance, and of no interest.
const LEAST_MOVE: f64 = 0.05;

/// Each bin is another chance of a false alarm, so their line is this much higher.
const WIDER_LINE: f64 = 1.2;

pub(super) fn bin_key(name: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32
}

/// A step's bins in the model's unit, the largest first.
pub(super) struct Counts<'a> {
    pub total: f64,
    bins: Vec<(u32, &'a str, f64)>,
    /// Whether the step had more bins than it could name.
    is_partial: bool,
}

impl<'a> Counts<'a> {
    pub(super) fn new(step: &'a Step, scale: f64) -> Self {
        // The squares of greater counts would not fit in the stored sums.
        let scaled = |count: f64| (count * scale).clamp(0.0, 1e18);
        let bins = step.bins.iter();
        let mut bins: Vec<_> = bins
            .map(|(bin, count)| (bin_key(bin), &**bin, scaled(*count)))
            .collect();
        bins.sort_by(|a, b| b.2.total_cmp(&a.2).then(a.1.cmp(b.1)));
        Self {
            total: scaled(step.total),
            is_partial: bins.len() >= STEP_BINS,
            bins,
        }
    }

    fn find(&self, key: u32) -> Option<f64> {
        self.bins.iter().find(|bin| bin.0 == key).map(|bin| bin.2)
    }

    pub(super) fn of(&self, key: u32) -> f64 {
        self.find(key).unwrap_or(0.0)
    }

    /// The count of a bin. One that the step had no room to name may be among the unnamed, so it
    /// is given as much of `expected` as those allow.
    fn of_tracked(&self, key: u32, expected: f64) -> f64 {
        self.find(key).unwrap_or_else(|| {
            let named = || self.bins.iter().map(|bin| bin.2).sum::<f64>();
            if self.is_partial {
                expected.min(self.total - named()).max(0.0)
            } else {
                0.0
            }
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Tracked {
    key: u32,
    name: String,
    /// Its decayed events.
    events: f32,
    window: Window,
}
stored!(Tracked: key, name, events, window);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Mix {
    /// The decayed events of all bins.
    events: f32,
    bins: Vec<Tracked>,
    /// Of the largest bin in each step that is not tracked. It tells how large newcomers get.
    newcomers: Noise,
}
stored!(Mix: events, bins, newcomers);

impl Mix {
    /// Stops tracking a bin. Its events stay in the total, so the others keep their shares.
    pub(super) fn erase_bin(&mut self, bin: &str) {
        self.bins.retain(|tracked| tracked.key != bin_key(bin));
    }

    fn share(&self, bin: &Tracked) -> f64 {
        (f64::from(bin.events) / f64::from(self.events).max(1.0)).clamp(0.0, 1.0)
    }

    fn sample(&self, span: &Span, bin: &Tracked, counts: &Counts) -> Sample {
        let mean = (self.share(bin) * counts.total).max(least_mean(span));
        let count = counts.of_tracked(bin.key, mean);

        Sample {
            count,
            mean,
            excess: count - mean,
        }
    }

    /// The count of the largest bin that is neither tracked nor excused, and the most that such
    /// a bin should have: as much as the smallest that is tracked.
    fn newcomer(&self, counts: &Counts, excused: &[(u32, f64)]) -> (f64, f64) {
        let is_known = |key| self.bins.iter().any(|bin| bin.key == key) || is_among(excused, key);
        let largest = counts.bins.iter().find(|bin| !is_known(bin.0));
        let shares = self.bins.iter().map(|bin| self.share(bin));
        let share = shares.clone().fold(1.0 - shares.sum::<f64>(), f64::min);
        let unseen = 1.0 / f64::from(self.events).max(1.0);
        (
            largest.map_or(0.0, |bin| bin.2),
            share.max(unseen) * counts.total,
        )
    }

    /// The score of the bin whose share is the most unusual.
    /// Where bins have a habit of rising, the others' shares must fall, so only other rises count.
    pub(super) fn score(&self, span: &Span, counts: &Counts, excused: &[(u32, f64)]) -> f64 {
        let half_life = tuning().short_window;
        let judged = self.bins.iter().filter(|bin| !is_among(excused, bin.key));
        let scores = judged.map(|bin| {
            let sample = self.sample(span, bin, counts);
            let sums = bin.window.with(span, half_life, sample);
            let score = bin.window.noise.score(sums, line(span) * WIDER_LINE);
            let has_moved = (sample.count - sample.mean).abs() >= LEAST_MOVE * counts.total;
            let counts =
                has_moved && sample.bears_out(&sums) && (score > 0.0 || excused.is_empty());
            if counts { score.abs() } else { 0.0 }
        });
        let (count, mean) = self.newcomer(counts, excused);
        let newcomer = if count - mean >= LEAST_MOVE * counts.total {
            deviation(count, mean, self.variance_of_newcomer(mean)) / line(span) / WIDER_LINE
        } else {
            0.0
        };
        scores.fold(newcomer, f64::max)
    }

    fn variance_of_newcomer(&self, mean: f64) -> f64 {
        let smallest = self.bins.last().map_or(0.0, |bin| bin.window.noise.clump());
        self.newcomers.clump().max(smallest) * mean
    }

    /// Whether any of these bins has well over its usual share.
    pub(super) fn has_risen(&self, counts: &Counts, bins: &[(u32, f64)]) -> bool {
        bins.iter().any(|&(key, _)| {
            counts.of(key) - self.share_of(key) * counts.total >= LEAST_MOVE * counts.total
        })
    }

    fn share_of(&self, key: u32) -> f64 {
        let bin = self.bins.iter().find(|bin| bin.key == key);
        bin.map_or(0.0, |bin| self.share(bin))
    }

    /// Adds a step to the evidence, and learns the noise and the shares from it if it `teaches`.
    pub(super) fn add(&mut self, span: &Span, counts: &Counts, teaches: bool) {
        for index in 0..self.bins.len() {
            let sample = self.sample(span, &self.bins[index], counts);
            self.bins[index]
                .window
                .add(span, tuning().short_window, sample, teaches);
        }
        if !teaches {
            return;
        }
        if self.events > 0.0 {
            let (count, mean) = self.newcomer(counts, &[]);
            let excess = (count - mean).max(0.0);
            self.newcomers.learn(
                span,
                Sample {
                    count: mean + excess,
                    mean,
                    excess,
                },
                1.0,
            );
        }
        let steps = span.steps_in(SHARE_HALF_LIFE) / LN_2;
        self.learn_shares(counts, span.kept(steps, counts.total, SHARE_EVENTS));
    }

    /// Takes the shares that an episode had as the new normal.
    pub(super) fn adopt(&mut self, moved: &[AnomalyBin], observed: f64, expected: f64) {
        let weight = f64::from(self.events) / observed.max(f64::MIN_POSITIVE);
        let mut step = Step {
            total: self.events.into(),
            ..Step::default()
        };
        step.bins.extend(
            moved
                .iter()
                .map(|bin| (bin.bin.clone(), bin.observed * weight)),
        );
        let counts = Counts::new(&step, 1.0);
        // The bins that did not move keep their proportions, in what the others have left.
        let (now, before) = moved
            .iter()
            .fold((observed, expected), |(now, before), bin| {
                (now - bin.observed, before - bin.expected)
            });
        let kept = (now / observed) / (before / expected);
        for bin in &mut self.bins {
            let is_kept = counts.find(bin.key).is_none() && kept.is_finite();
            bin.events = if is_kept {
                narrow(f64::from(bin.events) * kept.max(0.0))
            } else {
                0.0
            };
        }
        self.events = 0.0;
        self.learn_shares(&counts, 1.0);
    }

    fn learn_shares(&mut self, counts: &Counts, kept: f64) {
        for index in 0..self.bins.len() {
            let bin = &self.bins[index];
            let count = counts.of_tracked(bin.key, self.share(bin) * counts.total);
            self.bins[index].events = narrow(f64::from(bin.events) * kept + count);
        }
        self.events = narrow(f64::from(self.events) * kept + counts.total);
        for &(key, name, count) in counts.bins.iter().take(TRACKED_BINS) {
            if self.bins.iter().any(|bin| bin.key == key) {
                continue;
            }
            self.bins.sort_by(|a, b| b.events.total_cmp(&a.events));

            if self.bins.len() >= TRACKED_BINS
                && self
                    .bins
                    .pop_if(|bin| f64::from(bin.events) < count)
                    .is_none()
            {
                break;
            }
            let used: usize = self.bins.iter().map(|bin| bin.name.len()).sum();
            let name = if used + name.len() <= NAME_BYTES {
                name
            } else {
                ""
            };
            self.bins.push(Tracked {
                key,
                name: name.to_owned(),
                events: narrow(count),
                window: Window::default(),
            });
        }
    }

    /// Forgets the evidence so far.
    pub(super) fn clear(&mut self) {
        self.bins.iter_mut().for_each(|bin| bin.window.clear());
    }

    /// The step's bins, the largest first, then the tracked ones that it lacks. Each is expected
    /// to have its share of `total`, or what is its habit at this time.
    pub(super) fn compare(
        &self,
        counts: &Counts,
        total: f64,
        habits: &[(u32, f64)],
        unit: f64,
    ) -> Vec<AnomalyBin> {
        let habit_of = |key| {
            let own = habits.iter().filter(|habit| habit.0 == key);
            own.map(|habit| habit.1).fold(0.0, f64::max)
        };
        // What a habit brings is in the total, but is not shared out among the other bins.
        let habitual = counts.bins.iter().map(|bin| habit_of(bin.0).min(bin.2));
        let rest = (total - habitual.sum::<f64>()).max(0.0);
        let absent = self
            .bins
            .iter()
            .filter(|bin| !bin.name.is_empty() && counts.find(bin.key).is_none());
        let absent = absent.map(|bin| {
            (
                bin.key,
                &*bin.name,
                counts.of_tracked(bin.key, self.share(bin) * total),
            )
        });
        let all = counts.bins.iter().copied().chain(absent);
        all.map(|(key, name, count)| {
            // A quiet distribution knows no shares, so its bins divide the little that was expected.
            let share = if self.bins.is_empty() {
                count / counts.total.max(f64::MIN_POSITIVE)
            } else {
                self.share_of(key)
            };
            let usual = share * rest;
            AnomalyBin {
                bin: name.to_owned(),
                observed: count * unit,
                expected: usual.max(habit_of(key).min(count)) * unit,
            }
        })
        .collect()
    }
}

fn is_among(bins: &[(u32, f64)], key: u32) -> bool {
    bins.iter().any(|bin| bin.0 == key)
}
