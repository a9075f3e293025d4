//! The steps that are silenced. They are judged like any others, so that their anomalies are listed.
//! Then the model goes back to what it was before them, so that they teach it nothing.

use std::ops::Range;

use super::codec::stored;
use super::model::Model;
use super::span::Span;

/// A visit sets them afresh. Only reads between two visits go by those that are stored.
const MOST_STORED: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pauses {
    /// The first step of each, and the first after it, in order.
    spans: Vec<(i64, i64)>,
    /// During one: its first step, and the model as it was then.
    before: Option<Box<(i64, Model)>>,
}
stored!(Pauses: spans, before);

impl Pauses {
    pub(super) fn set(&mut self, all: impl Iterator<Item = Range<i64>>) {
        self.spans = all.map(|steps| (steps.start, steps.end)).collect();
        self.spans.sort_unstable();
    }

    /// Leaves out what need not be stored.
    pub(super) fn shorten(&mut self) {
        self.spans.truncate(MOST_STORED);
    }

    /// The steps at which one begins or ends.
    pub(super) fn bounds(&self) -> impl Iterator<Item = i64> {
        self.spans.iter().flat_map(|&(first, end)| [first, end])
    }

    pub(super) fn model_before(&mut self) -> Option<&mut Model> {
        self.before.as_mut().map(|before| &mut before.1)
    }

    /// Keeps a copy of the model if the next step begins a pause, or goes back to it if that ends one.
    pub(super) fn reach(&mut self, next: &Span, model: &mut Model) {
        self.spans.retain(|&(_, end)| end > next.index);
        if self.spans.first().is_some_and(|one| one.0 <= next.index) {
            (self.before).get_or_insert_with(|| Box::new((next.index, model.clone())));
        } else if let Some((first, mut before)) = self.before.take().map(|before| *before) {
            // An anomaly goes on only if the former model finds it too.
            before.episodes = std::mem::take(&mut model.episodes);
            before.skip(&Span {
                index: first,
                steps: next.index - first,
                ..*next
            });
            *model = before;
        }
    }
}
