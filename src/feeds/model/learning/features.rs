//! What the ranker is told of a candidate, and what it makes of that before it has learned anything.
//!
//! The order is that of the stored weights, so a change needs a new format of the ranker.

use std::ops::Range;

/// An item's clicks, at five paces.
pub(crate) const CLICKS: usize = 0;
pub(crate) const SINCE_FIRST_CLICK: usize = 5;
pub(crate) const SINCE_LAST_CLICK: usize = 6;
pub(crate) const WAS_CLICKED: usize = 7;
/// Eight sums over the related lists of the viewer's last clicks, which differ in how they weigh those.
pub(crate) const RELATED: Range<usize> = 8..16;
pub(crate) const WORDS_OF_LAST: usize = 16;
pub(crate) const WORDS_OF_ALL: usize = 17;
pub(crate) const CATEGORIES_OF_LAST: usize = 18;
/// How often, how many clicks ago and how long ago the viewer clicked this very item; then the parts of its
/// [`Habit`](super::habit::Habit).
pub(crate) const OWN: Range<usize> = 19..26;
pub(crate) const SEGMENT: usize = 26;
pub(crate) const SEEN: usize = 27;
pub(crate) const SINCE_PUBLISHED: usize = 28;
/// Up to here each is the logarithm of 1 plus an amount. The rest are logarithms of ratios.
pub(crate) const AMOUNTS: usize = 29;
/// Its click rate against the catalog's, at two paces.
pub(crate) const APPEAL: [usize; 2] = [29, 30];
pub(crate) const TASTE: usize = 31;
pub(crate) const SCORE: usize = 32;
/// How far its popularity and its age are from those of what the viewer usually clicks.
pub(crate) const UNUSUAL: [usize; 2] = [33, 34];
/// 1 if it was first clicked after the viewer's last click.
pub(crate) const IS_NEW_TO_VIEWER: usize = 35;

pub(crate) const FEATURES: usize = 36;
pub(crate) type Row = [f32; FEATURES];

/// What all candidates of one page share: facts about the viewer, their last click and the traffic.
pub(crate) const CONTEXT: usize = 8;
pub(crate) type Context = [f32; CONTEXT];

/// The weights of a new catalog. An item's weight is then about its score and its category's taste,
/// times its clicks, and higher if it is rising, related, or clicked when shown.
pub(crate) const FIRST_WEIGHTS: [(usize, f32); 15] = [
    (CLICKS + 1, 0.1),
    (CLICKS + 2, 0.3),
    (CLICKS + 3, 0.35),
    (CLICKS + 4, 0.25),
    (RELATED.start + 1, 0.1),
    (RELATED.start + 3, 0.2),
    (RELATED.start + 4, 0.2),
    (WORDS_OF_LAST, 0.3),
    (WORDS_OF_ALL, 0.3),
    (OWN.start, 0.2),
    (SEGMENT, 0.6),
    (APPEAL[0], 0.75),
    (APPEAL[1], 0.75),
    (TASTE, 1.0),
    (SCORE, 1.0),
];

/// The natural logarithm of a positive number, to within 0.0002. Unlike `ln`, it compiles to vector
/// instructions, and gives the same bits on every machine.
#[inline(always)]
pub(crate) fn quick_ln(number: f32) -> f32 {
    const ONE: u32 = 1.0_f32.to_bits();
    const FRACTION: u32 = (1 << 23) - 1;
    let bits = number.to_bits();
    let exponent = ((bits >> 23) as i32 - 127) as f32;
    let mantissa = f32::from_bits(bits & FRACTION | ONE);
    // The series of 2·atanh, whose argument here is under a third.
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let square = z * z;
    exponent * std::f32::consts::LN_2 + z * (2.0 + square * (2.0 / 3.0 + square * 0.4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_logarithm_is_close_and_is_zero_at_one() {
        assert_eq!(quick_ln(1.0), 0.0);
        for step in -3_000..3_000 {
            let number = 1.013_f32.powi(step);
            assert!((quick_ln(number) - number.ln()).abs() < 2e-4, "{number}");
        }
    }
}
