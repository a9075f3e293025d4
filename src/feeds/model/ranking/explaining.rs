//! Saying why an item is on a page. What a kind of evidence gave is found by scoring the item again
//! without it.

use super::base::ViewEntry;
use super::weights::Weights;
use crate::feeds::model::answer::shown_weight;
use crate::feeds::model::learning::Scorer;
use crate::feeds::model::learning::features::{self as f, Row};
use crate::feeds::model::{Chosen, Fingerprint, Reason, Sources, Why};

/// The kind of evidence that a feature belongs to.
fn reason_of(feature: usize) -> Reason {
    match feature {
        _ if f::RELATED.contains(&feature) => Reason::Related,
        _ if f::OWN.contains(&feature) => Reason::ClickedBefore,
        _ if f::APPEAL.contains(&feature) => Reason::ClickedWhenShown,
        f::WORDS_OF_LAST | f::WORDS_OF_ALL => Reason::Alike,
        f::CATEGORIES_OF_LAST | f::TASTE => Reason::Taste,
        f::SEGMENT => Reason::Segment,
        f::SCORE | f::SINCE_PUBLISHED => Reason::Score,
        _ => Reason::Popular,
    }
}

/// How much the score falls without some kinds of evidence.
fn gain(scorer: &Scorer, row: &Row, reasons: &[Reason]) -> f64 {
    let without = |feature| {
        if reasons.contains(&reason_of(feature)) {
            0.0
        } else {
            row[feature]
        }
    };
    f64::from(scorer.score(row) - scorer.score(&std::array::from_fn(without)))
}

impl Weights<'_> {
    /// How many times as likely this viewer is to click an item as anyone is. An item that is shown
    /// only to those who like its kind must not pass for one that everyone likes.
    pub(super) fn affinity(&self, id: Fingerprint) -> f64 {
        const PERSONAL: [Reason; 5] = [
            Reason::Related,
            Reason::ClickedBefore,
            Reason::Alike,
            Reason::Taste,
            Reason::Segment,
        ];
        let share = self.scores.credited_share;
        let scored = (share > 0.0).then(|| self.scores.of(id)).flatten();
        scored.map_or(1.0, |(scorer, row)| {
            (share * gain(&scorer, row, &PERSONAL).clamp(-2.0, 2.0)).exp()
        })
    }

    pub(super) fn explain(&self, id: Fingerprint, entry: &ViewEntry, chosen: Chosen) -> Why {
        let request = self.request;
        let log_weight = self.log_weight_of(id, entry);
        let log_age = request.view.scope.log_age_factor(&entry.item, request.now);
        let mut log_taste = self.log_mean_taste(entry);
        // The parts of the score, popularity, the segment and related items in the weight.
        let mut parts = [1.0, 0.0, 0.0, 0.0];
        let mut reason = match &request.given {
            Some(_) => Reason::Category,
            None if log_taste > 0.1 => Reason::Taste,
            None => Reason::Score,
        };
        if self.scores.related.contains_key(&id) {
            parts = [0.0, 0.0, 0.0, 1.0];
            reason = if self.scores.is_related_by_words {
                Reason::AlikeThatItem
            } else {
                Reason::ClickedNext
            };
        } else if let Some((scorer, row)) = &self.scores.of(id) {
            let part = |reasons| gain(scorer, row, reasons).clamp(0.0, 50.0).exp_m1();
            parts[1] = part(&[Reason::Popular, Reason::ClickedWhenShown]);
            parts[2] = part(&[Reason::Segment]);
            parts[3] = part(&[Reason::Related, Reason::ClickedBefore]);
            log_taste = gain(scorer, row, &[Reason::Taste, Reason::Alike]);
            // Nearly every candidate is popular, so any other reason tells an editor more.
            let telling = |reason| {
                gain(scorer, row, &[reason]) * if reason == Reason::Popular { 0.3 } else { 1.0 }
            };
            let gains = (0..f::FEATURES)
                .map(reason_of)
                .map(|reason| (telling(reason), reason));
            let best = gains
                .filter(|(gain, _)| *gain > 0.0)
                .max_by(|a, b| a.0.total_cmp(&b.0));
            reason = best.map_or(Reason::Score, |(_, reason)| reason);
            // The words of an item that they clicked are like its own.
            if reason == Reason::Alike && row[f::OWN.start] > 0.0 {
                reason = Reason::ClickedBefore;
            }
        }
        let [score, popularity, segment, related] = if request.evidence.is_some() {
            let sum: f64 = parts.iter().sum();
            parts.map(|part| shown_weight(log_weight - log_taste - log_age + (part / sum).ln()))
        } else {
            [entry.item.score, 0.0, 0.0, 0.0]
        };
        Why {
            chosen,
            reason: match chosen {
                Chosen::Explore => Reason::Trial,
                Chosen::Pin => Reason::Pinned,
                Chosen::Recycle => Reason::Recycled,
                Chosen::Draw | Chosen::Top => reason,
            },
            weight: shown_weight(log_weight),
            sources: Sources {
                score,
                popularity,
                segment,
                related,
            },
            taste: shown_weight(log_taste),
            age: shown_weight(log_age),
        }
    }
}
