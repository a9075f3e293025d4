//! What a span teaches once it has been judged.

use super::{Model, Verdict};
use crate::watch::detector::codec::narrow;
use crate::watch::detector::episode::Direction;
use crate::watch::detector::season::Season;
use crate::watch::detector::tuning::{DAY, Span, WEEK, tuning};

impl Model {
    /// An anomalous span teaches nothing, one that repeats a habit teaches the cycles, and an
    /// ordinary one teaches everything.
    pub(super) fn learn(&mut self, span: &Span, verdict: &Verdict, departure: Option<Direction>) {
        let Verdict {
            counts, expected, ..
        } = verdict;
        let (count, mean) = (counts.total, expected.mean);
        let kept = (-span.count() * span.seconds / tuning().raise_half_life).exp2();
        let raised = self.raised.as_flattened_mut();
        raised
            .iter_mut()
            .for_each(|raised| *raised = narrow(f64::from(*raised) * kept));
        if raised.iter().all(|&raised| raised < 0.01) {
            self.raised.clear();
        }
        if self.forecast.level().is_none() {
            self.forecast.learn(span, count, count, 1.0);
            return;
        }

        let line = self.lines(if count > mean {
            Direction::Rise
        } else {
            Direction::Fall
        })[0];
        let is_far =
            !span.is_learning() && self.volume.score_strictly(span, expected, count).abs() >= line;
        let volume_departs = departure.is_some_and(|direction| direction != Direction::Mix);
        let is_unexplained = || {
            let of_cycles = self.forecast.expect_of_cycles(span, &self.volume.noise);
            self.volume.score_alone(span, &of_cycles, count).abs() >= line
        };
        let may_revert = is_far && !verdict.has_habit && is_unexplained();
        let mut teaches = false;
        if volume_departs || (may_revert && self.forecast.revert(span, count, mean)) {
            self.forecast.pass_over(span, mean);
        } else if is_far && verdict.has_habit {
            self.forecast.learn_habit(span, count);
        } else {
            self.forecast
                .learn(span, count, mean, self.volume.noise.clump());
            teaches = true;
        }
        self.volume.add(span, expected, count, is_far, teaches);
        self.fit_to_volume(span);

        if let Some(mix) = self.mix.as_mut().filter(|_| count > 0.0 && !volume_departs)
            && (departure.is_some() || !mix.has_risen(counts, &verdict.habit_bins))
        {
            mix.add(span, counts, departure.is_none());
        }
    }

    /// Gives a busy distribution its cycles and its mix, and takes them from a dead one.
    fn fit_to_volume(&mut self, span: &Span) {
        let daily = self.forecast.level().unwrap_or(0.0) * DAY / span.seconds;
        if self.volume.empty_steps as f64 >= span.steps_in(2.0 * WEEK) {
            (self.forecast.season, self.mix) = (None, None);
        } else if daily.min(self.volume.noise.events()) >= tuning().busy_events {
            self.forecast
                .season
                .get_or_insert_with(|| Box::new(Season::new(span)));
            self.mix.get_or_insert_default();
        }
    }
}
