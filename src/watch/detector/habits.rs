//! Past episodes, which excuse the same departure at the same time of the week.
//!
//! The cycles learn nothing from an anomaly, since most happen once. This list is how they find out
//! that one has come back, and it costs a quiet distribution with one busy evening only a few bytes.

use super::codec::{narrow, stored};
use super::episode::{Direction, Episode};
use super::forecast::Expected;
use super::mix::{Counts, bin_key};
use super::tuning::{DAY, HOUR, Span, WEEK, tuning};

const MOST_HABITS: usize = 8;
/// The rising bins that are remembered of an episode.
const HABIT_BINS: usize = 3;
/// A long weekend.
const LONGEST_HABIT: f64 = 3.0 * DAY;

#[derive(Clone, Debug, Default, PartialEq)]
struct HabitBin {
    key: u32,
    /// Its events in an average step of the episode.
    count: f32,
}
stored!(HabitBin: key, count);

#[derive(Clone, Debug, Default, PartialEq)]
struct Habit {
    direction: Direction,
    /// The episode's first step, and how many it lasted.
    index: i64,
    steps: i64,
    is_daily: bool,
    /// The step at which it is forgotten, unless it has come back.
    until: i64,
    /// The events that it excuses in its most extreme step and on average, and those that were usual.
    extreme: f32,
    average: f32,
    usual: f32,
    bins: Vec<HabitBin>,
}
stored!(Habit: direction, index, steps, is_daily, until, extreme, average, usual, bins);

impl Habit {
    /// Whether its time has come round again, give or take the hour by which clocks change.
    fn is_due(&self, span: &Span, period: f64) -> bool {
        let since = span.middle() - span.time_of(self.index) + HOUR;
        let length = span.time_of(self.steps) + 2.0 * HOUR;
        span.index < self.until && since >= period && since % period <= length
    }

    fn applies(&self, span: &Span) -> bool {
        self.is_due(span, if self.is_daily { DAY } else { WEEK })
    }

    fn has_returned(&self, count: f64, counts: &Counts) -> bool {
        let (usual, allowed) = (f64::from(self.usual), f64::from(self.average));
        let halfway = usual + (allowed - usual) / tuning().leeway / 2.0;
        match self.direction {
            Direction::Rise => count >= halfway,
            Direction::Fall => count <= halfway,
            Direction::Mix => {
                let mut bins = self.bins.iter();
                bins.any(|bin| counts.of(bin.key) >= f64::from(bin.count) / tuning().leeway)
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Habits {
    list: Vec<Habit>,
}
stored!(Habits: list);

impl Habits {
    fn applying(&self, span: &Span) -> impl Iterator<Item = &Habit> {
        self.list.iter().filter(|habit| habit.applies(span))
    }

    /// Widens what is expected by the habits of this time. Returns whether there are any.
    pub(super) fn allow(&self, span: &Span, expected: &mut Expected) -> bool {
        let mut any = false;
        for habit in self
            .applying(span)
            .filter(|habit| habit.direction != Direction::Mix)
        {
            expected.allow_briefly(f64::from(habit.extreme).max(0.0));
            if habit.steps as f64 > tuning().brief_steps {
                expected.allow(f64::from(habit.average).max(0.0));
            }
            // Nor is it an anomaly if the habit stays away.
            expected.allow(f64::from(habit.usual).max(0.0));
            any = true;
        }
        any
    }

    /// The bins that have a habit of rising at this time, each with its events in a step.
    pub(super) fn bins(&self, span: &Span) -> Vec<(u32, f64)> {
        let bins = self.applying(span).flat_map(|habit| &habit.bins);
        bins.map(|bin| (bin.key, bin.count.into())).collect()
    }

    /// Keeps the habits that this span repeats, and forgets those that have stayed away.
    pub(super) fn renew(&mut self, span: &Span, count: f64, counts: &Counts) {
        self.list.retain(|habit| span.index < habit.until);
        for habit in &mut self.list {
            if habit.applies(span) && habit.has_returned(count, counts) {
                habit.until = until(span, 2.0 * WEEK);
                // An episode is cut off when it becomes the new normal, but its habit may be longer.
                let lasted = (span.middle() - span.time_of(habit.index) + HOUR) % WEEK - HOUR;
                if habit.steps >= span.lasting_steps() && !habit.is_daily && lasted < LONGEST_HABIT
                {
                    habit.steps = habit.steps.max((lasted / span.seconds) as i64);
                }
            }
        }
    }

    /// Forgets the episodes that were the start of a lasting change. Each week would renew them.
    pub(super) fn forget_lasting(&mut self, span: &Span) {
        self.list.retain(|habit| habit.steps < span.lasting_steps());
    }

    /// Remembers an episode that has ended. One that follows its like by a day is a daily habit.
    pub(super) fn remember(&mut self, span: &Span, episode: &Episode, scale: f64, clump: f64) {
        let first = Span {
            index: episode.first,
            steps: 1,
            ..*span
        };
        let before = self.list.len();
        self.list.retain(|habit| {
            let is_yesterday = span.time_of(episode.first - habit.index) < 1.5 * DAY;
            !(habit.direction == episode.direction && is_yesterday && habit.is_due(&first, DAY))
        });
        let per_step = scale / episode.steps.max(1) as f64;
        // The extreme step owes something to chance, which is taken off as far as the mean.
        let (mean, extreme) = (episode.observed * per_step, episode.extreme * scale);
        let chance = tuning().clip * (clump * extreme).sqrt();
        let steady = mean.max(extreme - chance).min(extreme + chance);
        // An episode that barely passed the line may have been chance, and excuses less than itself.
        let leeway = (episode.score - 0.5).min(tuning().leeway);
        let usual = episode.expected * per_step;
        let risers = episode
            .explaining()
            .filter(|bin| bin.observed > bin.expected);
        let habit = Habit {
            direction: episode.direction,
            index: episode.first,
            steps: episode.end - episode.first,
            is_daily: self.list.len() < before,
            until: until(span, WEEK),
            extreme: narrow(usual + (steady - usual) * leeway),
            average: narrow(usual + (mean - usual) * leeway),
            usual: narrow(usual),
            bins: risers
                .take(HABIT_BINS)
                .map(|bin| HabitBin {
                    key: bin_key(&bin.bin),
                    count: narrow(bin.observed * per_step),
                })
                .collect(),
        };
        if self.list.len() >= MOST_HABITS {
            let soonest = (0..self.list.len()).min_by_key(|&index| self.list[index].until);
            self.list.remove(soonest.unwrap_or(0));
        }
        self.list.push(habit);
    }
}

fn until(span: &Span, seconds: f64) -> i64 {
    span.end_index() + ((seconds + 2.0 * HOUR) / span.seconds).ceil() as i64
}
