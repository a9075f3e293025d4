//! Filling a page: pins first, then the winners of the races, then what is recycled.

use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};
use rand::Rng;

use super::RankedRequest;
use super::caps::Caps;
use super::exploring::Explorer;
use super::race::{Race, Randomness, StepBudget};
use super::weights::{Origin, Pool, Weights};
use crate::counts::model::decay::round_randomly;
use crate::feeds::model::learning::attention;
use crate::feeds::model::{
    Catalog, Chosen, Feed, Fingerprint, HeldItem, Mix, Order, Served, Warning,
};
use crate::sampling::SumTree;

/// In a view up to this size, `remaining` is found by looking at every item if that is what it takes.
const LARGEST_COUNTED_VIEW: usize = 2_000;

/// A page that is being filled.
struct Page<'a> {
    request: &'a RankedRequest,
    weights: &'a Weights<'a>,
    budget: &'a StepBudget,
    randomness: Randomness,
    caps: Caps<'a>,
    taken: HashSet<Fingerprint>,
    slots: Vec<(Fingerprint, Chosen)>,
}

/// Where the slots that are not for exploring get their items.
enum Supply<'a> {
    Open(Box<Race<'a, Origin, Weights<'a>>>),
    /// The related items, and when those run out, the others.
    Related(Box<[Race<'a, Origin, Weights<'a>>; 2]>),
    /// Each slot goes to a category by its weight. A category's race starts with its first slot.
    ByCategory {
        categories: &'a [(Fingerprint, f64)],
        shares: SumTree,
        races: foldhash::HashMap<usize, Race<'a, Origin, Weights<'a>>>,
    },
}

impl RankedRequest {
    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        &self.view.inputs.catalog
    }

    /// Draws the rest of a page that starts with `settled`, and leaves out what was served after
    /// the time `since`. Returns `None` if that would take more than `steps`.
    pub(crate) fn draw(
        &self,
        served: &Served,
        since: f64,
        settled: &[Arc<HeldItem>],
        steps: usize,
        rng: &mut impl Rng,
    ) -> Option<Feed> {
        let (plan, budget) = (&self.plan, &StepBudget::new(steps));
        let seen = served.since(since).map(|key| key.fingerprint());
        let settled_ids = settled.iter().map(|item| Fingerprint::of(&item.id));
        let clicked = if plan.repeat {
            &[][..]
        } else {
            &self.viewer.clicked
        };
        let barred = plan
            .excluded
            .iter()
            .chain(&self.viewer.disliked)
            .copied()
            .chain(clicked.iter().map(|own| own.item))
            .chain(settled_ids);
        let most_left_out = seen.len() + barred.size_hint().0;
        budget.spend(most_left_out / 2 + self.catalog().group_count());
        if budget.is_spent() {
            return None;
        }
        let mut left_out = HashSet::with_capacity(most_left_out);
        left_out.extend(seen.clone().chain(barred.clone()));

        let weights = &Weights::new(self, &left_out);
        let mut page = Page::new(self, weights, budget);
        for item in settled {
            page.caps.admit(item);
        }
        let mut warnings: Vec<_> = self.view.warnings().collect();
        warnings.extend(page.lack_of_related_items());
        warnings.extend(page.lack_of_listed_items());
        let pins = page.take_pins(settled.len(), &mut warnings);
        let room = plan.k.saturating_sub(settled.len() + pins.len());
        page.fill(room, rng);
        let remaining = page.remaining(room);
        if plan.recycle && page.slots.len() < room {
            page.recycle(room, seen, barred.collect());
        }
        for (id, index) in pins {
            page.slots
                .insert(index.min(page.slots.len()), (id, Chosen::Pin));
        }
        (!budget.is_spent()).then(|| page.finish(remaining, warnings))
    }
}

impl<'a> Page<'a> {
    fn new(request: &'a RankedRequest, weights: &'a Weights<'a>, budget: &'a StepBudget) -> Self {
        let plan = &request.plan;
        Self {
            request,
            weights,
            budget,
            randomness: plan.seed.map_or(Randomness::Random, Randomness::Seeded),
            caps: Caps::new(plan),
            taken: HashSet::with_capacity(plan.k),
            slots: Vec::with_capacity(plan.k),
        }
    }

    /// Counts an item as on the page, unless it is already or a cap is in the way.
    fn take(&mut self, id: Fingerprint) -> bool {
        let entry = self
            .weights
            .admitted(id)
            .filter(|_| !self.taken.contains(&id));
        entry.is_some_and(|entry| self.caps.admit(&entry.item)) && self.taken.insert(id)
    }

    /// The pins that the other rules allow, each with its index among the slots after `settled`.
    fn take_pins(
        &mut self,
        settled: usize,
        warnings: &mut Vec<Warning>,
    ) -> Vec<(Fingerprint, usize)> {
        let (plan, mut pins) = (&self.request.plan, Vec::new());
        for (name, slot) in plan.pins.iter().filter(|(_, slot)| *slot > settled) {
            let id = Fingerprint::of(name);
            let problem = if self.request.entry(id).is_none() {
                "is not in the catalog, is blocked, or is ruled out by its score, its times or the filter"
            } else if self.weights.left_out.contains(&id) {
                "is excluded, or this viewer has been served it, or has clicked or disliked it"
            } else if self.take(id) {
                pins.push((id, slot - 1 - settled));
                continue;
            } else {
                "is muted by this viewer, is not in among, or would pass a cap"
            };
            let warning = || Warning::about("pin_skipped", "the pinned item", name, problem);
            warnings.extend(plan.warns_of_pins.then(warning));
        }
        pins
    }

    fn lack_of_related_items(&self) -> Option<Warning> {
        let id = self.request.plan.related_to.as_ref()?;
        let problem = match self.request.catalog().find(Fingerprint::of(id)) {
            Some(_) => "has not yet led anyone to another, so these items are not related to it",
            None => "is not in the catalog, so these items are not related to it",
        };
        let warning = || Warning::about("no_related_items", "the item", id, problem);
        self.weights.scores.related.is_empty().then(warning)
    }

    fn lack_of_listed_items(&self) -> Option<Warning> {
        let among = self.request.plan.among.as_ref()?;
        let is_unknown = |id: &Fingerprint| self.request.catalog().find(*id).is_none();
        let problem = "has no id that is in the catalog; in a query, repeat it for each id";
        let warning = || Warning::about("unknown_items", "the list", "among", problem);
        (!among.is_empty() && among.iter().all(is_unknown)).then(warning)
    }

    fn fill(&mut self, room: usize, rng: &mut impl Rng) {
        let plan = &self.request.plan;
        let (mut supply, chosen) = self.supply(rng);
        let exploring = (round_randomly(plan.explore * plan.k as f64, rng) as usize).min(room);
        let mut explorer =
            (exploring > 0).then(|| Explorer::new(self.weights, self.budget, self.randomness, rng));
        // The slots for exploring are spread evenly, each in the middle of its stretch of the page.
        let explored_by = |slots: usize| (slots * exploring + room / 2) / room;
        for slot in 0..room {
            let explorer = explorer
                .as_mut()
                .filter(|_| explored_by(slot + 1) > explored_by(slot));
            let novelty = explorer.and_then(|explorer| explorer.next(|id| self.take(id), rng));
            let next = novelty.map(|id| (id, Chosen::Explore));
            match next.or_else(|| Some((self.next_of(&mut supply, rng)?, chosen))) {
                Some(next) => self.slots.push(next),
                None => return,
            }
        }
    }

    fn supply(&self, rng: &mut impl Rng) -> (Supply<'a>, Chosen) {
        let RankedRequest { plan, given, .. } = self.request;
        let focus = plan.scope.focus;
        let (randomness, chosen) = match plan.order {
            Order::Top => (Randomness::None, Chosen::Top),
            Order::Draw => (self.randomness, Chosen::Draw),
        };
        let mut race = |of_related| {
            self.weights
                .open_race(of_related, self.budget, randomness, rng)
        };
        let supply = match given {
            Some(categories)
                if plan.order == Order::Draw && plan.mix == Mix::Category && focus > 0.0 =>
            {
                Supply::ByCategory {
                    categories,
                    shares: SumTree::new(categories.iter().map(|(_, log)| focus * log)),
                    races: Default::default(),
                }
            }
            _ if plan.related_to.is_some() => Supply::Related(Box::new([race(true), race(false)])),
            _ => Supply::Open(Box::new(race(false))),
        };
        (supply, chosen)
    }

    fn next_of(&mut self, supply: &mut Supply<'a>, rng: &mut impl Rng) -> Option<Fingerprint> {
        let (categories, shares, races) = match supply {
            Supply::Open(race) => return self.winner(race, rng),
            Supply::Related(races) => {
                return races.iter_mut().find_map(|race| self.winner(race, rng));
            }
            Supply::ByCategory {
                categories,
                shares,
                races,
            } => (categories, shares, races),
        };
        loop {
            let index = shares.pick(rng)?;
            let pool = Pool::Within(categories.get(index)?.0);
            let start = || {
                self.weights
                    .side_race(pool, self.budget, self.randomness, rng)
            };
            match self.winner(races.entry(index).or_insert_with(start), rng) {
                Some(id) => return Some(id),
                None => shares.set(index, f64::NEG_INFINITY),
            }
        }
    }

    /// The next winner of a race that fits on the page.
    fn winner(
        &mut self,
        race: &mut Race<'a, Origin, Weights<'a>>,
        rng: &mut impl Rng,
    ) -> Option<Fingerprint> {
        loop {
            let is_closed = |(_, pool): Origin| match pool {
                Pool::Open(category) | Pool::Within(category) => {
                    self.caps.is_full(category) || self.request.viewer.mutes.contains(&category)
                }
                Pool::Exploring => false,
            };
            let id = race.next(is_closed, rng)?;
            if self.take(id) {
                return Some(id);
            }
        }
    }

    /// How many other items could have been drawn. In a large view this counts those that are muted
    /// or whose category has no weight, until the page runs short.
    fn remaining(&self, room: usize) -> usize {
        let RankedRequest {
            plan,
            view,
            viewer,
            given,
            ..
        } = self.request;
        let left_out = self.weights.left_out;
        if self.slots.len() < room && plan.caps.is_empty() {
            return 0;
        }
        let is_left = |id: &Fingerprint| {
            !left_out.contains(id) && !self.taken.contains(id) && self.weights.can_offer(*id)
        };
        if let Some(among) = &plan.among {
            return among.iter().copied().filter(is_left).count();
        }
        if view.len <= LARGEST_COUNTED_VIEW && (given.is_some() || !viewer.mutes.is_empty()) {
            return view.ids().filter(is_left).count();
        }
        let left_out = left_out
            .iter()
            .filter(|id| self.request.entry(**id).is_some());
        // Without the steps for it the draw is made again elsewhere, so any number will do.
        let passing = view.count_passing(&plan.sieve, self.budget).unwrap_or(0);
        passing.saturating_sub(left_out.count() + self.taken.len())
    }

    /// Fills up with the seen items whose last serving is the oldest.
    fn recycle(
        &mut self,
        room: usize,
        seen: impl DoubleEndedIterator<Item = Fingerprint>,
        mut barred: HashSet<Fingerprint>,
    ) {
        let latest_first: Vec<_> = seen.rev().filter(|id| barred.insert(*id)).collect();
        for id in latest_first.into_iter().rev() {
            if self.slots.len() < room && self.weights.can_offer(id) && self.take(id) {
                self.slots.push((id, Chosen::Recycle));
            }
        }
    }

    fn finish(self, remaining: usize, warnings: Vec<Warning>) -> Feed {
        let RankedRequest { plan, view, .. } = self.request;
        let slots = self.slots.iter();
        let slots = slots.filter_map(|(id, chosen)| Some((*id, view.entry(*id)?, *chosen)));
        let items = slots
            .clone()
            .map(|(_, entry, _)| entry.item.clone())
            .collect();
        let mut feed = Feed::new(self.request.catalog(), items, remaining);
        feed.warnings = warnings;
        if let Some((ranker, _)) = self
            .weights
            .scores
            .ranker
            .as_ref()
            .filter(|_| plan.is_recorded)
        {
            let bias = ranker.served.slot_bias();
            let exposure = |(slot, (id, ..)): (_, (_, _, _))| {
                attention(slot, bias) * self.weights.affinity(id)
            };
            feed.exposures = slots.clone().enumerate().map(exposure).collect();
        }
        if plan.explain {
            let explain = |(id, entry, chosen)| self.weights.explain(id, entry, chosen);
            feed.reasons = slots.map(explain).collect();
        }
        feed
    }
}
