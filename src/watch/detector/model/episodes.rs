//! Beginning, following and ending episodes.

use super::{Model, Verdict};
use crate::watch::detector::codec::narrow;
use crate::watch::detector::episode::{Direction, Episode, highest};
use crate::watch::detector::noise::least_mean;
use crate::watch::detector::tuning::{Span, tuning};
use crate::watch::detector::{AnomalyEnd, Report, Step};

impl Model {
    /// Begins or extends an episode. Returns its direction if the span is part of one.
    pub(super) fn follow(
        &mut self,
        name: &str,
        span: &Span,
        step: &Step,
        verdict: &Verdict,
        out: &mut Report,
    ) -> Option<Direction> {
        let score = |direction| highest(verdict.scores[direction as usize]);
        let (count, mean) = (verdict.counts.total, verdict.expected.mean);
        // A window may pass the line at a step that leans the other way, which is no part of it.
        let leans = |direction| match direction {
            Direction::Rise => count > mean.max(least_mean(span)),
            Direction::Fall => count < mean,
            Direction::Mix => true,
        };
        let current = self.episode.as_ref().map(|episode| episode.direction);
        // A change of volume usually changes the shares too, and is one anomaly.
        let alarm = [Direction::Rise, Direction::Fall, Direction::Mix]
            .into_iter()
            .filter(|&direction| {
                direction != Direction::Mix || current.is_none_or(|d| d == direction)
            })
            .find(|&direction| score(direction) >= 1.0 && leans(direction));
        if let Some(direction) = alarm.filter(|_| alarm != current) {
            let detected_at = match direction {
                Direction::Rise => step.reached_at(self.spike_line(span), span.seconds),
                _ => span.time_of(span.end_index()),
            };
            let is_empty = verdict.counts.total == 0.0;
            let empty_before = if is_empty { self.volume.empty_steps } else { 0 };
            self.end_episode(name, span, AnomalyEnd::Recovered, out);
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
        let (scale, line) = (self.scale(), highest(self.lines(direction)));
        let episode = self.episode.as_mut()?;
        let kept = (-span.count() / span.steps_in(tuning().recent)).exp();
        let base = mean.max(least_mean(span));
        episode
            .recent
            .add(kept, count * span.count(), base * span.count());
        if let Some(bins) = bins {
            episode.extend(
                span,
                verdict.scores[direction as usize],
                count / scale,
                mean / scale,
                bins,
            );
            // Evidence gathers, so a long incident outscores each of its steps.
            if direction != Direction::Mix && episode.steps > 1 {
                let least = least_mean(span) * episode.steps as f64;
                let (observed, expected) = (episode.observed * scale, episode.expected * scale);
                let whole = self
                    .volume
                    .score_of_sum(span, observed, expected.max(least));
                episode.score = episode.score.max(whole / line);
            }
            out.note(episode.anomaly(name, span.seconds, None));
        }
        let holds = is_silent || score(direction) >= tuning().hold;
        episode.calm = if holds { 0 } else { episode.calm + span.steps };
        holds.then_some(direction)
    }

    /// Makes what the episode has shown the new normal.
    pub(super) fn adopt_episode(&mut self, span: &Span) {
        let mean = self.forecast.expect(span, &self.volume.noise).mean;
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

    pub(super) fn end_episode(
        &mut self,
        name: &str,
        span: &Span,
        why: AnomalyEnd,
        out: &mut Report,
    ) {
        let Some(episode) = self.episode.take() else {
            return;
        };
        out.note(episode.anomaly(name, span.seconds, Some((span.time_of(episode.end), why))));
        let direction = episode.direction as usize;
        self.raised
            .resize(self.raised.len().max(direction + 1), [0.0; 3]);
        for (raised, peak) in self.raised[direction].iter_mut().zip(episode.peaks) {
            let factor = peak.max(1.0).powf(tuning().raise).min(tuning().most_raise);
            *raised = narrow(f64::from(*raised) + factor.ln().max(0.0));
        }
        self.habits
            .remember(span, &episode, self.scale(), self.volume.noise.clump());
        self.clear_evidence();
    }
}
