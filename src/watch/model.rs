//! All that is known of one distribution, and what it does with a span: judge it, follow the
//! episode, and learn.

use super::anomaly::{AnomalyBin, HistoryStep, LISTED_BINS, Report, Row, rounded};
use super::codec::{narrow, stored};
use super::episode::{Direction, Episode, rounded_bin};
use super::forecast::{Expected, Forecast};
use super::habits::Habits;
use super::mix::{Counts, Mix};
use super::noise::{least_count, least_mean};
use super::season::Season;
use super::step::Step;
use super::tuning::{DAY, Span, WEEK};
use super::volume::Volume;

/// A distribution gets cycles and a mix once it has had this many events, at this many a day: one
/// for each slot of the day. Fewer could teach neither, and would not be worth the bytes.
const BUSY_EVENTS: f64 = 48.0;
/// Totals with fractions are measurements, whose noise may be far below that of a count. They
/// are counted in the smallest increment there is.
const FRACTION_SCALE: f64 = 1_000.0;
/// One episode raises its line by at most this factor, so that the worst hides no lesser one.
const MOST_RAISE: f64 = 2.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Model {
    has_fractions: bool,
    pub forecast: Forecast,
    pub volume: Volume,
    mix: Option<Box<Mix>>,
    habits: Habits,
    /// For each direction, the logarithm of the factor by which past episodes have raised the line.
    raised: [f32; 3],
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
    scores: [f64; 3],
}

impl Model {
    /// A model that expects nothing, with the least noise there can be.
    pub(super) fn quietest() -> Self {
        Self {
            volume: Volume::least_noisy(),
            ..Self::default()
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

    fn line(&self, direction: Direction) -> f64 {
        f64::from(self.raised[direction as usize]).max(0.0).exp()
    }

    fn expect(&self, span: &Span) -> (Expected, bool) {
        let mut expected = self.forecast.expect(span);
        let has_habit = self.habits.allow(span, &mut expected);
        (expected, has_habit)
    }

    fn judge<'a>(&self, span: &Span, step: &'a Step) -> Verdict<'a> {
        let counts = Counts::new(step, self.scale());
        let (expected, has_habit) = self.expect(span);
        let habit_bins = self.habits.bins(span);
        let mut scores = [0.0; 3];
        if !span.is_learning() {
            let volume = self.volume.score(span, &expected, counts.total);
            let mix = self.mix.as_ref().filter(|_| counts.total > 0.0);
            let mix = mix.map_or(0.0, |mix| mix.score(span, &counts, &habit_bins));
            scores = [
                volume.max(0.0) / self.line(Direction::Rise),
                (-volume).max(0.0) / self.line(Direction::Fall),
                mix / self.line(Direction::Mix),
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
        let line = self.line(Direction::Rise);
        let is_spike = |count| self.volume.score(span, &expected, count) / line >= 1.0;
        least_count(expected.most, is_spike) / self.scale()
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

    pub(super) fn preview(&self, span: &Span, step: &Step) -> HistoryStep {
        self.row(span, &self.judge(span, step))
    }

    fn row(&self, span: &Span, verdict: &Verdict) -> HistoryStep {
        let mut expected = verdict.expected;
        if self.forecast.level().is_none() {
            expected.mean = verdict.counts.total;
            expected.allow(expected.mean);
        }
        let (fall, rise) = (self.line(Direction::Fall), self.line(Direction::Rise));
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
            score: rounded(verdict.scores.into_iter().fold(0.0, f64::max)),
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
                row: self.row(span, &verdict),
            });
        }
        let departure = self.follow(name, span, step, &verdict, out);
        self.learn(span, &verdict, departure);
        self.habits
            .renew(span, verdict.counts.total, &verdict.counts);
        if let Some(episode) = &self.episode {
            if episode.calm as f64 >= span.tuning.calm_steps {
                self.end_episode(name, span, out);
            } else if span.end_index() - episode.first >= span.lasting_steps() {
                self.adopt_episode(span);
                self.end_episode(name, span, out);
            }
        }
    }

    /// Begins or extends an episode. Gives its direction if the span is part of one.
    fn follow(
        &mut self,
        name: &str,
        span: &Span,
        step: &Step,
        verdict: &Verdict,
        out: &mut Report,
    ) -> Option<Direction> {
        let score = |direction| verdict.scores[direction as usize];
        let current = self.episode.as_ref().map(|episode| episode.direction);
        // A change of volume usually changes the shares too, and is one anomaly.
        let alarm = [Direction::Rise, Direction::Fall, Direction::Mix]
            .into_iter()
            .filter(|&direction| {
                direction != Direction::Mix || current.is_none_or(|d| d == direction)
            })
            .find(|&direction| score(direction) >= 1.0);
        if let Some(direction) = alarm.filter(|_| alarm != current) {
            let detected_at = match direction {
                Direction::Rise => step.reached_at(self.spike_line(span), span.seconds),
                _ => span.time_of(span.end_index()),
            };
            let is_empty = verdict.counts.total == 0.0;
            let empty_before = if is_empty { self.volume.empty_steps } else { 0 };
            self.end_episode(name, span, out);
            let missed = verdict.expected.mean / self.scale() * empty_before as f64;
            self.episode = Some(Box::new(Episode {
                direction,
                first: span.index - empty_before,
                detected: span.index,
                detected_at,
                steps: empty_before,
                expected: missed,
                unmet: missed,
                ..Episode::default()
            }));
        }
        let direction = self.episode.as_ref()?.direction;
        let (count, mean) = (verdict.counts.total, verdict.expected.mean);
        // A silence goes on for as long as nothing comes, through a night when little is due.
        let is_silent = direction == Direction::Fall && count == 0.0;
        let bins = (alarm.is_some() || is_silent).then(|| {
            self.bins(
                verdict,
                if direction == Direction::Mix {
                    count
                } else {
                    mean
                },
            )
        });
        let scale = self.scale();
        let episode = self.episode.as_mut()?;
        let kept = (-span.count() / span.steps_in(span.tuning.level_half_life)).exp();
        let base = mean.max(least_mean(span));
        episode
            .recent
            .add(kept, count * span.count(), base * span.count());
        if let Some(bins) = bins {
            episode.extend(span, score(direction), count / scale, mean / scale, bins);
            out.note(episode.anomaly(name, span.seconds, None));
        }
        let holds = is_silent || score(direction) >= span.tuning.hold;
        episode.calm = if holds { 0 } else { episode.calm + span.steps };
        holds.then_some(direction)
    }

    fn learn(&mut self, span: &Span, verdict: &Verdict, departure: Option<Direction>) {
        let Verdict {
            counts, expected, ..
        } = verdict;
        let (count, mean) = (counts.total, expected.mean);
        let kept = (-span.count() * span.seconds / span.tuning.raise_half_life).exp2();
        self.raised = self.raised.map(|raised| {
            if raised < 0.01 {
                0.0
            } else {
                narrow(f64::from(raised) * kept)
            }
        });
        if self.forecast.level().is_none() {
            self.forecast.learn(span, count, count, 1.0);
            return;
        }

        let line = self.line(if count > mean {
            Direction::Rise
        } else {
            Direction::Fall
        });
        let is_far =
            !span.is_learning() && self.volume.score_strictly(span, expected, count).abs() >= line;
        self.volume.add(span, expected, count, line);
        let volume_departs = departure.is_some_and(|direction| direction != Direction::Mix);
        if volume_departs || (is_far && self.forecast.revert(span, count, mean)) {
            self.forecast.pass_over(span, mean);
        } else if is_far && (verdict.has_habit || expected.knows_week) {
            self.forecast.learn_habit(span, count);
        } else {
            self.forecast
                .learn(span, count, mean, self.volume.noise.clump());
            self.volume.learn(span, expected, count);
        }
        self.fit_to_volume(span);

        let line = self.line(Direction::Mix);
        if let Some(mix) = self.mix.as_mut().filter(|_| count > 0.0 && !volume_departs)
            && (departure.is_some() || !mix.has_risen(counts, &verdict.habit_bins))
        {
            mix.add(span, counts, line);
            if departure.is_none() {
                mix.learn(span, counts);
            }
        }
    }

    /// Gives a busy distribution its cycles and its mix, and takes them from a dead one.
    fn fit_to_volume(&mut self, span: &Span) {
        let daily = self.forecast.level().unwrap_or(0.0) * DAY / span.seconds;
        if self.volume.empty_steps as f64 >= span.steps_in(2.0 * WEEK) {
            (self.forecast.season, self.mix) = (None, None);
        } else if daily.min(self.volume.noise.events()) >= BUSY_EVENTS {
            self.forecast
                .season
                .get_or_insert_with(|| Box::new(Season::new(span)));
            self.mix.get_or_insert_default();
        }
    }

    /// Makes what the episode has shown the new normal.
    fn adopt_episode(&mut self, span: &Span) {
        let mean = self.forecast.expect(span).mean;
        let Some(episode) = &mut self.episode else {
            return;
        };
        episode.end = span.end_index();
        if episode.direction != Direction::Mix {
            let factor = episode.recent.value().unwrap_or(1.0).max(0.0);
            self.forecast.adopt(span, factor);
            if episode.direction == Direction::Rise && mean < least_mean(span) {
                self.forecast.restart(span, factor * least_mean(span));
            }
        }
        if let Some(mix) = self.mix.as_mut().filter(|_| episode.observed > 0.0) {
            mix.adopt(&episode.bins, episode.observed, episode.expected);
        }
    }

    fn end_episode(&mut self, name: &str, span: &Span, out: &mut Report) {
        let Some(episode) = self.episode.take() else {
            return;
        };
        out.note(episode.anomaly(name, span.seconds, Some(span.time_of(episode.end))));
        let raise = (span.tuning.raise * episode.score.max(1.0).ln()).min(MOST_RAISE.ln());
        self.raised[episode.direction as usize] += narrow(raise);
        self.habits.remember(span, &episode, self.scale());
        self.clear_evidence();
    }

    pub(super) fn clear_evidence(&mut self) {
        self.volume.clear();
        if let Some(mix) = &mut self.mix {
            mix.clear();
        }
    }
}
