//! What the ranker makes of one viewer's candidates.

use std::sync::Arc;

use foldhash::HashSet;

use super::RankedRequest;
use super::candidates::Gathering;
use super::describing::Describer;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::learning::features::{Context, FEATURES, Row};
use crate::feeds::model::learning::item_counts::{CLICKS, RISING};
use crate::feeds::model::learning::{Clock, Evidence, Ranker, formulas};

#[derive(Default)]
pub(super) struct Scores {
    pub candidates: IdMap<Scored>,
    /// Under `related_to`, the logarithm of each related item's count. These come first.
    pub related: IdMap<f64>,
    /// The logarithm of the factor on the items that are not candidates.
    pub log_tail: f64,
    pub log_tastes: IdMap<f64>,
    /// The ranker that was used, with the context.
    pub ranker: Option<(Arc<Ranker>, Context)>,
    /// The candidates' features, if they are to be explained.
    pub rows: IdMap<Row>,
}

#[derive(Clone, Copy)]
pub(super) struct Scored {
    /// An item of which nothing is known would have 0.
    pub log_weight: f64,
    /// Its clicks, with more for those that are recent.
    pub clicks: f64,
}

impl Scores {
    pub(super) fn new(
        request: &RankedRequest,
        site: &Evidence,
        left_out: &HashSet<Fingerprint>,
    ) -> Self {
        let plan = &request.plan;
        let gathering = Gathering::new(request, site, plan.repeat);
        let found = match &plan.among {
            Some(among) => gathering.only(among.iter().copied()),
            None => gathering.best(|id| !left_out.contains(&id)),
        };
        let describer = Describer::new(request, site);
        let scorer = site.ranker.served.scorer(&describer.context);
        let blank = scorer.score(&[0.0; FEATURES]);
        let mut scores = Self::default();
        scores.candidates.reserve(found.len());
        for (candidate, entry) in &found {
            let counts = site.of(candidate.id);
            let row = describer.row(candidate, entry, &counts);
            let scored = Scored {
                log_weight: f64::from(scorer.score(&row) - blank) + site.log_fatigue(&counts),
                clicks: 0.5 * counts.counts[CLICKS] + 4.0 * counts.counts[RISING],
            };
            scores.candidates.insert(candidate.id, scored);
            if plan.explain {
                scores.rows.insert(candidate.id, row);
            }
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
        Self {
            log_tail: formulas::log_tail(site, request.view.len),
            ranker: Some((site.ranker.clone(), describer.context)),
            log_tastes: describer.log_tastes,
            ..scores
        }
    }
}
