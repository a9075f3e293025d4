//! A-Res that gives keys only to the items that could win.
//!
//! A-Res gives each item an exponential time, divided by its weight, and takes the earliest. The
//! earliest of a whole stretch of a lane is itself exponential, with the sum of the weights as its
//! rate. So one time stands for a stretch until it is the earliest of all. Only then is the item
//! picked that it belongs to, and the two stretches beside that item get later times of their own.
//!
//! A lane knows only bounds on the weights. An item whose true weight is lower goes back into the
//! race with its time stretched to match, so the order is exactly that of A-Res on the true weights.
//! A key here is minus the logarithm of a time, and the highest key wins.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::arrivals::{Arrivals, hashed_time};
use super::lane::Lane;
use crate::feeds::model::Fingerprint;

/// How many rows of a lane a seeded race times in one go.
const HASHED_ROWS: usize = 16;

/// Where the random times come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Randomness {
    /// There are none, so the heaviest item wins.
    None,
    Random,
    /// From this seed, by way of [`Arrivals`] for the items of lanes.
    Seeded(u64),
}

/// Returns the true weights, of which the lanes have only bounds. `Origin` tells where an item was
/// entered from.
pub(super) trait Weigher<Origin> {
    /// A quick test for an item that cannot win from there.
    fn skips(&self, origin: Origin, id: Fingerprint) -> bool;

    /// The logarithm of an item's true weight; minus infinity if it cannot win from there.
    fn log_weight(&self, origin: Origin, id: Fingerprint) -> f64;
}

/// How many more steps the races of one page may take.
pub(super) struct StepBudget(Cell<usize>);

impl StepBudget {
    pub(super) fn new(steps: usize) -> Self {
        Self(Cell::new(steps))
    }

    pub(super) fn spend(&self, steps: usize) {
        self.0.set(self.0.get().saturating_sub(steps));
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}

pub(super) struct Race<'a, Origin, W> {
    weigher: &'a W,
    budget: &'a StepBudget,
    randomness: Randomness,
    focus: f64,
    /// Each with the logarithm of the factor that its rows share.
    lanes: Vec<(&'a Lane, f64, Origin)>,
    origins: Vec<Origin>,
    /// In a seeded race, with the logarithm of a bound on the weights in all lanes.
    arrivals: Option<(Arrivals<'a>, f64, Origin)>,
    candidates: BinaryHeap<Candidate>,
}

struct Candidate {
    key: f64,
    /// Breaks ties. For a stretch it is the id in the first row.
    id: Fingerprint,
    kind: CandidateKind,
}

enum CandidateKind {
    /// Rows of a lane, with the time of their earliest.
    Stretch {
        lane: u32,
        start: u32,
        end: u32,
        time: f64,
    },
    /// The arrivals from this one on.
    Arrivals { index: usize },
    /// An item whose key comes from a bound on its weight.
    Bounded { origin: u32, log_time: f64 },
    /// An item whose key comes from its true weight.
    Weighed,
}

impl<'a, Origin: Copy, W: Weigher<Origin>> Race<'a, Origin, W> {
    /// Unless `randomness` is none, the lanes must have been made with the same `focus`.
    pub(super) fn new(
        weigher: &'a W,
        budget: &'a StepBudget,
        randomness: Randomness,
        focus: f64,
    ) -> Self {
        Self {
            weigher,
            budget,
            randomness,
            focus,
            lanes: Vec::new(),
            origins: Vec::new(),
            arrivals: None,
            candidates: BinaryHeap::with_capacity(128),
        }
    }

    /// Enters the items of lanes, whose weights are at most those of their rows times a factor. It can be
    /// called once. In a seeded race, the earliest of them come from `arrivals`, with its origin.
    pub(super) fn enter_lanes(
        &mut self,
        lanes: impl Iterator<Item = (&'a Lane, f64, Origin)>,
        arrivals: impl FnOnce(u64) -> (Arrivals<'a>, Origin),
        rng: &mut impl Rng,
    ) {
        let lanes = lanes.filter(|(_, log_factor, _)| *log_factor > f64::NEG_INFINITY);
        self.lanes = lanes.collect();
        if let Randomness::Seeded(seed) = self.randomness {
            let heaviest = |(lane, log_factor, _): &(&Lane, f64, _)| {
                Some(lane.rows.first()?.log_weight + log_factor)
            };
            let log_bound = self.lanes.iter().filter_map(heaviest).reduce(f64::max);
            let (arrivals, origin) = arrivals(seed);
            self.arrivals = log_bound.map(|log_bound| (arrivals, log_bound, origin));
            self.enter_arrivals(0);
        }
        for number in 0..self.lanes.len() {
            self.enter_stretch(number, 0, self.lanes[number].0.rows.len(), 0.0, rng);
        }
    }

    /// Enters single items, each with the logarithm of a bound on its weight.
    pub(super) fn enter_items(
        &mut self,
        items: impl Iterator<Item = (Fingerprint, f64)>,
        origin: Origin,
        rng: &mut impl Rng,
    ) {
        self.enter_items_after(items, origin, 0.0, rng);
    }

    fn enter_items_after(
        &mut self,
        items: impl Iterator<Item = (Fingerprint, f64)>,
        origin: Origin,
        after: f64,
        rng: &mut impl Rng,
    ) {
        let mut candidates = std::mem::take(&mut self.candidates);
        let number = self.origins.len() as u32;
        self.origins.push(origin);
        let items = items.take_while(|_| !self.budget.is_spent());
        candidates.extend(items.map(|(id, log_bound)| {
            self.budget.spend(1);
            let log_time = match self.randomness {
                Randomness::None => 0.0,
                Randomness::Random => (after + exponential(rng)).ln(),
                Randomness::Seeded(seed) => (after + hashed_time(id, seed)).ln(),
            };
            let (key, origin) = (self.key(log_bound, log_time), number);
            let kind = CandidateKind::Bounded { origin, log_time };
            Candidate { key, id, kind }
        }));
        self.candidates = candidates;
    }

    fn enter_arrivals(&mut self, index: usize) {
        if let Some((arrivals, log_bound, _)) = &mut self.arrivals
            && let Some((id, time)) = arrivals.get(index)
        {
            let log_bound = *log_bound;
            let (key, kind) = (
                self.key(log_bound, time.ln()),
                CandidateKind::Arrivals { index },
            );
            self.candidates.push(Candidate { key, id, kind });
        }
    }

    /// Gives their own times to the first rows of a seeded stretch, and enters the rest again.
    fn hash_rows(&mut self, number: usize, start: usize, end: usize, rng: &mut impl Rng) {
        let (lane, log_factor, origin) = self.lanes[number];
        let Some((mut arrivals, log_bound, of_arrivals)) = self.arrivals.take() else {
            return;
        };
        let (horizon, middle) = (arrivals.horizon, end.min(start + HASHED_ROWS));
        let rows = lane.rows[start..middle].iter();
        let late = rows.filter(|row| !arrivals.includes(row.id));
        let bounds = late.map(|row| (row.id, row.log_weight + log_factor));
        self.enter_items_after(bounds, origin, horizon, rng);
        self.arrivals = Some((arrivals, log_bound, of_arrivals));
        self.enter_stretch(number, middle, end, 0.0, rng);
    }

    /// The next winner, or `None` if there is none or the steps are spent. Nothing more is taken
    /// from an origin that `is_closed`.
    pub(super) fn next(
        &mut self,
        is_closed: impl Fn(Origin) -> bool,
        rng: &mut impl Rng,
    ) -> Option<Fingerprint> {
        while !self.budget.is_spent() {
            self.budget.spend(2);
            let candidate = self.candidates.pop()?;
            let (id, origin, log_time) = match candidate.kind {
                CandidateKind::Weighed => return Some(candidate.id),
                CandidateKind::Bounded { origin, log_time } => {
                    (candidate.id, self.origins[origin as usize], log_time)
                }
                CandidateKind::Arrivals { index } => {
                    self.enter_arrivals(index + 1);
                    let (arrivals, _, origin) = self.arrivals.as_mut()?;
                    (candidate.id, *origin, arrivals.get(index)?.1.ln())
                }
                CandidateKind::Stretch { lane, .. } if is_closed(self.lanes[lane as usize].2) => {
                    continue;
                }
                CandidateKind::Stretch {
                    lane, start, end, ..
                } if self.arrivals.is_some() => {
                    self.hash_rows(lane as usize, start as usize, end as usize, rng);
                    continue;
                }
                CandidateKind::Stretch {
                    lane,
                    start,
                    end,
                    time,
                } => self.split(lane as usize, start as usize, end as usize, time, rng),
            };
            if self.weigher.skips(origin, id) {
                continue;
            }
            let log_weight = self.weigher.log_weight(origin, id);
            if log_weight > f64::NEG_INFINITY {
                let (key, kind) = (self.key(log_weight, log_time), CandidateKind::Weighed);
                let weighed = Candidate { key, id, kind };
                if self.candidates.peek().is_none_or(|best| weighed >= *best) {
                    return Some(id);
                }
                self.candidates.push(weighed);
            }
        }
        None
    }

    /// Finds the earliest item of a stretch, and enters the rest again. Also returns the logarithm of
    /// the time that the item would have had with a weight of 1.
    fn split(
        &mut self,
        number: usize,
        start: usize,
        end: usize,
        time: f64,
        rng: &mut impl Rng,
    ) -> (Fingerprint, Origin, f64) {
        let (lane, _, origin) = self.lanes[number];
        let (mut index, mut log_time) = (start, 0.0);
        if self.randomness == Randomness::Random {
            index = lane.pick(start, end, rng.random());
            log_time = time.ln() + lane.log_term(index);
        }
        self.enter_stretch(number, start, index, time, rng);
        self.enter_stretch(number, index + 1, end, time, rng);
        (lane.rows[index].id, origin, log_time)
    }

    /// Enters rows of which none has come by the time `after`.
    fn enter_stretch(
        &mut self,
        number: usize,
        start: usize,
        end: usize,
        after: f64,
        rng: &mut impl Rng,
    ) {
        let (lane, log_factor, origin) = self.lanes[number];
        // What a viewer has seen is mostly at the heavy end, and is far quicker to step over than to draw.
        let rows = lane.rows[start..end].iter();
        let skipped = rows
            .take_while(|row| self.weigher.skips(origin, row.id))
            .count();
        self.budget.spend(skipped / 4);
        let start = start + skipped;
        if start == end {
            return;
        }
        let (time, key) = match self.randomness {
            Randomness::Random => {
                let time = after + exponential(rng) / lane.sum(start, end);
                (
                    time,
                    self.key(lane.rows[0].log_weight + log_factor, time.ln()),
                )
            }
            _ => {
                let earliest = self.arrivals.as_ref().map_or(1.0, |one| one.0.horizon);
                let log_bound = lane.rows[start].log_weight + log_factor;
                (0.0, self.key(log_bound, earliest.ln()))
            }
        };
        let id = lane.rows[start].id;
        let (lane, start, end) = (number as u32, start as u32, end as u32);
        let kind = CandidateKind::Stretch {
            lane,
            start,
            end,
            time,
        };
        self.candidates.push(Candidate { key, id, kind });
    }

    fn key(&self, log_weight: f64, log_time: f64) -> f64 {
        match self.randomness {
            // A bound and an equal weight can differ in their last bits. Without this rounding, all
            // of a million equal items would be weighed before the first could win.
            Randomness::None => (log_weight * 1e9).round() + 0.0,
            _ => self.focus * log_weight - log_time,
        }
    }
}

fn exponential(rng: &mut impl Rng) -> f64 {
    rng.sample::<f64, _>(Exp1).max(1e-30)
}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.total_cmp(&other.key).then(other.id.cmp(&self.id))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate {}
