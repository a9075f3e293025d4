//! Which departures are one anomaly, and when that begins and ends.

use super::anomaly::AnomalyEnd;
use super::bins::Part;
use super::codec::stored;
use super::departure::{CALM_STEPS, Signal};
use super::episode::{Episode, Sums};
use super::rating::Direction;
use super::source::Source;
use super::span::Span;
use super::tuning::tuning;

/// The anomalies that one distribution can have at a time. Further departures join the latest.
const MOST_EPISODES: usize = 4;

/// A source's signal, with what an anomaly that begins with it needs.
pub(super) struct Voice {
    pub source: Source,
    pub signal: Signal,
    pub is_excused: bool,
    /// The steps before this one that were already part of the departure.
    pub prelude: Option<Sums>,
    /// The time at which it passed the line, if that was before the end of the step.
    pub crossed_at: Option<f64>,
    /// The source that takes its place in its episode, now that its departure has ended.
    pub becomes: Option<Source>,
}

impl Voice {
    pub(super) fn new(source: Source, signal: Signal) -> Self {
        Self {
            source,
            signal,
            is_excused: false,
            prelude: None,
            crossed_at: None,
            becomes: None,
        }
    }

    pub(super) fn has_news(&self) -> bool {
        self.signal.direction.is_some() || self.signal.ended.is_some()
    }

    /// The direction of the distribution as a whole, if this speaks for that.
    fn of_total(&self) -> Option<Direction> {
        self.signal.direction.filter(|_| !self.source.is_bin())
    }
}

/// A span's counts, for each of its steps.
pub(super) struct Counts<'a> {
    pub observed: f64,
    pub expected: f64,
    /// The normal before a lasting fall, over the present one.
    pub former_factor: f64,
    pub parts: Vec<Part<'a>>,
    /// The bins that are past their lines, if only because the total is.
    pub standing_out: Vec<(Source, Direction)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Episodes {
    pub open: Vec<Episode>,
}
stored!(Episodes: open);

impl Episodes {
    fn of(&mut self, source: Source) -> Option<&mut Episode> {
        self.open
            .iter_mut()
            .find(|episode| episode.members.contains(&source))
    }

    /// Takes the voices of a span, the total's first. Those whose departures have ended leave their
    /// episodes, and those that raise an alarm join one or begin one.
    pub(super) fn admit(&mut self, span: &Span, voices: &[Voice], counts: &Counts) {
        for voice in voices {
            if let (Some(why), Some(episode)) = (voice.signal.ended, self.of(voice.source)) {
                episode.members.retain(|member| *member != voice.source);
                episode.members.extend(voice.becomes);
                episode.is_new_normal = why == AnomalyEnd::NewNormal && voice.becomes.is_none();
            }
            if voice.signal.score >= 1.0 && !voice.is_excused && self.of(voice.source).is_none() {
                let index = self
                    .kin(span, voice)
                    .unwrap_or_else(|| self.begin(span, voice, counts));
                let episode = &mut self.open[index];
                episode.direction = episode.direction.or(voice.of_total());
                episode.members.push(voice.source);
            }
        }
    }

    /// The episode with the same cause as a new departure. One that passes its line by degrees
    /// began some steps ago, while a jump that comes later than an episode has a cause of its own.
    fn kin(&self, span: &Span, voice: &Voice) -> Option<usize> {
        let is_sudden = voice.signal.is_sudden;
        let reach = if is_sudden {
            CALM_STEPS
        } else {
            3 * tuning().shift_steps as i64
        };
        let kin = self.open.iter().rposition(|episode| {
            let is_along = episode.direction == voice.signal.direction;
            let is_young = span.index - episode.detected <= reach;
            let may_differ = episode.direction.is_none() || (voice.source.is_bin() && is_sudden);
            let follows_total = is_along && !is_sudden && episode.members.contains(&Source::TOTAL);
            let is_kin = follows_total || (is_young && (is_along || may_differ));
            is_kin && !episode.members.is_empty()
        });
        kin.or(self
            .open
            .len()
            .checked_sub(1)
            .filter(|last| last + 1 >= MOST_EPISODES))
    }

    /// Returns the index of a new episode.
    fn begin(&mut self, span: &Span, voice: &Voice, counts: &Counts) -> usize {
        let sums = voice.prelude.unwrap_or(Sums::at(span.index));
        let mut episode = Episode {
            began: voice.of_total(),
            detected: span.index,
            detected_at: voice.crossed_at.unwrap_or(span.time_of(span.end_index())),
            sums,
            ..Episode::default()
        };
        // The steps of a silence so far are shared among the bins as this one is.
        if voice.source == Source::TOTAL && sums.expected > 0.0 && counts.expected > 0.0 {
            episode.add_bins(&counts.parts, sums.expected / counts.expected, 1.0);
        }
        self.open.push(episode);
        self.open.len() - 1
    }

    /// Adds a span to each episode, and reports those that it extends or ends.
    pub(super) fn follow(
        &mut self,
        span: &Span,
        voices: &[Voice],
        counts: &Counts,
        away: impl Fn(Source) -> Option<Direction>,
        mut report: impl FnMut(&Episode, Option<AnomalyEnd>),
    ) {
        self.open.retain_mut(|episode| {
            episode.members.retain(|member| away(*member).is_some());
            // Bins that went against the total do not keep its anomaly going once it is back.
            if episode.direction.is_some() && episode.members.iter().all(|member| member.is_bin()) {
                episode
                    .members
                    .retain(|member| away(*member) == episode.direction);
            }
            if episode.members.is_empty() {
                let why = if episode.is_new_normal {
                    AnomalyEnd::NewNormal
                } else {
                    AnomalyEnd::Recovered
                };
                if episode.is_new_normal {
                    count(episode, span, counts);
                    episode.show(|_| false);
                }
                report(episode, Some(why));
                return false;
            }
            episode.is_new_normal = false;
            count(episode, span, counts);
            if extend(episode, voices, counts) {
                report(episode, None);
            }
            true
        });
    }
}

fn count(episode: &mut Episode, span: &Span, counts: &Counts) {
    let is_former = episode.members.contains(&Source::FORMER_TOTAL)
        && !episode.members.contains(&Source::TOTAL);
    let factor = if is_former { counts.former_factor } else { 1.0 };
    episode
        .sums
        .add(span, counts.observed, counts.expected * factor);
    // The bins of a job's runs are not known.
    if episode.members != [Source::JOB] {
        episode.add_bins(&counts.parts, span.count(), factor);
    }
}

/// Extends an episode to the present if any of its members departs in it. Returns whether it did.
fn extend(episode: &mut Episode, voices: &[Voice], counts: &Counts) -> bool {
    let departs = |voice: &&Voice| {
        voice.signal.direction.is_some() && episode.members.contains(&voice.source)
    };
    let departing: Vec<_> = voices.iter().filter(departs).collect();
    if departing.is_empty() {
        return false;
    }
    episode.score = departing
        .iter()
        .map(|voice| voice.signal.score)
        .fold(episode.score, f64::max);
    let along = counts
        .standing_out
        .iter()
        .filter(|bin| Some(bin.1) == episode.direction);
    for source in departing
        .iter()
        .map(|voice| voice.source)
        .chain(along.map(|bin| bin.0))
    {
        if source.is_bin() && !episode.culprits.contains(&source) {
            episode.culprits.push(source);
        }
    }
    episode.show(|source| {
        voices
            .iter()
            .any(|voice| voice.source == source && voice.is_excused)
    });
    true
}
