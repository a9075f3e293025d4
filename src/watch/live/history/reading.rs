//! Reading a stretch of history: step by step where those are kept, and in coarse rows before that.

use std::ops::{Range, RangeInclusive};

use super::block::{Block, LAST_INDEX};
use super::packed::PackedRow;
use super::retention::Retention;
use super::summing::add_to_sums;
use super::tiers::HistoryLog;
use super::window::{Window, WindowSum};
use crate::watch::detector::{AnomalyBin, HistoryStep, LISTED_BINS, Row, RowBin, rounded};

/// A history up to the present, with the steps that are to be read of it.
pub(crate) struct Reading {
    pub log: HistoryLog,
    retention: Retention,
    /// The steps that are not in pages, up to the open one.
    recent: Vec<PackedRow>,
    /// What is asked for, as far as the history may have it. The coarse part comes first.
    coarse: Range<i64>,
    steps: Range<i64>,
}

impl Reading {
    /// `learned` are the final rows that the log lacks, and `open` those after them. Without `since`
    /// it reads the steps of `keep_history`.
    pub(crate) fn new(
        log: HistoryLog,
        retention: Retention,
        [learned, open]: [&[Row]; 2],
        since: Option<f64>,
        until: Option<f64>,
    ) -> Self {
        let mut recent = log.recent_rows(learned);
        recent.extend(open.iter().map(PackedRow::rounded));
        let newest = recent.last().map_or(0, PackedRow::end) - 1;
        let steps_in = |time: f64| (time / retention.seconds()).clamp(0.0, LAST_INDEX as f64);
        let end = until.map_or(LAST_INDEX, |until| steps_in(until).ceil() as i64);
        let end = end.min(newest + 1);
        // The open step comes on top of those that are kept.
        let first = since.map_or(newest - retention.kept_steps, |since| {
            steps_in(since) as i64
        });
        let mut edge = retention.first_step(newest).max(log.kept_from);
        let mut coarse = 0..0;
        if retention.has_coarse_rows && since.is_some() {
            edge = retention.round_up(edge);
            if first < edge.min(end) {
                let oldest = retention.first_coarse_step(newest);
                coarse = retention.round_down(first).max(oldest)..retention.round_up(end).min(edge);
            }
        }
        Self {
            log,
            retention,
            recent,
            coarse,
            steps: first.max(edge)..end,
        }
    }

    /// For the steps and for the coarse rows: the pages to read, and the step at which to stop.
    pub(crate) fn pages(&self) -> [(Option<RangeInclusive<i64>>, i64); 2] {
        let [steps, _] = self.log.pages_from(self.steps.start, &self.retention);
        let [_, coarse] = self.log.pages_from(self.coarse.start, &self.retention);
        [(steps, &self.steps), (coarse, &self.coarse)]
            .map(|(pages, range)| (pages.filter(|_| !range.is_empty()), range.end))
    }

    /// The most entries that [`Self::steps`] gives.
    pub(crate) fn most_entries(&self) -> usize {
        let length = |range: &Range<i64>| (range.end - range.start).max(0);
        (length(&self.steps) + length(&self.coarse) / self.retention.coarse_steps) as usize
    }

    /// The rows in order, cut to what is asked for, each with the steps in one of its entries.
    fn rows<'a>(&'a self, paged: &'a [Vec<Block>; 2]) -> impl Iterator<Item = (Row, i64)> {
        let mut sums = Vec::new();
        if !self.coarse.is_empty() {
            sums.extend(self.log.coarse.tail.rows());
            for row in (self.recent.iter()).take_while(|row| row.index < self.coarse.end) {
                add_to_sums(&mut sums, row, &self.retention);
            }
            // The last is rounded as it will be, so that a visit changes no answer.
            if let Some(last) = sums.last_mut() {
                *last = PackedRow::rounded(&last.unpack());
            }
        }
        let [steps, coarse] = paged.each_ref().map(|all| all.iter().flat_map(Block::rows));
        let coarse = cut(coarse.chain(sums), self.coarse.clone());
        let steps = cut(steps.chain(self.recent.iter().cloned()), self.steps.clone());
        let coarse = coarse.map(|row| (row, self.retention.coarse_steps));
        coarse.chain(steps.map(|row| (row, 1)))
    }

    /// `paged` has the blocks of [`Self::pages`].
    pub(crate) fn steps<'a>(
        &'a self,
        paged: &'a [Vec<Block>; 2],
    ) -> impl Iterator<Item = HistoryStep> {
        self.rows(paged).flat_map(move |(row, length)| {
            let starts = row.index / length..=(row.end() - 1) / length;
            starts.map(move |number| {
                let start = (number * length).max(row.index);
                self.entry(&row, start..((number + 1) * length).min(row.end()))
            })
        })
    }

    fn entry(&self, Row { row, .. }: &Row, steps: Range<i64>) -> HistoryStep {
        let count = steps.end - steps.start;
        let sum = |each: f64| rounded(each * count as f64);
        let bin = |bin: &RowBin| AnomalyBin {
            bin: bin.name.to_string(),
            observed: bin.observed,
            expected: sum(bin.expected),
        };
        let largest = row.bins.iter().take(LISTED_BINS);
        HistoryStep {
            at: steps.start as f64 * self.retention.seconds(),
            length: self.retention.step * count as u32,
            observed: row.observed,
            expected: sum(row.expected),
            low: sum(row.low),
            high: sum(row.high),
            score: rounded(row.score),
            bins: largest.filter(|bin| bin.observed > 0.0).map(bin).collect(),
        }
    }

    /// The sum of the rows, or `None` if there are none. `asked` is the time that it should cover,
    /// and events are in up to `as_of`.
    pub(crate) fn window(
        &self,
        paged: &[Vec<Block>; 2],
        asked: Range<f64>,
        as_of: f64,
        learning: bool,
    ) -> Option<Window> {
        let mut sum = WindowSum::new(self.retention.seconds(), as_of);
        self.rows(paged).for_each(|(row, _)| sum.add(&row));
        sum.finish(asked, learning)
    }

    /// The sum of the rows that raised no alarm, which shows where events usually come from.
    pub(crate) fn usual(&self, paged: &[Vec<Block>; 2]) -> Option<Window> {
        // Nothing is to be expected, so that the bins are ranked by their events alone.
        let mut sum = WindowSum::new(self.retention.seconds(), 0.0);
        let calm = self.rows(paged).filter(|(row, _)| row.row.score < 1.0);
        calm.for_each(|(row, _)| sum.add(&row));
        sum.finish(0.0..0.0, false)
    }
}

/// The rows among `steps`. Only a run of empty steps can cross an edge, and it is cut there.
fn cut(rows: impl Iterator<Item = PackedRow>, mut steps: Range<i64>) -> impl Iterator<Item = Row> {
    let end = steps.end;
    let rows = rows.take_while(move |row| row.index < end);
    rows.filter_map(move |row| {
        let (index, end) = (row.index.max(steps.start), row.end().min(steps.end));
        (index < end).then(|| {
            steps.start = end;
            Row {
                index,
                steps: end - index,
                ..row.unpack()
            }
        })
    })
}
