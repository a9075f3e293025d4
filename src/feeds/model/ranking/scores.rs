//! What the ranker makes of one viewer's candidates.

use std::sync::Arc;

use foldhash::HashSet;

use super::RankedRequest;
use super::candidates::Gathering;
use super::describing::Describer;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::learning::features::{Context, FEATURES, Row, SCORE};
use crate::feeds::model::learning::item_counts::{CLICKS, RISING};
use crate::feeds::model::learning::{Clock, Evidence, Ranker, Scorer, formulas};

#[derive(Default)]
pub(super) struct Scores {
    pub candidates: IdMap<Scored>,
    /// Under `related_to`, the logarithm of each related item's count. These come first.
    pub related: IdMap<f64>,
    /// Whether those are the items that share its rare words, since it has led to none.
    pub is_related_by_words: bool,
    /// The logarithm of the factor on the items that are not candidates.
    pub log_tail: f64,
    pub log_tastes: IdMap<f64>,
    /// The ranker that was used, with the context.
    pub ranker: Option<(Arc<Ranker>, Context)>,
    pub rows: Vec<Row>,
    /// How far the ranker has learned from its own pages, from 0 to 1.
    pub credited_share: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Scored {
    /// An item of which nothing is known would have 0.
    pub log_weight: f64,
    /// Its clicks, with more for those that are recent.
    pub clicks: f64,
    /// Where its features are in [`Scores::rows`].
    pub row: usize,
}

impl Scores {
    /// A candidate's features, with what scored them.
    pub(super) fn of(&self, id: Fingerprint) -> Option<(Scorer<'_>, &Row)> {
        let (ranker, context) = self.ranker.as_ref()?;
        let row = self.rows.get(self.candidates.get(&id)?.row)?;
        Some((ranker.served.scorer(context), row))
    }

    pub(super) fn new(
        request: &RankedRequest,
        site: &Evidence,
        left_out: &HashSet<Fingerprint>,
    ) -> Self {
        let plan = &request.plan;
        let describer = Describer::new(request, site);
        let gathering = Gathering::new(request, site, plan.repeat);
        let found = match &plan.among {
            Some(among) => gathering.only(among.iter().copied()),
            None => gathering.best(&describer.log_tastes, |id| !left_out.contains(&id)),
        };
        let scorer = site.ranker.served.scorer(&describer.context);
        let blank = scorer.score(&[0.0; FEATURES]);
        let share = formulas::credited_share(site);
        // Pages teach click rates, which differ far less than clicks do, so their draw needs more focus.
        let sharpness = 1.0 + share;
        let rising_scale = (site.totals.counts[CLICKS] + 1.0) / (site.totals.counts[RISING] + 1.0);
        let mut merits = Vec::with_capacity(found.len());
        let mut scores = Self::default();
        scores.candidates.reserve(found.len());
        scores.rows.reserve(found.len());
        // Looked up in a loop of their own, the counts come from memory side by side and not in turn.
        let all_counts: Vec<_> = found.iter().map(|(one, _)| site.stored(one.id)).collect();
        for ((candidate, entry), stored) in found.iter().zip(all_counts) {
            let counts = site.brought_up(stored);
            let row = describer.row(candidate, entry, &counts);
            let scored = Scored {
                row: scores.rows.len(),
                log_weight: sharpness * f64::from(scorer.score(&row) - blank)
                    + site.log_fatigue(&counts),
                clicks: 0.5 * (counts.counts[CLICKS] + counts.counts[RISING] * rising_scale),
            };
            merits.push(scored.log_weight - sharpness * f64::from(row[SCORE]));
            scores.candidates.insert(candidate.id, scored);
            scores.rows.push(row);
        }
        if let Some((_, list)) = plan
            .related_to
            .as_ref()
            .and(request.lists.get(request.viewer.recent().len()))
        {
            let counts = list.counts_at(site.exponent(Clock::Related));
            scores
                .related
                .extend(counts.map(|(id, count)| (id, count.max(f64::MIN_POSITIVE).ln())));
        }
        if let Some(id) = plan
            .related_to
            .as_ref()
            .filter(|_| scores.related.is_empty())
        {
            scores.related = request.view.worded_like(Fingerprint::of(id));
            scores.is_related_by_words = true;
        }
        // A ranker sees few items of which nothing is known, and may come to overrate them. So once it
        // is trained, the other items count for no more than the middle candidate.
        let middle = merits.len() / 2;
        let median = (middle > 0).then(|| *merits.select_nth_unstable_by(middle, f64::total_cmp).1);
        let log_doubt =
            median.unwrap_or(0.0).min(0.0) * (site.ranker.steps as f64 / 1_000.0).min(1.0);
        Self {
            log_tail: formulas::log_tail(site, request.view.len) + log_doubt,
            credited_share: share,
            ranker: Some((site.ranker.clone(), describer.context)),
            log_tastes: describer.log_tastes,
            ..scores
        }
    }
}
