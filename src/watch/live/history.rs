//! The rows of a watch's final steps: the latest in its state, and the rest in pages.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use super::numbers::{list, thousandths};
use crate::limits::HISTORY_STEPS;
use crate::watch::detector::codec::{Codec, Stored, stored};
use crate::watch::detector::{AnomalyBin, HistoryStep, Row};

/// A row is in the page of its last step, and a page spans this many steps.
const PAGE_STEPS: i64 = 32;
/// Rows stay in the state until they take this much, so a quiet watch never needs a page.
const TAIL_BYTES: usize = 384;
/// Empty steps in which less than this was expected, and scored, share one row.
const UNREMARKABLE: f64 = 0.5;
/// No step of a second before the year 30,000 has a larger index.
const LAST_INDEX: i64 = 1 << 40;

#[derive(Clone, Debug, Default)]
pub(crate) struct HistoryLog {
    tail: Rows,
    pages: Option<Pages>,
}
stored!(HistoryLog: tail, pages);

#[derive(Clone, Copy, Debug, Default)]
struct Pages {
    first: i64,
    last: i64,
    /// A worker that died may have written more, which does not count.
    last_bytes: i64,
}
stored!(Pages: first, last, last_bytes);

/// A page is to hold its first `kept_bytes`, and then `bytes`.
pub(crate) struct PageWrite {
    pub number: i64,
    pub kept_bytes: usize,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct PageChanges {
    pub written: Vec<PageWrite>,
    pub dropped: Range<i64>,
}

/// How many steps a history holds.
pub(crate) fn kept_steps(step: Duration, keep_history: Duration) -> i64 {
    (keep_history.div_duration_f64(step).ceil() as i64).min(HISTORY_STEPS as i64)
}

/// Each step of the rows that is among `steps`.
pub(crate) fn expand(
    rows: &[Row],
    steps: Range<i64>,
    step: Duration,
) -> impl Iterator<Item = HistoryStep> {
    rows.iter().flat_map(move |row| {
        (row.index.max(steps.start)..end_of(row).min(steps.end)).map(move |index| HistoryStep {
            at: index as f64 * step.as_secs_f64(),
            ..row.row.clone()
        })
    })
}

fn end_of(row: &Row) -> i64 {
    row.index + row.steps
}

impl HistoryLog {
    pub(crate) fn pages(&self) -> Option<RangeInclusive<i64>> {
        self.pages.map(|pages| pages.first..=pages.last)
    }

    /// The pages that may hold the step `first` or a later one.
    pub(crate) fn pages_from(&self, first: i64) -> Option<RangeInclusive<i64>> {
        let pages = self.pages?;
        Some(pages.first.max(first.div_euclid(PAGE_STEPS))..=pages.last)
    }

    pub(crate) fn tail(&self) -> &[Row] {
        &self.tail.0
    }

    /// Adds the rows of a page to `rows`, as far as they can be read.
    pub(crate) fn read_page(&self, number: i64, mut bytes: &[u8], rows: &mut Vec<Row>) {
        if let Some(pages) = self.pages.filter(|pages| pages.last == number) {
            bytes = bytes.get(..pages.last_bytes as usize).unwrap_or(bytes);
        }
        let mut codec = Codec::Read(bytes);
        rows.extend(std::iter::from_fn(|| {
            let mut row = blank_row();
            code_row(&mut row, &mut codec).map(|()| row)
        }));
    }

    pub(super) fn erase_bin(&mut self, bin: &str) {
        erase_from_rows(&mut self.tail.0, bin);
    }

    /// A page without a bin's name, or `None` if it does not have the name.
    pub(crate) fn page_without(&self, number: i64, page: &[u8], bin: &str) -> Option<PageWrite> {
        let mut rows = Vec::new();
        self.read_page(number, page, &mut rows);
        erase_from_rows(&mut rows, bin).then(|| PageWrite {
            number,
            kept_bytes: 0,
            bytes: rows.iter_mut().flat_map(encode_row).collect(),
        })
    }

    /// Takes the rows of the last page back into the state, and returns the page to delete. Workers
    /// append to that page ahead of their saves, so it cannot be rewritten in place.
    pub(crate) fn reopen_last_page(&mut self, page: &[u8]) -> Range<i64> {
        let Some(Pages { first, last, .. }) = self.pages else {
            return 0..0;
        };
        let mut rows = Vec::new();
        self.read_page(last, page, &mut rows);
        self.tail.0.splice(..0, rows);
        // The page before it is complete, so all of its bytes count.
        self.pages = (first < last).then_some(Pages {
            first,
            last: last - 1,
            last_bytes: u32::MAX.into(),
        });
        last..last + 1
    }

    /// Adds rows, and forgets the steps before `oldest`.
    pub(crate) fn append(&mut self, rows: Vec<Row>, oldest: i64) -> PageChanges {
        let mut changes = PageChanges::default();
        let tail = &mut self.tail.0;
        tail.retain(|row| end_of(row) > oldest);
        for row in rows.into_iter().filter(|row| end_of(row) > oldest) {
            if !tail.last_mut().is_some_and(|last| absorb(last, &row)) {
                tail.push(row);
            }
        }
        if let Some(pages) = &mut self.pages {
            let first = oldest
                .div_euclid(PAGE_STEPS)
                .clamp(pages.first, pages.last + 1);
            changes.dropped = std::mem::replace(&mut pages.first, first)..first;
        }
        self.pages.take_if(|pages| pages.first > pages.last);

        let encoded: Vec<Vec<u8>> = tail.iter_mut().map(encode_row).collect();
        if encoded.iter().map(Vec::len).sum::<usize>() > TAIL_BYTES {
            for (row, bytes) in std::mem::take(tail).iter().zip(encoded) {
                self.write(
                    (end_of(row) - 1).div_euclid(PAGE_STEPS),
                    bytes,
                    &mut changes.written,
                );
            }
        }
        changes
    }

    fn write(&mut self, number: i64, bytes: Vec<u8>, written: &mut Vec<PageWrite>) {
        let (first, last) = (number, number);
        let pages = self.pages.get_or_insert(Pages {
            first,
            last,
            last_bytes: 0,
        });
        if pages.last != number {
            (pages.last, pages.last_bytes) = (number, 0);
        }
        let kept_bytes = pages.last_bytes as usize;
        pages.last_bytes += bytes.len() as i64;
        match written.last_mut().filter(|page| page.number == number) {
            Some(page) => page.bytes.extend(bytes),
            None => written.push(PageWrite {
                number,
                kept_bytes,
                bytes,
            }),
        }
    }
}

fn erase_from_rows(rows: &mut [Row], bin: &str) -> bool {
    let mut found = false;
    for Row { row, .. } in rows {
        found |= AnomalyBin::erase(&mut row.bins, bin);
    }
    found
}

/// Lengthens one unremarkable run of empty steps by the next. Returns whether it could.
fn absorb(run: &mut Row, next: &Row) -> bool {
    let is_unremarkable =
        |Row { row, .. }: &Row| row.observed == 0.0 && row.expected.max(row.score) < UNREMARKABLE;
    if end_of(run) != next.index || !is_unremarkable(run) || !is_unremarkable(next) {
        return false;
    }
    run.steps += next.steps;
    let weight = next.steps as f64 / run.steps as f64;
    run.row.expected += weight * (next.row.expected - run.row.expected);
    run.row.high += weight * (next.row.high - run.row.high);
    run.row.score = run.row.score.max(next.row.score);
    true
}

/// Rows in time order.
#[derive(Clone, Debug, Default)]
pub(super) struct Rows(pub Vec<Row>);

impl Stored for Rows {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        list(&mut self.0, codec, blank_row, code_row)?;
        self.0
            .is_sorted_by(|a, b| end_of(a) <= b.index)
            .then_some(())
    }
}

fn blank_row() -> Row {
    let row = HistoryStep {
        at: 0.0,
        observed: 0.0,
        expected: 0.0,
        low: 0.0,
        high: 0.0,
        score: 0.0,
        bins: Vec::new(),
    };
    Row {
        index: 0,
        steps: 0,
        row,
    }
}

fn encode_row(row: &mut Row) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = code_row(row, &mut Codec::Write(&mut bytes));
    bytes
}

fn code_row(Row { index, steps, row }: &mut Row, codec: &mut Codec) -> Option<()> {
    index.code(codec)?;
    steps.code(codec)?;
    for number in [
        &mut row.observed,
        &mut row.expected,
        &mut row.low,
        &mut row.high,
        &mut row.score,
    ] {
        thousandths(number, codec)?;
    }
    code_bins(&mut row.bins, codec)?;
    ((0..LAST_INDEX).contains(index) && (1..LAST_INDEX).contains(steps)).then_some(())
}

fn code_bins(bins: &mut Vec<AnomalyBin>, codec: &mut Codec) -> Option<()> {
    list(bins, codec, AnomalyBin::default, |bin, codec| {
        bin.bin.code(codec)?;
        thousandths(&mut bin.observed, codec)?;
        thousandths(&mut bin.expected, codec)
    })
}
