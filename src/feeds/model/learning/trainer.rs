//! Training the ranker: one step of Adam on a softmax for each click, merged now and then with what
//! other instances have learned.

use super::features::{Context, Row};
use super::ranker::{
    BIAS_ROW, CONTEXT_ROW, DIRECT, HIDDEN, Hidden, OUTPUT_ROW, Ranker, SLOT_BIAS, WEIGHTS, Weights,
};

/// Adam's learning rate, and that for a click on a page, which says more.
const RATE: f32 = 0.001;
const PAGE_RATE: f32 = 0.002;
/// The rate rises to its full size over this many clicks, so that a catalog's first few do no harm.
const WARM_UP_STEPS: f32 = 200.0;
/// Each step pulls the weights back to those of a new catalog by this share of the rate.
const WEIGHT_DECAY: f32 = 0.01;
/// Before this many steps that pull is far stronger, since so few clicks can show a pattern by chance.
const TRUSTED_STEPS: f32 = 1_500.0;
/// The served weights are an average over about this many steps.
const AVERAGED_STEPS: f32 = 2_000.0;
/// A change is merged after this many steps, or after a second.
const STEPS_PER_MERGE: u64 = 64;

/// One click: the item that was chosen, first, and some that were not.
pub(crate) struct Lesson {
    pub context: Context,
    pub rows: Vec<Row>,
    pub offsets: Offsets,
}

/// Why each row was more or less likely to be chosen, whatever its merit.
pub(crate) enum Offsets {
    /// The logarithm of how many candidates it stands for.
    Sampled(Vec<f32>),
    /// The logarithm of its slot on the page that was clicked.
    Slots(Vec<f32>),
}

/// One instance's training of one catalog.
pub(crate) struct Trainer {
    own: Weights,
    /// What `own` was when its change was last taken.
    base: Weights,
    first: Weights,
    /// The steps of the shared ranker, as last seen, and those made here since.
    shared_steps: u64,
    new_steps: u64,
    merged_at: f64,
    /// Adam's means of the gradient and of its square, and how many steps those cover.
    moments: [[f32; WEIGHTS]; 2],
    age: i32,
}

/// What some steps did to the weights.
pub(crate) struct RankerChange {
    difference: [f32; WEIGHTS],
    from_steps: u64,
    steps: u64,
}

impl Trainer {
    pub(crate) fn new(shared: &Ranker) -> Self {
        Self {
            own: shared.latest.clone(),
            base: shared.latest.clone(),
            first: Weights::default(),
            shared_steps: shared.steps,
            new_steps: 0,
            merged_at: f64::NEG_INFINITY,
            moments: [[0.0; WEIGHTS]; 2],
            age: 0,
        }
    }

    pub(crate) fn learn(&mut self, lesson: &Lesson) {
        let gradient = gradient(&self.own, lesson);
        if !gradient.iter().all(|slope| slope.is_finite()) {
            return;
        }
        self.new_steps += 1;
        self.age = self.age.saturating_add(1);
        let steps = self.shared_steps.saturating_add(self.new_steps) as f32;
        let rate = match lesson.offsets {
            Offsets::Sampled(_) => RATE,
            Offsets::Slots(_) => PAGE_RATE,
        } * (steps / WARM_UP_STEPS).min(1.0);
        let unbiased = rate * (1.0 - 0.999_f32.powi(self.age)).sqrt();
        let pull_back = (rate * (WEIGHT_DECAY + (TRUSTED_STEPS / steps).powi(2))).min(0.5);
        let [means, squares] = &mut self.moments;
        for (index, weight) in self.own.0.iter_mut().enumerate() {
            let slope = gradient[index];
            // The small terms keep an idle weight's means from becoming subnormal, which is slow.
            means[index] += 0.1 * (slope - means[index]) + 1e-20;
            squares[index] += 0.001 * (slope * slope - squares[index]) + 1e-20;
            *weight -= unbiased * means[index] / (squares[index].sqrt() + 1e-4)
                + pull_back * (*weight - self.first.0[index]);
        }
    }

    /// The change that is due to be merged, if there is one. `now` is in seconds.
    pub(crate) fn take_change(&mut self, now: f64) -> Option<RankerChange> {
        let is_due = self.new_steps >= STEPS_PER_MERGE || (now - self.merged_at).abs() >= 1.0;
        if self.new_steps == 0 || !is_due {
            return None;
        }
        let difference = std::array::from_fn(|index| self.own.0[index] - self.base.0[index]);
        self.base = self.own.clone();
        self.merged_at = now;
        Some(RankerChange {
            difference,
            from_steps: self.shared_steps,
            steps: std::mem::take(&mut self.new_steps),
        })
    }

    /// Goes on from the shared ranker, and keeps the steps that are not merged yet.
    pub(crate) fn follow(&mut self, shared: &Ranker) {
        if shared.steps < self.shared_steps {
            return;
        }
        for (index, weight) in self.own.0.iter_mut().enumerate() {
            *weight = shared.latest.0[index] + (*weight - self.base.0[index]);
        }
        self.base = shared.latest.clone();
        self.shared_steps = shared.steps;
    }
}

impl RankerChange {
    /// The shared ranker with this change in it, or `None` if that has a weight out of range.
    pub(crate) fn merged_into(&self, shared: &Ranker) -> Option<Ranker> {
        // Instances that each correct the same error would together overshoot.
        let missed = shared.steps.saturating_sub(self.from_steps);
        let share = 1.0 / (1.0 + missed as f32 / 256.0);
        let latest = shared.latest.0.iter().zip(self.difference);
        let latest: Vec<_> = latest
            .map(|(weight, change)| weight + share * change)
            .collect();
        let steps = shared.steps.saturating_add(self.steps);
        let pull = (self.steps as f32 * (1.5 / steps as f32).max(1.0 / AVERAGED_STEPS)).min(1.0);
        let served = shared.served.0.iter().zip(&latest);
        let served: Vec<_> = served.map(|(old, new)| old + pull * (new - old)).collect();
        Some(Ranker {
            steps,
            latest: latest.try_into().ok()?,
            served: served.try_into().ok()?,
        })
    }
}

/// The gradient of minus the logarithm of the first row's chance.
fn gradient(weights: &Weights, lesson: &Lesson) -> [f32; WEIGHTS] {
    let (offsets, factor) = match &lesson.offsets {
        Offsets::Sampled(offsets) => (offsets, 1.0),
        Offsets::Slots(offsets) => (offsets, -weights.slot_bias()),
    };
    let scorer = weights.scorer(&lesson.context);
    let score = |(row, offset): (&Row, &f32)| {
        let (score, hidden) = scorer.score_with_hidden(row);
        (score + factor * offset, hidden)
    };
    let scored: Vec<_> = lesson.rows.iter().zip(offsets).map(score).collect();
    let highest = scored.iter().map(|one| one.0).fold(f32::MIN, f32::max);
    let sum: f32 = scored.iter().map(|one| (one.0 - highest).exp()).sum();

    let mut gradient = [0.0; WEIGHTS];
    let (layers, direct) = gradient.split_at_mut(DIRECT);
    let layers = layers.as_chunks_mut::<HIDDEN>().0;
    let outputs = &weights.rows()[OUTPUT_ROW];
    for (index, (row, (score, hidden))) in lesson.rows.iter().zip(&scored).enumerate() {
        let error = (score - highest).exp() / sum - f32::from(index == 0);
        let back: Hidden =
            std::array::from_fn(|unit| f32::from(hidden[unit] > 0.0) * error * outputs[unit]);
        add_scaled(&mut layers[OUTPUT_ROW], hidden, error);
        add_scaled(&mut layers[BIAS_ROW], &back, 1.0);
        add_scaled(direct, row, error);
        for (layer, input) in layers.iter_mut().zip(row) {
            add_scaled(layer, &back, *input);
        }
        if let Offsets::Slots(slots) = &lesson.offsets {
            direct[SLOT_BIAS - DIRECT] -= error * slots[index];
        }
    }
    let of_biases = layers[BIAS_ROW];
    for (layer, input) in layers[CONTEXT_ROW..].iter_mut().zip(lesson.context) {
        add_scaled(layer, &of_biases, input);
    }
    gradient
}

fn add_scaled(sums: &mut [f32], terms: &[f32], factor: f32) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lesson(value: f32) -> Lesson {
        let row = |number: usize| {
            std::array::from_fn(|index| value * ((index * 7 + number * 3) % 5) as f32)
        };
        Lesson {
            context: [0.5; 8],
            rows: (0..4).map(row).collect(),
            offsets: Offsets::Slots(vec![1.0, 0.0, 0.7, 1.4]),
        }
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_loss() {
        let lesson = lesson(0.3);
        let mut weights = Weights::default();
        weights.0[OUTPUT_ROW * HIDDEN..DIRECT].fill(0.4);
        let loss = |weights: &Weights| {
            let scorer = weights.scorer(&lesson.context);
            let rows = lesson.rows.iter().zip([1.0, 0.0, 0.7, 1.4]);
            let logit = |(row, slot)| f64::from(scorer.score(row) - weights.slot_bias() * slot);
            let logits: Vec<_> = rows.map(logit).collect();
            logits.iter().map(|logit| logit.exp()).sum::<f64>().ln() - logits[0]
        };
        for (index, slope) in gradient(&weights, &lesson).into_iter().enumerate() {
            let [lower, higher] = [-1e-3, 1e-3].map(|step| {
                let mut moved = weights.clone();
                moved.0[index] += step;
                loss(&moved)
            });
            // Scores of a few units are rounded by 1e-6, which the step magnifies 500 times.
            let measured = (higher - lower) / 2e-3;
            assert!(
                (measured - f64::from(slope)).abs() < 2e-3,
                "{index}: {measured}, {slope}"
            );
        }
    }

    #[test]
    fn a_weight_that_is_not_finite_is_neither_learned_nor_merged() {
        let shared = Ranker::default();
        let mut trainer = Trainer::new(&shared);
        trainer.learn(&lesson(f32::INFINITY));
        assert!(trainer.take_change(0.0).is_none());
        trainer.learn(&lesson(1.0));
        let mut change = trainer.take_change(0.0).unwrap();
        assert_ne!(change.merged_into(&shared).unwrap().served, shared.served);
        change.difference[3] = f32::NAN;
        assert!(change.merged_into(&shared).is_none());
    }
}
