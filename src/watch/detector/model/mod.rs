//! All that is known of one distribution, and what it does with a span: judge it, follow the
//! episode, and learn.

mod episodes;
mod learning;

use super::anomaly::{AnomalyBin, AnomalyEnd, HistoryStep, LISTED_BINS, Report, Row, rounded};
use super::codec::stored;
use super::episode::{Direction, Episode, highest, rounded_bin};
use super::forecast::{Expected, Forecast};
use super::habits::Habits;
use super::mix::{Counts, Mix};
use super::noise::{least_count, least_mean};
use super::step::Step;
use super::tuning::{Span, tuning};
use super::volume::{Horizons, Volume};

/// Totals with fractions are measurements, whose noise may be far below that of a count. They
/// are counted in the smallest increment there is.
const FRACTION_SCALE: f64 = 1_000.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Model {
    has_fractions: bool,
    pub forecast: Forecast,
    pub volume: Volume,
    mix: Option<Box<Mix>>,
    habits: Habits,
    /// For each direction and horizon, the logarithm of the factor by which past episodes have
    /// raised the line. It is empty where there have been none.
    raised: Vec<[f32; 3]>,
    pub episode: Option<Box<Episode>>,
}
stored!(Model: has_fractions, forecast, volume, mix, habits, raised, episode);

/// What the model makes of a span.
struct Verdict<'a> {
    counts: Counts<'a>,
    expected: Expected,
    /// Whether an earlier episode at this time excuses a change of volume, and of which bins.
    has_habit: bool,
    habit_bins: Vec<(u32, f64)>,
    /// By [`Direction`].
    scores: [Horizons; 3],
}

impl Model {
    /// A model that expects nothing, with the least noise there can be.
    pub(super) fn quietest() -> Self {
        Self {
            volume: Volume::least_noisy(),
            ..Self::default()
        }
    }

    pub(super) fn erase_bin(&mut self, bin: &str) {
        if let Some(mix) = &mut self.mix {
            mix.erase_bin(bin);
        }
        if let Some(episode) = &mut self.episode {
            AnomalyBin::erase(&mut episode.bins, bin);
        }
    }

    /// The model's counts for one of the caller's.
    pub(super) fn scale(&self) -> f64 {
        if self.has_fractions {
            FRACTION_SCALE
        } else {
            1.0
        }
    }

    fn lines(&self, direction: Direction) -> Horizons {
        let raised = self.raised.get(direction as usize).unwrap_or(&[0.0; 3]);
        raised.map(|raised| f64::from(raised).clamp(0.0, 100.0).exp())
    }

    /// Scores against the raised lines. Those that lean the other way become zero.
    fn against_lines(&self, direction: Direction, scores: Horizons) -> Horizons {
        let sign = if direction == Direction::Fall {
            -1.0
        } else {
            1.0
        };
        let lines = self.lines(direction);
        std::array::from_fn(|horizon| (sign * scores[horizon]).max(0.0) / lines[horizon])
    }

    fn expect(&self, span: &Span) -> (Expected, bool) {
        let mut expected = self.forecast.expect(span, &self.volume.noise);
        let has_habit = self.habits.allow(span, &mut expected);
        (expected, has_habit)
    }

    fn judge<'a>(&self, span: &Span, step: &'a Step) -> Verdict<'a> {
        let counts = Counts::new(step, self.scale());
        let (expected, has_habit) = self.expect(span);
        let habit_bins = self.habits.bins(span);
        let mut scores = [[0.0; 3]; 3];
        if !span.is_learning() {
            let volume = self.volume.scores(span, &expected, counts.total);
            // Where less than one event is due in a step, one visit is the whole mix.
            let has_mix = counts.total > 0.0 && expected.mean >= 1.0;
            let mix = self.mix.as_ref().filter(|_| has_mix);
            let mix = mix.map_or(0.0, |mix| mix.score(span, &counts, &habit_bins));
            scores = [
                self.against_lines(Direction::Rise, volume),
                self.against_lines(Direction::Fall, volume),
                self.against_lines(Direction::Mix, [mix, 0.0, 0.0]),
            ];
        }
        Verdict {
            counts,
            expected,
            has_habit,
            habit_bins,
            scores,
        }
    }

    /// The least total, in the caller's unit, that makes a spike of this step.
    pub(super) fn spike_line(&self, span: &Span) -> f64 {
        let (expected, _) = self.expect(span);
        let scores = |count| self.volume.scores(span, &expected, count);
        let is_spike = |count| highest(self.against_lines(Direction::Rise, scores(count))) >= 1.0;
        least_count(expected.mean.max(least_mean(span)), is_spike) / self.scale()
    }

    fn bins(&self, verdict: &Verdict, total: f64) -> Vec<AnomalyBin> {
        let none = Mix::default();
        let mix = self.mix.as_deref().unwrap_or(&none);
        mix.compare(
            &verdict.counts,
            total,
            &verdict.habit_bins,
            1.0 / self.scale(),
        )
    }

    /// The row of a step that may yet get more events, so only a rise can be told.
    pub(super) fn preview(&self, span: &Span, step: &Step) -> HistoryStep {
        let verdict = self.judge(span, step);
        let rise = highest(verdict.scores[Direction::Rise as usize]);
        self.row(span, &verdict, rise)
    }

    /// A whole step's score. As in an episode, the mix does not count during a change of volume.
    fn score(&self, verdict: &Verdict) -> f64 {
        let [rise, fall, mix] = verdict.scores.map(highest);
        let volume = rise.max(fall);
        let episode = self.episode.as_ref();
        if volume >= 1.0 || episode.is_some_and(|e| e.direction != Direction::Mix) {
            volume
        } else {
            volume.max(mix)
        }
    }

    fn row(&self, span: &Span, verdict: &Verdict, score: f64) -> HistoryStep {
        let mut expected = verdict.expected;
        if self.forecast.level().is_none() {
            expected.mean = verdict.counts.total;
            expected.allow(expected.mean);
        }
        let (fall, rise) = (
            self.lines(Direction::Fall)[0],
            self.lines(Direction::Rise)[0],
        );
        let (low, high) = self.volume.band(span, &expected, fall, rise);
        let bins = self.bins(verdict, expected.mean);
        let largest = bins
            .iter()
            .take(LISTED_BINS)
            .filter(|bin| bin.observed > 0.0);
        let shown = |count: f64| rounded(count / self.scale());
        HistoryStep {
            at: span.time_of(span.index),
            observed: shown(verdict.counts.total),
            expected: shown(expected.mean),
            low: shown(low),
            high: shown(high),
            score: rounded(score),
            bins: largest.map(rounded_bin).collect(),
        }
    }

    /// Judges and learns one step, or a run of steps as empty as `step`.
    pub(super) fn take(&mut self, name: &str, span: &Span, step: &Step, out: &mut Report) {
        if self.forecast.level().is_none() {
            self.has_fractions = step.total.fract() != 0.0;
        }
        let verdict = self.judge(span, step);
        if out.wants_rows() {
            out.rows.push(Row {
                index: span.index,
                steps: span.steps,
                row: self.row(span, &verdict, self.score(&verdict)),
            });
        }
        let departure = self.follow(name, span, step, &verdict, out);
        self.learn(span, &verdict, departure);
        self.habits
            .renew(span, verdict.counts.total, &verdict.counts);
        if self.forecast.settle(span) {
            self.habits.forget_lasting(span);
        }
        if let Some(episode) = &self.episode {
            if episode.calm as f64 >= tuning().calm_steps {
                self.end_episode(name, span, AnomalyEnd::Recovered, out);
            } else if span.end_index() - episode.first >= span.lasting_steps() {
                self.adopt_episode(span);
                self.end_episode(name, span, AnomalyEnd::NewNormal, out);
            }
        }
    }

    pub(super) fn clear_evidence(&mut self) {
        self.volume.clear();
        if let Some(mix) = &mut self.mix {
            mix.clear();
        }
    }
}
