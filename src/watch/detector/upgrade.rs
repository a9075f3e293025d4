//! Converting a detector that release 0.1.0 stored, as version 1 of its layout.
//!
//! Its cycles are kept as they are. It had a variance where there are now lines, so those start
//! from what normal noise of that variance would reach, and a few days correct them.

use super::anomaly::AnomalyBin;
use super::bin::Bin;
use super::bins::Bins;
use super::codec::stored;
use super::cycle::Cycle;
use super::departure::{Departure, Former};
use super::episode::{Episode, Sums};
use super::forecast::{Forecast, Season};
use super::habits::Habit;
use super::lines::{Lines, Peak, Views};
use super::model::Model;
use super::rating::Direction;
use super::rhythm::{Rhythm, longest_lump};
use super::running::{Coarse, Mean, Ratio};
use super::series::Series;
use super::source::Source;
use super::span::{DAY, FEWEST_STEPS, Span, WEEK};
use super::total::Total;

#[derive(Default)]
pub(super) struct OldModel {
    age: i64,
    /// If so, all its counts are in thousandths, but for those of its episode.
    has_fractions: bool,
    level: Ratio,
    season: Option<OldSeason>,
    /// The level and the cycles' gains before a lasting change, and when they are forgotten.
    former: Option<([f32; 3], i64)>,
    noise: Noise,
    windows: [Window; 2],
    empty_steps: i64,
    missing: f32,
    mix: Option<Mix>,
    habits: Vec<OldHabit>,
    raised: Vec<[f32; 3]>,
    episode: Option<OldEpisode>,
}
stored!(OldModel: age, has_fractions, level, season, former, noise, windows, empty_steps, missing, mix, habits, raised, episode);

#[derive(Default)]
struct OldSeason {
    cycles: [Cycle; 2],
    slot: i64,
    rate: Ratio,
    is_habit: bool,
}
stored!(OldSeason: cycles, slot, rate, is_habit);

#[derive(Default)]
struct Noise {
    squared_errors: f32,
    means: f32,
}
stored!(Noise: squared_errors, means);

#[derive(Default)]
struct Window {
    sums: [f32; 3],
    noise: Noise,
}
stored!(Window: sums, noise);

#[derive(Default)]
struct Mix {
    events: f32,
    bins: Vec<OldBin>,
    newcomers: Noise,
}
stored!(Mix: events, bins, newcomers);

#[derive(Default)]
struct OldBin {
    key: u32,
    name: String,
    events: f32,
    window: Window,
}
stored!(OldBin: key, name, events, window);

#[derive(Default)]
struct OldHabit {
    direction: u8,
    index: i64,
    steps: i64,
    is_daily: bool,
    until: i64,
    /// What it excused in its most extreme step and on average, and what was usual.
    counts: [f32; 3],
    bins: Vec<(u32, f32)>,
}
stored!(OldHabit: direction, index, steps, is_daily, until, counts, bins);

#[derive(Default)]
struct OldEpisode {
    direction: u8,
    first: i64,
    detected: i64,
    end: i64,
    detected_at: f64,
    score: f64,
    peaks: [f64; 3],
    calm: i64,
    steps: i64,
    observed: f64,
    expected: f64,
    unmet: f64,
    extreme: f64,
    recent: Ratio,
    bins: Vec<AnomalyBin>,
}
stored!(OldEpisode: direction, first, detected, end, detected_at, score, peaks, calm, steps, observed, expected, unmet, extreme, recent, bins);

impl Noise {
    /// The standard deviation of a count's root, with the prior that the old model added.
    fn deviation(&self, unit: f64) -> f64 {
        let (errors, means) = (
            f64::from(self.squared_errors),
            f64::from(self.means).max(0.0),
        );
        (((errors + 200.0) / (means + 50.0)).max(1.0) * unit).sqrt() / 2.0
    }
}

/// Returns `None` for a change of mix.
fn direction_of(byte: u8) -> Option<Direction> {
    Direction::BOTH.get(usize::from(byte)).copied()
}

impl OldModel {
    /// An event, in the unit of its counts.
    fn unit(&self) -> f64 {
        if self.has_fractions { 1e-3 } else { 1.0 }
    }

    /// `next` is the first step that it had not closed.
    pub(super) fn convert(mut self, next: &Span) -> Model {
        let mut forecast = self.forecast();
        let mut former = None;
        if let Some((gains, _)) = self.former.filter(|former| former.1 > next.index) {
            let level = f64::from(gains[0]).max(0.0) * self.unit();
            if forecast.level() < level / 10.0 {
                // A silence had become the normal, which it no longer does.
                forecast.level.set(level);
                let cycles = forecast
                    .season
                    .iter_mut()
                    .flat_map(|season| &mut season.cycles);
                cycles
                    .zip(&gains[1..])
                    .for_each(|(cycle, &gain)| cycle.gain.set(gain.into()));
            } else if forecast.level() > level {
                former = Some(Box::new(Former::new(next, Direction::Rise, level)));
            }
        }
        let mut model = Model {
            bins: self
                .mix
                .as_ref()
                .map(|mix| Box::new(self.bins(next, mix, forecast.level()))),
            total: Total {
                series: Series {
                    former,
                    ..self.total(next, &forecast)
                },
                forecast,
                ..Total::default()
            },
            empty_steps: self.empty_steps,
            ..Model::default()
        };
        self.habits
            .iter()
            .for_each(|habit| self.add_habit(next, habit, &mut model));
        if let Some(episode) = self.episode.take() {
            episode.resume(&mut model);
        }
        model
    }

    fn forecast(&mut self) -> Forecast {
        let unit = self.unit();
        self.level.scale(unit);
        let season = self.season.take().map(
            |OldSeason {
                 mut cycles,
                 slot,
                 mut rate,
                 ..
             }| {
                for slot in cycles.iter_mut().flat_map(|cycle| &mut cycle.slots) {
                    *slot = slot.known().map_or(*slot, |rate| Coarse::new(rate * unit));
                }
                for cycle in &mut cycles {
                    cycle.gain.reweigh(unit);
                    cycle.trust.reweigh(unit);
                }
                rate.scale(unit);
                Box::new(Season {
                    cycles,
                    slot,
                    raw: rate,
                    taught: rate,
                })
            },
        );
        Forecast {
            level: self.level,
            season,
        }
    }

    /// A series whose counts have this mean, and whose roots have this deviation.
    fn series(&self, level: f64, deviation: f64) -> Series {
        // Where most steps are empty, the mean root is far below the root of the mean.
        let mean = level
            / (level + 4.0 * deviation * deviation)
                .sqrt()
                .max(f64::MIN_POSITIVE);
        let peak = |deviations: f64| [Peak::known(deviations * deviation); 2];
        let peaks = Views {
            jump: peak(3.0),
            shift: peak(1.0),
            silence: peak(5.0)[0],
            height: peak(3.0)[0],
        };
        Series {
            age: self.age,
            reports: FEWEST_STEPS,
            fractions: if self.has_fractions { u8::MAX } else { 0 },
            mean: Mean::new(mean),
            lines: Lines {
                peaks,
                noise: Mean::new(deviation.min(2.0 * mean)),
                samples: self.age.min(288),
                days: 1,
                ..Lines::default()
            },
            ..Series::default()
        }
    }

    fn total(&self, next: &Span, forecast: &Forecast) -> Series {
        let mut total = self.series(forecast.level(), self.noise.deviation(self.unit()));
        let peaks = &mut total.lines.peaks;
        let slow = self.windows[1].noise.deviation(self.unit());
        peaks.shift = peaks
            .shift
            .map(|peak| Peak::known(peak.get().max(slow / 2.0)));
        let week = (0..7 * 48).map(|number| Span {
            index: next.index + (f64::from(number) * WEEK / 336.0 / next.seconds) as i64,
            ..*next
        });
        let roots = week
            .filter_map(|span| forecast.expect(&span))
            .map(|expected| expected.mean.sqrt());
        let swing = roots
            .map(|root| (root - total.mean.get()).abs())
            .fold(0.0, f64::max);
        peaks.height = Peak::known(peaks.height.get() + swing);
        total.missing = Mean::new(f64::from(self.missing) * self.unit());
        total
    }

    /// The old shares were those of the last hours. Each bin is put on its first day, whose lines
    /// widen as it goes, so that it can show its daily wave.
    fn bins(&self, next: &Span, mix: &Mix, level: f64) -> Bins {
        let level_of = |events: f32| {
            level * (f64::from(events) / f64::from(mix.events).max(1.0)).clamp(0.0, 1.0)
        };
        let bin = |level: f64, noise: &Noise| {
            let mut series =
                self.series(level, noise.deviation(self.unit()).max(level.sqrt() / 10.0));
            series.lines.begin_again();
            Bin {
                level: Ratio::new(level, next.steps_in(DAY)),
                series,
                ..Bin::default()
            }
        };
        let tracked = mix.bins.iter().map(|old| Bin {
            source: Source::bin_by_hash(old.key),
            name: old.name.clone(),
            ..bin(level_of(old.events), &old.window.noise)
        });
        let rest = level_of(mix.events - mix.bins.iter().map(|bin| bin.events).sum::<f32>());
        let smallest = mix
            .bins
            .iter()
            .map(|bin| level_of(bin.events))
            .fold(rest, f64::min);
        Bins {
            tracked: tracked.collect(),
            newcomer: bin(smallest, &mix.newcomers),
            rest: Ratio::new(rest, next.steps_in(DAY)),
        }
    }

    /// A habit was kept from its first time on, and is now kept by its latest.
    fn add_habit(&self, next: &Span, old: &OldHabit, model: &mut Model) {
        let period = ((if old.is_daily { DAY } else { WEEK }) / next.seconds)
            .round()
            .max(1.0) as i64;
        let first = old.index + (next.index - 1 - old.index).max(0) / period * period;
        let [extreme, average, usual] = old.counts.map(|count| f64::from(count) * self.unit());
        let direction = direction_of(old.direction);
        if old.until <= next.index {
            return;
        }
        // It was kept for a week at first, and for two once it had come back.
        let is_proven = next.time_of(old.until - old.index) > 2.0 * WEEK;
        let is_lump = direction == Some(Direction::Rise) && old.steps as f64 <= longest_lump(next);
        if old.is_daily && is_proven && is_lump {
            // What was excused had a leeway of a half.
            let size = (average - usual).max(0.0) / 1.5 * old.steps as f64;
            model.total.rhythm = Rhythm::of_job(first, period, size);
            return;
        }
        let habit = |source, direction, count| Habit {
            source,
            direction,
            first,
            steps: old.steps,
            extreme: Coarse::new(count),
            has_repeated: first > old.index,
        };
        let bins = old.bins.iter().map(|&(key, count)| {
            habit(
                Source::bin_by_hash(key),
                Direction::Rise,
                f64::from(count) * self.unit(),
            )
        });
        let total = direction.map(|direction| habit(Source::TOTAL, direction, extreme));
        model.habits.list.extend(total.into_iter().chain(bins));
    }
}

impl OldEpisode {
    /// Goes on under the same id. One whose bins are not tracked ends with the next step.
    fn resume(self, model: &mut Model) {
        let departure = |direction, observed: f64, expected: f64| {
            let (factor, added) = (
                Ratio::new(observed / expected.max(1e-9), expected.max(1e-9)),
                Ratio::new((observed - expected) / self.steps.max(1) as f64, 1.0),
            );
            Some(Box::new(Departure {
                direction,
                first: self.first,
                was_sudden: true,
                factor,
                added,
                ..Departure::default()
            }))
        };
        let direction = direction_of(self.direction);
        let mut members = Vec::new();
        if let Some(direction) = direction {
            model.total.series.departure = departure(direction, self.observed, self.expected);
            members.push(Source::TOTAL);
        }
        let tracked = model.bins.iter_mut().flat_map(|bins| &mut bins.tracked);
        let moved = |old: &&AnomalyBin| {
            direction.is_none() && !(0.5..2.0).contains(&(old.observed / old.expected))
        };
        for bin in tracked {
            if let Some(old) = self
                .bins
                .iter()
                .filter(moved)
                .find(|old| old.bin == bin.name)
            {
                let direction = Direction::BOTH[usize::from(old.observed < old.expected)];
                bin.series.departure = departure(direction, old.observed, old.expected);
                members.push(bin.source);
            }
        }
        let Self {
            first,
            end,
            observed,
            expected,
            unmet,
            detected,
            detected_at,
            score,
            ..
        } = self;
        let sums = Sums {
            first,
            end,
            observed,
            expected,
            unmet,
        };
        let mut episode = Episode {
            began: direction,
            direction,
            detected,
            detected_at,
            score,
            culprits: members.clone(),
            members,
            sums,
            bins: self.bins,
            ..Episode::default()
        };
        episode.show(|_| false);
        model.episodes.open.push(episode);
    }
}
