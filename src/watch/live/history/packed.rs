//! A row as whole numbers. Its counts are exact, and its forecasts keep the digits that mean something.

use std::sync::Arc;

use crate::watch::detector::{Figures, Row, RowBin};

/// Under this many whole events in a row, chance outweighs a forecast's third digit many times.
const FEW_EVENTS: f64 = 30.0;
/// The least forecast that is told from 0 is ten to this power.
const LEAST_EXPONENT: i32 = -9;
/// Up to here a float holds every whole number.
const EXACT_END: f64 = (1u64 << 53) as f64;
/// With this unit, even the largest float is a number under [`EXACT_END`].
pub(super) const LARGEST_UNIT: u64 = 972;

/// How finely a row's forecasts are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Precision {
    Rough,
    Fine,
    /// As 32-bit floats: a sum that is still growing, or a row that an earlier release stored.
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PackedRow {
    pub index: i64,
    pub steps: i64,
    pub precision: Precision,
    /// Counts are in thousandths if this is 0, and otherwise in 2^(`unit` − 1).
    pub unit: u64,
    pub is_partial: bool,
    pub observed: i64,
    /// What was expected, the low and the high line, and the score.
    pub forecasts: [i64; 4],
    pub other_share: i64,
    pub bins: Vec<PackedBin>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PackedBin {
    pub name: Arc<str>,
    pub observed: i64,
    /// Its share of what was expected.
    pub share: i64,
    pub is_partial: bool,
}

/// A way to make a whole number of one that is not negative.
#[derive(Clone, Copy)]
enum Scale {
    /// So many significant digits.
    Digits(i32),
    /// So many parts of 1, rounded down so that no score reaches the alarm line by it.
    Parts(f64),
    /// So many parts of the square root, which serves small shares better than even parts.
    Roots(f64),
    Float,
}

impl Scale {
    fn pack(self, value: f64) -> i64 {
        let value = value.clamp(0.0, f32::MAX.into());
        match self {
            Self::Digits(_) if value < 10f64.powi(LEAST_EXPONENT) => 0,
            Self::Digits(digits) => {
                let exponent = value.log10().floor() as i32;
                let least = 10i64.pow(digits as u32 - 1);
                let mantissa = times_ten_to(value, digits - 1 - exponent).round() as i64;
                1 + i64::from(exponent - LEAST_EXPONENT) * 9 * least + mantissa - least
            }
            Self::Parts(parts) => (value * parts + 1e-6).min(EXACT_END) as i64,
            Self::Roots(parts) => (value.min(1.0).sqrt() * parts).round() as i64,
            Self::Float => (value as f32).to_bits().into(),
        }
    }

    fn unpack(self, code: i64) -> f64 {
        match self {
            _ if code <= 0 => 0.0,
            Self::Digits(digits) => {
                let least = 10i64.pow(digits as u32 - 1);
                let exponent = ((code - 1) / (9 * least)).min(50) as i32 + LEAST_EXPONENT;
                let mantissa = (code - 1) % (9 * least) + least;
                times_ten_to(mantissa as f64, exponent + 1 - digits)
            }
            Self::Parts(parts) => code as f64 / parts,
            Self::Roots(parts) => (code as f64 / parts).powi(2).min(1.0),
            Self::Float => f32::from_bits(code.min(f32::MAX.to_bits().into()) as u32).into(),
        }
    }
}

/// Dividing keeps a decimal fraction as near as a float can be, where multiplying by 0.1 would not.
fn times_ten_to(value: f64, exponent: i32) -> f64 {
    match exponent {
        0.. => value * 10f64.powi(exponent),
        _ => value / 10f64.powi(-exponent),
    }
}

impl Precision {
    /// The scales of the forecasts, and that of the shares.
    fn scales(self) -> ([Scale; 4], Scale) {
        use Scale::{Digits, Float, Parts, Roots};
        match self {
            Self::Rough => ([Digits(3), Digits(2), Digits(2), Parts(10.0)], Roots(64.0)),
            Self::Fine => (
                [Digits(3), Digits(3), Digits(3), Parts(100.0)],
                Roots(512.0),
            ),
            Self::Full => ([Float; 4], Float),
        }
    }
}

fn unit_of(row: &Figures) -> u64 {
    let counts = (row.bins.iter().map(|bin| bin.observed)).chain([row.observed]);
    let largest = counts.clone().fold(0.0, f64::max).min(f64::MAX);
    if largest * 1e3 < EXACT_END && counts.clone().any(|count| count.fract() != 0.0) {
        0
    } else {
        1 + (largest / EXACT_END).log2().ceil() as u64
    }
}

fn counts_in_one(unit: u64) -> f64 {
    match unit {
        0 => 1e3,
        _ => 0.5f64.powi(unit as i32 - 1),
    }
}

impl PackedRow {
    /// A row that is final, with the precision that its events deserve.
    pub(super) fn rounded(row: &Row) -> Self {
        let steps = if row.row.observed > 0.0 { row.steps } else { 1 };
        let has_few = row.row.expected * (steps as f64) < FEW_EVENTS && unit_of(&row.row) == 1;
        let precision = if has_few {
            Precision::Rough
        } else {
            Precision::Fine
        };
        Self::new(row, precision)
    }

    pub(super) fn new(Row { index, steps, row }: &Row, precision: Precision) -> Self {
        let (scales, share_scale) = precision.scales();
        let unit = unit_of(row);
        let count = |events: f64| (events * counts_in_one(unit)).round().min(EXACT_END) as i64;
        let share = |part: f64| share_scale.pack(part / row.expected.max(f64::MIN_POSITIVE));
        let bin = |bin: &RowBin| PackedBin {
            name: bin.name.clone(),
            observed: count(bin.observed),
            share: share(bin.expected),
            is_partial: bin.is_partial && row.is_partial,
        };
        let mut bins: Vec<PackedBin> = row.bins.iter().map(bin).collect();
        // Without its name, a bin is known to have had nothing only if the row is not partial.
        bins.retain(|bin| row.is_partial || bin.observed > 0 || bin.share > 0);
        let forecasts = [row.expected, row.low, row.high, row.score];
        Self {
            index: *index,
            steps: *steps,
            precision,
            unit,
            is_partial: row.is_partial,
            observed: count(row.observed),
            forecasts: std::array::from_fn(|at| scales[at].pack(forecasts[at])),
            other_share: share(row.other_expected),
            bins,
        }
    }

    pub(super) fn end(&self) -> i64 {
        self.index + self.steps
    }

    pub(super) fn unpack(&self) -> Row {
        let (scales, share_scale) = self.precision.scales();
        let [expected, low, high, score] =
            std::array::from_fn(|at| scales[at].unpack(self.forecasts[at]));
        let count = |count: i64| count as f64 / counts_in_one(self.unit);
        let bin = |bin: &PackedBin| RowBin {
            name: bin.name.clone(),
            observed: count(bin.observed),
            expected: expected * share_scale.unpack(bin.share),
            is_partial: bin.is_partial,
        };
        let other_share = match self.bins.len() {
            0 => 1.0,
            _ => share_scale.unpack(self.other_share),
        };
        let mut row = Figures {
            observed: count(self.observed),
            expected,
            low: low.min(expected),
            high: high.max(expected),
            score,
            bins: self.bins.iter().map(bin).collect(),
            other_expected: expected * other_share,
            is_partial: self.is_partial,
        };
        // A block keeps the bins in an order of its own, on which no sum may depend.
        row.sort_bins();
        Row {
            index: self.index,
            steps: self.steps,
            row,
        }
    }

    /// Takes a bin out of the named ones. Its events stay in the total.
    pub(super) fn erase_bin(&mut self, name: &str) {
        let Some(position) = self.bins.iter().position(|bin| *bin.name == *name) else {
            return;
        };
        let (_, scale) = self.precision.scales();
        let share = scale.unpack(self.bins.remove(position).share);
        self.other_share = scale.pack(scale.unpack(self.other_share) + share);
    }
}
