//! Gathering the few hundred items that the ranker is to score for one viewer.

use std::collections::hash_map::Entry;

use super::RankedRequest;
use super::base::ViewEntry;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::learning::constants::VISIT_SECONDS;
use crate::feeds::model::learning::features::quick_ln;
use crate::feeds::model::learning::item_counts::{CLICK_PACES, CLICKS, LASTING};
use crate::feeds::model::learning::{Clock, Evidence, ListId};

/// How many are scored for a page of the usual size.
const CANDIDATES: usize = 128;
/// For how many of the viewer's last clicks items with the same words are found, and how many for each.
const ALIKE_CLICKS: usize = 2;
const ALIKE_ITEMS: usize = 100;
/// How many items each chart gives. The fast ones have few that the slow ones lack.
const CHART_ITEMS: [usize; CLICK_PACES] = [12, 16, 24, 40, 64];
/// How many more are taken from the categories that the viewer likes, and how far down they are looked for.
const LIKED_ITEMS: usize = 32;
const LIKED_DEPTH: usize = 400;
/// A viewer likes a category if the logarithm of their taste for it is over this.
const LOG_LIKED: f64 = 0.6;
/// How far down a chart a feed looks for items that it may offer. Those of the slow paces serve
/// narrow filters and late pages.
const CHART_DEPTHS: [usize; 2] = [256, 4_096];
/// How many of the viewer's own items may come again.
const OWN_ITEMS: usize = 1_000;
/// A list is taken to have this many more clicks, on items that it does not name.
const RELATED_PRIOR: f32 = 10.0;
const SEGMENT_PRIOR: f64 = 100.0;

/// An item, with what was found out on the way to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    pub id: Fingerprint,
    /// A guess at its chance, good enough to cut and to sample by.
    pub rough: f32,
    pub related: [f32; 8],
    pub segment: f32,
    /// Its place among the viewer's own items, from 1; or 0.
    pub own: u16,
}

/// Candidates in the order in which they were found.
pub(super) struct Gathering<'a> {
    request: &'a RankedRequest,
    site: &'a Evidence,
    places: IdMap<u32>,
    found: Vec<Candidate>,
}

impl<'a> Gathering<'a> {
    /// Begins with the items in the request's lists and, if `with_own`, those that the viewer clicked.
    pub(super) fn new(request: &'a RankedRequest, site: &'a Evidence, with_own: bool) -> Self {
        let expected = 256
            + request
                .lists
                .iter()
                .map(|(_, list)| list.counts.len())
                .sum::<usize>();
        let mut gathering = Self {
            request,
            site,
            places: IdMap::with_capacity_and_hasher(expected, Default::default()),
            found: Vec::with_capacity(expected),
        };
        gathering.add_related();
        gathering.add_segment();
        let own = request.viewer.clicked.iter().zip(&request.viewer.habits);
        let own = own.take(if with_own { OWN_ITEMS } else { 0 });
        for (place, (own, habit)) in (1..).zip(own) {
            let rough = 0.03 * own.times / f32::from(4 + place)
                + 0.02 * habit.is_near
                + 0.007 * habit.lately;
            let candidate = gathering.propose(own.item, rough);
            candidate.own = place;
        }
        gathering
    }

    fn propose(&mut self, id: Fingerprint, rough: f32) -> &mut Candidate {
        let place = match self.places.entry(id) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.found.push(Candidate {
                    id,
                    ..Candidate::default()
                });
                *new.insert(self.found.len() as u32 - 1)
            }
        };
        let candidate = &mut self.found[place as usize];
        candidate.rough += rough + 1e-7;
        candidate
    }

    fn add_related(&mut self) {
        let RankedRequest { viewer, lists, .. } = self.request;
        let exponent = self.site.exponent(Clock::Related);
        let (mut quick, mut slow, mut latest) = (1.0, 1.0, None);
        for (place, (click, (_, list))) in (0_u8..).zip(viewer.recent().iter().zip(lists)) {
            let seconds = (self.site.as_of - click.at).max(0.0);
            let by_time = (1.0 + seconds as f32 / 3_600.0).sqrt().sqrt().recip();
            let total = list.total_at(exponent) as f32 + RELATED_PRIOR;
            let share = 300.0 / total;
            let [is_last, is_second] = [0, 1].map(|wanted| f32::from(place == wanted));
            let factors = [
                is_last * 2.0,
                is_last * share,
                is_second * share,
                quick * share * by_time / *latest.get_or_insert(by_time),
                slow * share,
                slow * 10.0 / total.sqrt(),
                slow * share * f32::from(seconds < VISIT_SECONDS),
                0.0,
            ];
            let rough = by_time / (total * f32::from(1 + place));
            for (id, count) in list.counts_at(exponent) {
                let count = count as f32;
                let related = &mut self.propose(id, rough * count).related;
                for (sum, factor) in related.iter_mut().zip(factors) {
                    *sum += factor * count;
                }
                related[7] += slow;
            }
            (quick, slow) = (0.7 * quick, 0.95 * slow);
        }
    }

    fn add_segment(&mut self) {
        let Some((ListId::Segment(_), list)) = self.request.lists.last() else {
            return;
        };
        let exponent = self.site.exponent(Clock::Popularity);
        let total = list.total_at(exponent) + SEGMENT_PRIOR;
        for (id, count) in list.counts_at(exponent) {
            // A click or two may be chance.
            let share = (count * count / (count + 2.0) / total) as f32;
            self.propose(id, 0.3 * share).segment = 100.0 * share;
        }
    }

    /// Adds what anyone might be offered, and what is worded like the last clicks. Returns the best
    /// that pass `is_open`.
    pub(super) fn best(
        mut self,
        log_tastes: &IdMap<f64>,
        is_open: impl Fn(Fingerprint) -> bool,
    ) -> Vec<(Candidate, &'a ViewEntry)> {
        let RankedRequest { plan, view, .. } = self.request;
        let (request, site) = (self.request, self.site);
        for pace in 0..CLICK_PACES {
            let total = site.totals.counts[pace] + 10.0;
            let chart = site
                .chart(pace)
                .take(CHART_DEPTHS[usize::from(pace >= CLICKS)].max(plan.k));
            let chart = chart.take_while(|(_, clicks)| *clicks > 0.01 || pace == LASTING);
            let open = chart.filter(|(id, _)| is_open(*id) && request.entry(*id).is_some());
            for (id, clicks) in open.take(plan.k.max(CHART_ITEMS[pace])) {
                self.propose(id, (0.2 * clicks / total) as f32);
            }
        }
        let liked: Vec<_> = log_tastes
            .iter()
            .filter(|(_, log)| **log > LOG_LIKED)
            .collect();
        let liking = |id| {
            let mut categories = request.entry(id)?.categories();
            categories
                .find_map(|category| liked.iter().find(|one| *one.0 == category))
                .map(|one| one.1.exp())
        };
        let chart = site
            .chart(LASTING)
            .take(if liked.is_empty() { 0 } else { LIKED_DEPTH });
        let open = chart
            .filter_map(|(id, clicks)| Some((id, clicks * liking(id).filter(|_| is_open(id))?)));
        for (id, clicks) in open.take(LIKED_ITEMS) {
            self.propose(
                id,
                (0.5 * clicks / (site.totals.counts[LASTING] + 10.0)) as f32,
            );
        }
        for id in view.finders.leads() {
            self.propose(id, 0.003);
        }
        self.add_alike();
        let mut order: Vec<_> = (0_u32..)
            .zip(&self.found)
            .filter(|(_, one)| is_open(one.id))
            .map(|(place, one)| u64::from(!one.rough.to_bits()) << 32 | u64::from(place))
            .collect();
        // Looking an item up is the slow part, so only as many are as it takes.
        let wanted = (2 * plan.k).max(CANDIDATES);
        let (mut best, mut rest) = (Vec::with_capacity(wanted), &mut order[..]);
        while best.len() < wanted && !rest.is_empty() {
            let count = (wanted - best.len()).max(16).min(rest.len());
            rest.select_nth_unstable(count - 1);
            let next;
            (next, rest) = rest.split_at_mut(count);
            let next = next.iter().map(|key| self.found[*key as u32 as usize]);
            best.extend(next.filter_map(|one| Some((one, request.entry(one.id)?))));
        }
        best
    }

    fn add_alike(&mut self) {
        let RankedRequest { view, viewer, .. } = self.request;
        for (place, click) in (1_u8..).zip(viewer.recent()).take(ALIKE_CLICKS) {
            let words = view
                .inputs
                .catalog
                .find(click.item)
                .map_or(&[][..], |item| item.words());
            let mut words: Vec<_> = words.iter().map(|word| view.with_word(*word)).collect();
            words.sort_by_key(|(count, _)| *count);
            let items = words.into_iter().flat_map(|(count, layers)| {
                let rough = 0.001 * quick_ln(1.0 + view.len as f32 / count.max(1) as f32)
                    / f32::from(place);
                layers.into_iter().flatten().map(move |id| (*id, rough))
            });
            for (id, rough) in items.take(ALIKE_ITEMS) {
                self.propose(id, rough);
            }
        }
    }

    /// These items and no others, in their order, less those that are not in the view.
    pub(super) fn only(
        self,
        ids: impl Iterator<Item = Fingerprint>,
    ) -> Vec<(Candidate, &'a ViewEntry)> {
        let candidate = |id| {
            let known = self
                .places
                .get(&id)
                .map(|place| self.found[*place as usize]);
            Some((
                known.unwrap_or(Candidate {
                    id,
                    ..Candidate::default()
                }),
                self.request.entry(id)?,
            ))
        };
        ids.filter_map(candidate).collect()
    }
}
