//! Reading the rows that 0.1.0 stored, each by itself and with its five largest bins.
//!
//! Those began with a length or an index, which is never negative. So all that is stored now begins
//! with −1, and a page may hold both.

use super::block::{Block, LAST_INDEX};
use super::packed::{PackedRow, Precision};
use crate::watch::detector::codec::{Codec, Stored};
use crate::watch::detector::{Figures, LISTED_BINS, Row, RowBin};
use crate::watch::live::numbers::amount;

/// The stored form of −1.
const MARK: u8 = 1;

/// Writes the mark of the present layout, or reads it if it is there. Returns false if it is not.
pub(super) fn code_mark(codec: &mut Codec) -> bool {
    match codec {
        Codec::Write(out) => out.push(MARK),
        Codec::Read([MARK, rest @ ..]) => *codec = Codec::Read(rest),
        Codec::Read(_) => return false,
    }
    true
}

/// Reads a list of old rows, as a state or an export held it.
pub(super) fn read_list(codec: &mut Codec) -> Option<Vec<PackedRow>> {
    let rows = (0..whole(codec)?).map(|_| read_row(codec));
    let rows: Vec<PackedRow> = rows.collect::<Option<_>>()?;
    rows.is_sorted_by(|a, b| a.end() <= b.index).then_some(rows)
}

/// Reads the old rows with which a page begins, if any.
pub(super) fn read_page(codec: &mut Codec) -> Vec<Block> {
    let mut rows = Vec::<PackedRow>::new();
    while !matches!(codec, Codec::Read([] | [MARK, ..]))
        && let Some(row) = read_row(codec)
        && rows.last().is_none_or(|last| last.end() <= row.index)
    {
        rows.push(row);
    }
    Block::all_of(&rows).collect()
}

fn whole(codec: &mut Codec) -> Option<i64> {
    let mut number = 0;
    number.code(codec)?;
    (number >= 0).then_some(number)
}

fn thousandths(codec: &mut Codec) -> Option<f64> {
    let mut scaled = 0.0;
    amount(&mut scaled, codec)?;
    Some(scaled / 1e3)
}

fn read_row(codec: &mut Codec) -> Option<PackedRow> {
    let (index, steps) = (whole(codec)?, whole(codec)?);
    let mut row = Figures {
        observed: thousandths(codec)?,
        expected: thousandths(codec)?,
        low: thousandths(codec)?,
        high: thousandths(codec)?,
        score: thousandths(codec)?,
        ..Figures::default()
    };
    for _ in 0..whole(codec).filter(|bins| *bins <= LISTED_BINS as i64)? {
        let mut name = String::new();
        name.code(codec)?;
        row.bins.push(RowBin {
            name: name.into(),
            observed: thousandths(codec)?,
            expected: thousandths(codec)?,
            is_partial: false,
        });
    }
    let sum = |figure: fn(&RowBin) -> f64| row.bins.iter().map(figure).sum::<f64>();
    row.is_partial = row.observed - sum(|bin| bin.observed) > 5e-4;
    row.other_expected = (row.expected - sum(|bin| bin.expected)).max(0.0);
    (steps > 0 && index + steps < LAST_INDEX)
        .then(|| PackedRow::new(&Row { index, steps, row }, Precision::Full))
}
