//! A verdict on one anomaly, as its detector takes it.

use super::anomaly::{Anomaly, AnomalyKind};
use super::codec::stored;
use super::model::Model;
use super::precedents::Precedent;
use super::rating::Direction;
use super::running::Coarse;
use super::source::Source;
use super::span::Span;

/// The lowest step of a longer fall may be no more than the night.
const BRIEF_STEPS: i64 = 12;

/// It names no bin, since it may wait in Redis while one is deleted.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ruling {
    id: String,
    /// If not, the anomaly was called expected.
    is_real: bool,
    from: f64,
    until: f64,
    /// Whether its sums may include the step that was still open after that.
    may_go_on: bool,
    parts: Vec<Part>,
}
stored!(Ruling: id, is_real, from, until, may_go_on, parts);

/// A source that departed, with its events and those that were expected.
#[derive(Clone, Debug, Default, PartialEq)]
struct Part {
    source: Source,
    direction: Direction,
    sums: [f64; 2],
}
stored!(Part: source, direction, sums);

impl Ruling {
    /// `judged_until` is as far as an anomaly with no end is known.
    pub(crate) fn new(anomaly: &Anomaly, judged_until: f64, is_real: bool) -> Self {
        let part = |source, falls: bool, sums| Part {
            source,
            direction: Direction::BOTH[usize::from(falls)],
            sums,
        };
        // A job that is overdue is a fall, whatever else was counted meanwhile.
        let falls = anomaly.kind != AnomalyKind::Spike;
        let total = part(Source::TOTAL, falls, [anomaly.observed, anomaly.expected]);
        let total = Some(total).filter(|_| anomaly.kind != AnomalyKind::Mix);
        // Any of its bins could raise the like again, but only the first is sure to have mattered.
        let bins = anomaly
            .bins
            .iter()
            .take(if is_real { 1 } else { usize::MAX });
        let bins = bins.map(|bin| {
            part(
                Source::bin(&bin.bin),
                bin.observed < bin.expected,
                [bin.observed, bin.expected],
            )
        });
        Self {
            id: anomaly.id.clone(),
            is_real,
            from: anomaly.started_at,
            until: (anomaly.ended_at).unwrap_or(judged_until.max(anomaly.detected_at)),
            may_go_on: anomaly.kind == AnomalyKind::Spike && anomaly.ended_at.is_none(),
            parts: total.into_iter().chain(bins).collect(),
        }
    }

    /// It changes nothing when repeated. An expected anomaly is forgotten, as the index has ended it.
    pub(super) fn apply(&self, model: &mut Model, name: &str, seconds: f64) {
        let first = (self.from / seconds).round() as i64;
        let mut steps = ((self.until / seconds).ceil() as i64 - first).max(1);
        let span = Span {
            index: first,
            steps: 1,
            seconds,
        };
        if let (true, Some(total), Some(usual)) = (
            self.may_go_on,
            self.parts.first(),
            model.total.forecast.expect(&span),
        ) {
            steps += i64::from(total.sums[1] > (steps as f64 + 0.5) * usual.mean);
        }
        model.total.precedents.retract(first);
        for &Part {
            source,
            direction,
            sums,
        } in &self.parts
        {
            let [mean, expected] = sums.map(|sum| sum / steps as f64);

            let extreme = (model
                .habits
                .extreme(source, direction, first..first + steps))
            .filter(|_| direction == Direction::Rise || steps <= BRIEF_STEPS);
            let distance = |count: f64| direction.sign() * (count.sqrt() - expected.sqrt());
            let precedent = Precedent {
                source,
                direction,
                is_real: self.is_real,
                first,
                steps,
                root: Coarse::new(expected.sqrt()),
                distance: Coarse::new(distance(mean).max(extreme.map_or(0.0, distance))),
            };
            if !self.is_real || precedent.distance.get() > 0.0 {
                model.total.precedents.add(precedent);
            }
        }
        if !self.is_real {
            (model.episodes.open).retain(|episode| episode.id(name, seconds) != self.id);
        }
    }
}
