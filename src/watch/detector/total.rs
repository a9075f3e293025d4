//! A distribution's total: its forecast, its job if it has one, and what they say of each span.

use super::anomaly::AnomalyEnd;
use super::codec::stored;
use super::departure::Signal;
use super::episode::Sums;
use super::episodes::Voice;
use super::forecast::{Expected, Forecast, Teaching};
use super::habits::Habits;
use super::learning::Context;
use super::precedents::{Precedents, Taught};
use super::rating::{Direction, Rating};
use super::rhythm::Rhythm;
use super::running::{Coarse, NEXT_TO_NOTHING};
use super::series::{Excuse, Series};
use super::source::Source;
use super::span::{FEWEST_STEPS, HOUR, Span};
use super::step::Step;
use super::tuning::tuning;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Total {
    pub forecast: Forecast,
    pub series: Series,
    pub rhythm: Rhythm,
    /// The highest count, while there have been few.
    pub largest: Coarse,
    /// The latest empty steps in which events were due, and the steps since a job's run was. An
    /// anomaly that is found in them begins where they do.
    pub silence: Option<Sums>,
    pub wait: Option<Box<Sums>>,
    /// Those of its bins too.
    pub precedents: Precedents,
}
stored!(Total: forecast, series, rhythm, largest, silence, wait, precedents);

/// What the total makes of a span.
pub(super) struct Judged {
    /// Of the traffic besides a known job.
    pub expected: Expected,
    pub rating: Rating,
    /// The events that are expected of the job, and those that were taken for its run.
    pub due: f64,
    pub set_aside: f64,
}

/// What a span did to the total.
pub(super) struct Taken {
    pub voices: Vec<Voice>,
    /// The events that were expected in each of its steps, the job's too.
    pub expected: f64,
    /// The factor by which a lasting change moved the level.
    pub rescaled: Option<f64>,
    /// Whether the forecast and the noise are learned afresh.
    pub has_restarted: bool,
}

impl Total {
    pub(super) fn taught(&self) -> Taught<'_> {
        self.precedents.of(Source::TOTAL)
    }

    pub(super) fn is_learning(&self, span: &Span, later: i64) -> bool {
        self.series.is_learning(span, later) && !self.rhythm.is_known()
    }

    /// Whether this count dwarfs the few before it, which were then tests before a launch.
    pub(super) fn is_launch(&self, span: &Span, count: f64) -> bool {
        self.series.has_few_reports(span)
            && !self.rhythm.is_known()
            && count > (2.0 * self.largest.get()).max(tuning().least_events / 2.0)
    }

    /// The direction in which one of its sources is departing.
    pub(super) fn away(&self, span: &Span, source: Source) -> Option<Direction> {
        match source {
            Source::TOTAL => self.series.away(),
            Source::FORMER_TOTAL => self.series.has_fallen().then_some(Direction::Fall),
            _ => self.rhythm.failure(span).map(|_| Direction::Fall),
        }
    }

    /// The normal before a lasting change, over the present one.
    pub(super) fn former_factor(&self, judged: &Judged) -> f64 {
        let former = self.series.former.as_ref();
        former.map_or(1.0, |former| former.factor(judged.expected.level))
    }

    /// Forgets the evidence of a silence, since events could not be counted in these steps.
    pub(super) fn skip(&mut self, left_out: &Span) {
        self.series.missing = Default::default();
        self.rhythm.skip(left_out);
        (self.silence, self.wait) = (None, None);
    }

    pub(super) fn judge(&self, span: &Span, total: f64) -> Judged {
        self.judge_against(span, self.forecast.expect(span), total)
    }

    fn judge_against(&self, span: &Span, expected: Option<Expected>, total: f64) -> Judged {
        let set_aside = self.rhythm.set_aside(span, total, self.series.least_jump());
        // What is left of a whole number must not pass for a measurement.
        let set_aside = if total.fract() == 0.0 {
            set_aside.round()
        } else {
            set_aside
        };
        let count = total - set_aside;
        let expected = expected.unwrap_or(Expected::exactly(count, count));
        Judged {
            expected,
            rating: self.series.judge(span, &expected, count, self.taught()),
            due: self.rhythm.expect(span, set_aside),
            set_aside,
        }
    }

    /// The total at which a step passes a line, or none if no total does.
    pub(super) fn line(&self, span: &Span, direction: Direction) -> Option<f64> {
        let expected = self.forecast.expect(span)?;
        let passes = |root: &f64| {
            let judged = self.judge_against(span, Some(expected), root * root);
            judged.rating.score(direction) >= 1.0
        };
        let mut failing = expected.mean.sqrt();
        let rising = std::iter::successors(Some(failing.max(0.01)), |root| Some(root * 4.0));
        let mut passing = match direction {
            Direction::Rise => rising.take(50).find(passes)?,
            Direction::Fall => Some(0.0).filter(passes)?,
        };
        for _ in 0..14 {
            let middle = (failing + passing) / 2.0;
            *(if passes(&middle) {
                &mut passing
            } else {
                &mut failing
            }) = middle;
        }
        Some(passing * passing)
    }

    /// Follows and learns a span, which had no report if there is no `step`.
    pub(super) fn take(
        &mut self,
        span: &Span,
        step: Option<&Step>,
        judged: &Judged,
        habits: &mut Habits,
    ) -> Taken {
        let total = step.map_or(0.0, |step| step.total);
        let is_spike = judged.rating.score(Direction::Rise) >= 1.0;
        let line = is_spike.then(|| self.line(span, Direction::Rise)).flatten();
        let crossed_at = step
            .zip(line)
            .map(|(step, line)| step.reached_at(line, span.seconds));
        if self.series.has_few_reports(span) {
            self.largest = Coarse::new(total.max(self.largest.get()));
        }

        let (was_known, had_fallen, age) = (
            self.rhythm.is_known(),
            self.series.has_fallen(),
            self.series.age,
        );
        self.rhythm.take(span, total, self.series.least_jump(), age);
        let (mut own, level) = self.take_series(span, step.is_some(), judged, habits);
        own.prelude = self.silence.filter(|_| total == 0.0);
        own.crossed_at = crossed_at;
        own.becomes = (self.series.has_fallen() && !had_fallen).then_some(Source::FORMER_TOTAL);
        let voices = [
            own,
            self.former_voice(judged),
            self.job_voice(span, judged, was_known, habits),
        ];

        let expected = judged.expected.mean + judged.due + self.rhythm.shortfall(span);
        self.extend_preludes(span, total, expected, judged.expected.level);
        // All that was learned of the traffic had this job's runs in it.
        let has_restarted =
            !was_known && self.rhythm.is_original(age) && self.series.former.is_none();
        if has_restarted {
            self.forecast = Forecast::default();
            self.series = Series {
                reports: FEWEST_STEPS,
                fractions: self.series.fractions,
                ..Series::default()
            };
        }
        Taken {
            voices: voices.into_iter().filter(Voice::has_news).collect(),
            expected,
            rescaled: level.map(|level| level / judged.expected.level.max(NEXT_TO_NOTHING)),
            has_restarted,
        }
    }

    /// Returns the new level too, if there is one.
    fn take_series(
        &mut self,
        span: &Span,
        is_reported: bool,
        judged: &Judged,
        habits: &mut Habits,
    ) -> (Voice, Option<f64>) {
        let count = judged.rating.count;
        let excuse = self
            .series
            .excuse(span, &judged.rating, self.taught(), habits);
        let is_habit = excuse == Some(Excuse::Habit);
        // A silence says nothing of what is normal, and on the first day a change may be the cycle.
        let is_silent = count == 0.0 || self.series.missing.get() > 0.0;
        let may_adopt = !(is_habit || is_silent || self.forecast.is_on_first_day());
        let lesson = self.series.take(
            span,
            &judged.rating,
            Context {
                is_reported,
                is_habit,
                may_adopt,
            },
        );
        if let Some(direction) = lesson.signal.direction {
            habits.note(span, Source::TOTAL, direction, count);
            self.precedents.follow(span, Source::TOTAL, count);
        }
        let departure = self.series.departure.as_ref();
        let teaching = if lesson.is_ordinary {
            Teaching::Ordinary
        } else if is_habit {
            Teaching::Habit
        } else if count > 0.0
            && departure.is_some_and(|one| span.time_of(span.index - one.first) >= HOUR)
        {
            Teaching::Long
        } else {
            Teaching::Fault
        };
        self.forecast.learn(span, count, &judged.expected, teaching);
        if let Some(level) = lesson.level {
            self.forecast.set_level(level, self.series.former.is_none());
        }
        (
            Voice {
                is_excused: excuse.is_some(),
                ..Voice::new(Source::TOTAL, lesson.signal)
            },
            lesson.level,
        )
    }

    /// After a lasting fall, a step is part of it if it is nearer to the new normal than to the old.
    fn former_voice(&self, judged: &Judged) -> Voice {
        let is_low = || {
            let halfway = (1.0 + self.former_factor(judged).sqrt()) / 2.0;
            judged.rating.count < judged.expected.mean * halfway * halfway
        };
        let direction = (self.series.has_fallen() && is_low()).then_some(Direction::Fall);
        Voice::new(
            Source::FORMER_TOTAL,
            Signal {
                direction,
                ..Signal::default()
            },
        )
    }

    fn job_voice(
        &self,
        span: &Span,
        judged: &Judged,
        was_known: bool,
        habits: &mut Habits,
    ) -> Voice {
        let mut voice = Voice::new(Source::JOB, Signal::default());
        voice.signal.ended =
            (was_known && !self.rhythm.is_known()).then_some(AnomalyEnd::NewNormal);
        if let Some(size) = self
            .rhythm
            .failure(span)
            .filter(|_| judged.set_aside == 0.0)
        {
            voice.signal.direction = Some(Direction::Fall);
            voice.signal.score = (size.sqrt() / self.series.least_jump() / 2.0).clamp(1.0, 10.0);
            let first = self.wait.as_ref().map_or(span.index, |wait| wait.first);
            voice.is_excused = habits.excuses(span, Source::JOB, Direction::Fall, 0.0)
                || self.taught().dismisses_fall(span, first);
            voice.prelude = self.wait.as_deref().copied();
            habits.note(span, Source::JOB, Direction::Fall, 0.0);
        }
        voice
    }

    fn extend_preludes(&mut self, span: &Span, observed: f64, expected: f64, level: f64) {
        if observed == 0.0 && !Expected::exactly(expected, level).is_idle() {
            let silence = self.silence.get_or_insert(Sums::at(span.index));
            silence.add(span, observed, expected);
        } else {
            self.silence = None;
        }
        if self.rhythm.is_awaited(span) {
            let wait = self
                .wait
                .get_or_insert_with(|| Box::new(Sums::at(span.index)));
            wait.add(span, observed, expected);
        } else {
            self.wait = None;
        }
    }
}
