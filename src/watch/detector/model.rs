//! All that is known of one distribution, and what it does with a span: judge it, follow the
//! episodes, and learn.

use super::anomaly::Report;
use super::bin::Whole;
use super::bins::{Bins, Part};
use super::codec::stored;
use super::episodes::{Counts, Episodes, Voice};
use super::habits::Habits;
use super::rating::Direction;
use super::row::{Figures, Row, rounded};
use super::source::Source;
use super::span::{DAY, Span, WEEK};
use super::step::Step;
use super::total::{Judged, Taken, Total};

/// A distribution has cycles and bins from this many events a day: one for each half-hour. Fewer
/// could teach neither, and would not be worth the bytes.
const BUSY_EVENTS: f64 = 48.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Model {
    pub total: Total,
    pub bins: Option<Box<Bins>>,
    pub habits: Habits,
    pub episodes: Episodes,
    /// The steps since the last that had a report.
    pub empty_steps: i64,
}
stored!(Model: total, bins, habits, episodes, empty_steps);

/// What a span counted.
#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    /// It is a run of steps with no report.
    Nothing,
    Whole(&'a Step),
    /// More events may come, so its bins would only seem to have fallen.
    Open(&'a Step),
}

impl<'a> Given<'a> {
    fn step(self) -> Option<&'a Step> {
        match self {
            Self::Nothing => None,
            Self::Whole(step) | Self::Open(step) => Some(step),
        }
    }
}

fn parts<'a>(
    bins: &'a Option<Box<Bins>>,
    span: &Span,
    judged: &Judged,
    step: &'a Step,
) -> Vec<Part<'a>> {
    match bins {
        Some(bins) => bins.parts(span, &judged.expected, step),
        None => Part::all_of(step, judged.expected.mean),
    }
}

impl Model {
    pub(super) fn erase_bin(&mut self, bin: &str) {
        self.bins.iter_mut().for_each(|bins| bins.erase(bin));
        self.habits.erase(Source::bin(bin));
        self.episodes
            .open
            .iter_mut()
            .for_each(|episode| episode.erase_bin(bin));
    }

    /// Leaves out some steps, from which nothing is to be learned.
    pub(super) fn skip(&mut self, left_out: &Span) {
        self.total.skip(left_out);
        self.empty_steps = 0;
    }

    /// The row of a step that may yet get more events, so only a rise of the total can be told.
    pub(super) fn preview(&self, span: &Span, step: &Step) -> Figures {
        self.row(span, step, &self.total.judge(span, step.total))
    }

    fn row(&self, span: &Span, step: &Step, judged: &Judged) -> Figures {
        let expected = judged.expected.mean + judged.due;
        let parts = parts(&self.bins, span, judged, step);
        let forecasts = parts.iter().map(|part| (part.name, part.expected));
        let line = |direction| self.total.line(span, direction).unwrap_or(0.0);
        Figures {
            low: rounded(line(Direction::Fall)),
            high: rounded(line(Direction::Rise)).max(expected),
            score: rounded(self.score(span, judged, Direction::Rise)),
            ..Figures::of(step, expected, forecasts)
        }
    }

    /// The total's score, unless it could raise no alarm.
    fn score(&self, span: &Span, judged: &Judged, direction: Direction) -> f64 {
        let series = &self.total.series;
        let excuse = series.excuse_for(
            span,
            &judged.rating,
            direction,
            self.total.taught(),
            &self.habits,
        );
        if excuse.is_some() || series.is_learning(span, 0) {
            0.0
        } else {
            judged.rating.score(direction)
        }
    }

    /// Judges and learns a span.
    pub(super) fn take(&mut self, name: &str, span: &Span, given: Given, out: &mut Report) {
        let step = given.step();
        let empty = Step::default();
        let counted = step.unwrap_or(&empty);
        if self.total.is_launch(span, counted.total) && self.episodes.open.is_empty() {
            let precedents = std::mem::take(&mut self.total.precedents);
            *self = Self::default();
            self.total.precedents = precedents;
        }
        let judged = self.total.judge(span, counted.total);
        let row = out.wants_rows().then(|| {
            let row = self.row(span, counted, &judged);
            Figures {
                score: row.score.max(self.score(span, &judged, Direction::Fall)),
                ..row
            }
        });
        let mut taken = self.total.take(span, step, &judged, &mut self.habits);
        let standing_out = match given {
            Given::Open(_) => Vec::new(),
            _ => self.take_bins(span, counted, &judged, &mut taken),
        };
        if let Some(mut row) = row {
            let heard = taken.voices.iter().filter(|voice| !voice.is_excused);
            row.score = rounded(
                heard
                    .map(|voice| voice.signal.score)
                    .fold(row.score, f64::max),
            );
            out.rows.push(Row {
                index: span.index,
                steps: span.steps,
                row,
            });
        }
        if !taken.voices.is_empty() || !self.episodes.open.is_empty() {
            let counts = Counts {
                observed: counted.total,
                expected: taken.expected,
                former_factor: self.total.former_factor(&judged),
                parts: parts(&self.bins, span, &judged, counted),
                standing_out,
            };
            self.episodes.admit(span, &taken.voices, &counts);
            let away = |source: Source| {
                if source.is_bin() {
                    self.bins.as_ref()?.away(source)
                } else {
                    self.total.away(span, source)
                }
            };
            self.episodes
                .follow(span, &taken.voices, &counts, away, |episode, ended| {
                    out.note(episode.anomaly(name, span.seconds, ended));
                });
        }
        self.empty_steps = if step.is_some() {
            0
        } else {
            self.empty_steps + span.steps
        };
        self.habits.forget_old(span);
        self.fit_to_volume(span);
    }

    /// Adds the voices of the bins, and returns those that are past their lines.
    fn take_bins(
        &mut self,
        span: &Span,
        step: &Step,
        judged: &Judged,
        taken: &mut Taken,
    ) -> Vec<(Source, Direction)> {
        self.bins.take_if(|_| taken.has_restarted);
        // A job's run has bins of its own, which are not the usual ones.
        let Some(bins) = self.bins.as_mut().filter(|_| judged.set_aside == 0.0) else {
            return Vec::new();
        };
        let series = &self.total.series;
        let whole = Whole {
            habits: &self.habits,
            precedents: &self.total.precedents,
            expected: judged.expected,
            count: step.total,
            is_ordinary: series.departure.is_none(),
            rescaled: taken.rescaled,
        };
        let mut standing_out = Vec::new();
        for said in bins.take(span, whole, step) {
            if let Some(direction) = said.signal.direction {
                self.habits.note(span, said.source, direction, said.count);
                (self.total.precedents).follow(span, said.source, said.count);
            }
            standing_out.extend(said.stands_out.map(|direction| (said.source, direction)));
            taken.voices.push(Voice {
                is_excused: said.is_excused,
                ..Voice::new(said.source, said.signal)
            });
        }
        standing_out
    }

    /// Gives a busy distribution its cycles and its bins, and takes them from a dead one.
    fn fit_to_volume(&mut self, span: &Span) {
        let forecast = &mut self.total.forecast;
        let daily = forecast.level() * DAY / span.seconds;
        let is_counted = self.total.series.is_counted();
        if self.empty_steps as f64 >= span.steps_in(2.0 * WEEK)
            || (is_counted && daily < BUSY_EVENTS / 4.0)
        {
            (forecast.season, self.bins) = (None, None);
        } else if daily.min(forecast.level.sum()) >= BUSY_EVENTS || !is_counted {
            forecast.add_cycles(span);
            self.bins.get_or_insert_default();
        }
    }
}
