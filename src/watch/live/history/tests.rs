//! The stored form against the rows that went in, and against bytes that no release wrote.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::block::Block;
use super::log::PageChanges;
use super::packed::{PackedRow, Precision};
use super::reading::Reading;
use super::retention::Retention;
use super::tiers::HistoryLog;
use crate::watch::detector::codec::{Codec, Stored};
use crate::watch::detector::{Figures, HistoryStep, Row, RowBin};

/// Steps and runs of empty ones, with gaps, whose counts are multiples of `unit`.
fn rows(count: usize, unit: f64) -> Vec<Row> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(7);
    let mut end = 5_000_000;
    let row = |_| {
        let is_empty = rng.random_bool(0.3);
        let steps = if is_empty { rng.random_range(1..30) } else { 1 };
        let index = end + i64::from(rng.random_bool(0.02));
        end = index + steps;
        let expected = rng.random_range(0.001..[0.4, 99.0][usize::from(!is_empty)]) * unit;
        let bins = rng.random_range(1..9);
        let bin = |number: u8| RowBin {
            name: format!("bin {number}").into(),
            observed: f64::from(rng.random_range(1..50) * u8::from(!is_empty)) * unit,
            expected: expected / f64::from(bins),
            is_partial: false,
        };
        let bins: Vec<RowBin> = (0..bins).map(bin).collect();
        let mut row = Figures {
            observed: bins.iter().map(|bin| bin.observed).sum(),
            expected,
            high: 3.0 * expected,
            score: rng.random_range(0.0..0.6),
            bins,
            ..Figures::default()
        };
        row.sort_bins();
        Row { index, steps, row }
    };
    (0..count).map(row).collect()
}

fn reread(block: &mut Block, damage: impl FnOnce(&mut Vec<u8>)) -> Option<Vec<Row>> {
    let mut bytes = Vec::new();
    block.code(&mut Codec::Write(&mut bytes))?;
    damage(&mut bytes);
    let mut read = Block::default();
    read.code(&mut Codec::Read(&bytes))?;
    Some(read.rows().map(|row| row.unpack()).collect())
}

#[test]
fn counts_come_back_exact_and_forecasts_to_three_digits() {
    for unit in [0.125, 1.0, 1e9, 2f64.powi(70)] {
        let rows = rows(100, unit);
        let pack = |row: &Row| match row.index % 5 {
            0 => PackedRow::new(row, Precision::Full),
            _ => PackedRow::rounded(row),
        };
        let packed: Vec<PackedRow> = rows.iter().map(pack).collect();
        let read = reread(&mut Block::of(&packed), |_| ()).unwrap();
        assert_eq!(read, Vec::from_iter(packed.iter().map(PackedRow::unpack)));
        for (read, row) in read.iter().zip(&rows) {
            let counts = |Row { index, steps, row }: &Row| {
                let bins = row.bins.iter().map(|bin| (bin.name.clone(), bin.observed));
                (*index, *steps, row.observed, Vec::from_iter(bins))
            };
            assert_eq!(counts(read), counts(row));
            assert!((read.row.expected / row.row.expected - 1.0).abs() <= 0.005);
        }
    }
}

#[test]
fn a_block_with_any_bit_changed_is_read_without_a_panic() {
    let packed: Vec<PackedRow> = rows(12, 1.0).iter().map(PackedRow::rounded).collect();
    let mut block = Block::of(&packed);
    for bit in 0..8 * (block.figure_bytes() + block.name_bytes() + 16) {
        let flip = |bytes: &mut Vec<u8>| {
            let at = bit / 8 % bytes.len();
            bytes[at] ^= 1 << (bit % 8);
        };
        let rows = reread(&mut block, flip).unwrap_or_default();
        assert!(rows.is_sorted_by(|a, b| a.end() <= b.index));
    }
}

/// A history with its pages, as Redis would hold them.
#[derive(Clone, Default)]
struct Kept {
    log: HistoryLog,
    pages: BTreeMap<i64, Vec<u8>>,
}

fn retention() -> Retention {
    Retention::new(Duration::from_secs(300), Duration::from_secs(86_400))
}

impl Kept {
    fn append(&mut self, rows: &[Row]) {
        let newest = rows.last().unwrap().end();
        let PageChanges { written, dropped } = self.log.append(rows, newest, &retention());
        for write in written {
            let page = self.pages.entry(write.number).or_default();
            page.truncate(write.kept_bytes);
            page.extend(write.bytes);
        }
        (self.pages).retain(|number, _| dropped.iter().all(|range| !range.contains(number)));
    }

    fn read(&self) -> Vec<HistoryStep> {
        let reading = Reading::new(self.log.clone(), retention(), [&[], &[]], Some(0.0), None);
        let logs = [&self.log.steps, &self.log.coarse];
        let paged = std::array::from_fn(|at| {
            let numbers = reading.pages()[at].0.clone();
            let pages = numbers.into_iter().flat_map(|all| self.pages.range(all));
            let blocks = pages.flat_map(|(number, page)| logs[at].read_page(*number, page));
            blocks.collect()
        });
        reading.steps(&paged).collect()
    }
}

#[test]
fn a_history_is_the_same_in_any_batches_and_after_a_worker_died() {
    let rows = rows(700, 1.0);
    let mut at_once = Kept::default();
    at_once.append(&rows);
    let whole = at_once.read();
    let sent = rows
        .iter()
        .filter(|row| row.index as f64 * 300.0 >= whole[0].at);
    assert_eq!(
        whole.iter().map(|step| step.observed).sum::<f64>(),
        sent.map(|row| row.row.observed).sum::<f64>()
    );
    for batch in [3, 50] {
        let mut kept = Kept::default();
        for some in rows.chunks(batch) {
            // It had fewer rows, with other counts, and wrote its pages but not its state.
            let mut dead = kept.clone();
            let mut others = some[..some.len().div_ceil(2)].to_vec();
            others.iter_mut().for_each(|row| row.row.observed *= 2.0);
            dead.append(&others);
            kept.pages.extend(dead.pages);
            kept.append(some);
        }
        assert_eq!(kept.read(), whole);
    }
}
