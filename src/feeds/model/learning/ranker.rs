//! The function that scores a candidate: a weighted sum of its features, plus one small hidden layer.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::features::{CONTEXT, Context, FEATURES, FIRST_WEIGHTS, Row};

pub(super) const HIDDEN: usize = 16;
pub(super) type Hidden = [f32; HIDDEN];

/// The weights lie in rows of [`HIDDEN`]: one for each feature, one for each part of the context, the
/// biases, and the outputs. Then come the direct weights, and the slot bias.
pub(super) const CONTEXT_ROW: usize = FEATURES;
pub(super) const BIAS_ROW: usize = CONTEXT_ROW + CONTEXT;
pub(super) const OUTPUT_ROW: usize = BIAS_ROW + 1;
pub(super) const DIRECT: usize = (OUTPUT_ROW + 1) * HIDDEN;
pub(super) const SLOT_BIAS: usize = DIRECT + FEATURES;
pub(crate) const WEIGHTS: usize = SLOT_BIAS + 1;

/// Until a catalog has learned better, the slot `n` is taken to be looked at in proportion to n to
/// minus this power.
const USUAL_SLOT_BIAS: f32 = 0.5;

/// How much the slot with an index is looked at, where the first has 1.
pub(crate) fn attention(index: usize, slot_bias: f32) -> f64 {
    ((index + 1) as f32).powf(-slot_bias).into()
}

/// [`attention`] at the usual bias, which takes only a root.
pub(super) fn usual_attention(index: usize) -> f64 {
    ((index + 1) as f64).sqrt().recip()
}

/// No weight that training gives comes near this, and below it no score can overflow.
const LARGEST_WEIGHT: f32 = 100.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f32>", into = "Vec<f32>")]
pub(crate) struct Weights(pub(super) [f32; WEIGHTS]);

/// What all instances share of a catalog's ranker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ranker {
    /// How many clicks it has learned from.
    pub steps: u64,
    /// Training goes on from these.
    pub latest: Weights,
    /// Feeds use this moving average of them, which is steadier.
    pub served: Weights,
}

/// The weights, applied to the context of one page.
pub(crate) struct Scorer<'a> {
    weights: &'a Weights,
    biases: Hidden,
}

impl Default for Weights {
    /// The hidden units must differ to learn different things. Their outputs start at 0.
    fn default() -> Self {
        let mut weights = [0.0; WEIGHTS];
        for (index, weight) in (0_u64..).zip(&mut weights[..OUTPUT_ROW * HIDDEN]) {
            let uniform = (xxh3_64(&index.to_le_bytes()) >> 40) as f32 / (1 << 24) as f32;
            *weight = 0.3 * (uniform - 0.5);
        }
        for (feature, weight) in FIRST_WEIGHTS {
            weights[DIRECT + feature] = weight;
        }
        weights[SLOT_BIAS] = USUAL_SLOT_BIAS;
        Self(weights)
    }
}

impl TryFrom<Vec<f32>> for Weights {
    type Error = &'static str;

    /// Every set of weights that is stored or loaded comes through here.
    fn try_from(numbers: Vec<f32>) -> Result<Self, Self::Error> {
        if !numbers.iter().all(|number| number.abs() <= LARGEST_WEIGHT) {
            return Err("a weight of the ranker is not from -100 to 100");
        }
        let weights = numbers.try_into().map(Self);
        weights.map_err(|_| "the ranker has the wrong number of weights")
    }
}

impl From<Weights> for Vec<f32> {
    fn from(weights: Weights) -> Self {
        weights.0.into()
    }
}

impl Weights {
    pub(crate) fn numbers(&self) -> &[f32] {
        &self.0
    }

    pub(super) fn rows(&self) -> &[Hidden] {
        self.0.as_chunks().0
    }

    pub(crate) fn slot_bias(&self) -> f32 {
        self.0[SLOT_BIAS].clamp(0.0, 2.0)
    }

    pub(crate) fn scorer(&self, context: &Context) -> Scorer<'_> {
        let rows = self.rows();
        let biases = add_products(rows[BIAS_ROW], context, &rows[CONTEXT_ROW..]);
        Scorer {
            weights: self,
            biases,
        }
    }
}

impl Scorer<'_> {
    pub(crate) fn score(&self, row: &Row) -> f32 {
        self.score_with_hidden(row).0
    }

    pub(super) fn score_with_hidden(&self, row: &Row) -> (f32, Hidden) {
        let rows = self.weights.rows();
        let mut hidden = add_products(self.biases, row, rows);
        for sum in &mut hidden {
            *sum = if *sum > 0.0 { *sum } else { 0.0 };
        }
        let direct = dot(row, &self.weights.0[DIRECT..SLOT_BIAS]);
        (direct + dot(&hidden, &rows[OUTPUT_ROW]), hidden)
    }
}

/// The fixed sizes let the compiler keep the sums in vector registers.
#[inline(always)]
fn add_products<const INPUTS: usize>(
    mut sums: Hidden,
    inputs: &[f32; INPUTS],
    rows: &[Hidden],
) -> Hidden {
    let rows = &rows[..INPUTS];
    for index in 0..INPUTS {
        for (unit, sum) in sums.iter_mut().enumerate() {
            *sum += inputs[index] * rows[index][unit];
        }
    }
    sums
}

/// Four running sums let the compiler use vector instructions, which one sum would forbid.
#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f32 {
    let mut sums = [0.0; 4];
    for (left, right) in left.as_chunks::<4>().0.iter().zip(right.as_chunks::<4>().0) {
        for lane in 0..4 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum()
}
