//! The two logs of a history, of steps and of coarse rows, and how rows pass from one to the other.

use std::ops::RangeInclusive;

use super::block::{Block, LAST_INDEX};
use super::log::{Log, PageChanges, PageWrite, Paging};
use super::packed::PackedRow;
use super::retention::Retention;
use super::summing::{add_step, add_to_sums};
use super::upgrade;
use crate::watch::detector::Row;
use crate::watch::detector::codec::{Codec, Stored};
use crate::watch::live::numbers::list;

const STEP_PAGING: Paging = Paging {
    first_number: 0,
    steps: 32,
};
const COARSE_ROWS_IN_A_PAGE: i64 = 4;

fn coarse_paging(retention: &Retention) -> Paging {
    Paging {
        first_number: LAST_INDEX,
        steps: COARSE_ROWS_IN_A_PAGE * retention.coarse_steps,
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct HistoryLog {
    pub steps: Log,
    /// It has every step that has left the state, for as long as coarse rows are kept.
    pub coarse: Log,
    /// Steps before this one were forgotten, however long `keep_history` has become since.
    pub(super) kept_from: i64,
}

impl Stored for HistoryLog {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        if !upgrade::code_mark(codec) {
            self.steps = Log::upgraded(codec)?;
            return Some(());
        }
        self.steps.code(codec)?;
        self.coarse.code(codec)?;
        self.kept_from.code(codec)
    }
}

/// All of a history, as an export holds it.
#[derive(Clone, Debug, Default)]
pub(crate) struct SavedHistory {
    steps: Vec<Block>,
    coarse: Vec<Block>,
    kept_from: i64,
}

impl Stored for SavedHistory {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        if !upgrade::code_mark(codec) {
            self.steps = Block::all_of(&upgrade::read_list(codec)?).collect();
            return Some(());
        }
        for blocks in [&mut self.steps, &mut self.coarse] {
            list(blocks, codec, Block::default, Block::code)?;
        }
        self.kept_from.code(codec)
    }
}

impl SavedHistory {
    pub(crate) fn rows(&self) -> usize {
        self.steps.iter().chain(&self.coarse).map(Block::len).sum()
    }

    /// Whether all its rows can be read, are in order, and end by the step `end`.
    pub(crate) fn is_sound(&self, end: i64) -> bool {
        let is_sound = |blocks: &[Block]| {
            let mut reached = 0;
            let rows = blocks.iter().flat_map(Block::rows);
            let in_order = rows.take_while(|row| {
                std::mem::replace(&mut reached, row.end()) <= row.index && row.end() <= end
            });
            in_order.count() == blocks.iter().map(Block::len).sum::<usize>()
        };
        is_sound(&self.steps) && is_sound(&self.coarse) && (0..LAST_INDEX).contains(&self.kept_from)
    }

    /// The history of a watch whose newest step with events is `newest`, and its pages.
    pub(crate) fn resume(
        &self,
        newest: i64,
        retention: &Retention,
    ) -> (HistoryLog, Vec<PageWrite>) {
        let mut changes = PageChanges::default();
        let mut history = HistoryLog {
            kept_from: self.kept_from,
            ..HistoryLog::default()
        };
        for block in &self.coarse {
            let add = |sums: &mut Vec<PackedRow>| sums.extend(block.rows());
            history.change_sums(add, newest, retention, &mut changes);
        }
        for block in &self.steps {
            history.add_steps(block.rows(), newest, retention, &mut changes);
        }
        (history, changes.written)
    }
}

impl HistoryLog {
    pub(crate) fn has_pages(&self) -> bool {
        self.steps.pages().is_some() || self.coarse.pages().is_some()
    }

    /// Takes a bin's name out of all but the pages.
    pub(crate) fn erase_bin(&mut self, bin: &str) {
        self.steps.tail.erase_bin(bin);
        self.coarse.tail.erase_bin(bin);
    }

    /// The pages of steps and of coarse rows that may hold the step `first` or a later one.
    pub(crate) fn pages_from(
        &self,
        first: i64,
        retention: &Retention,
    ) -> [Option<RangeInclusive<i64>>; 2] {
        [
            self.steps.pages_from(first, STEP_PAGING),
            self.coarse.pages_from(first, coarse_paging(retention)),
        ]
    }

    /// Adds final rows, and forgets what is too old now that the step `newest` has events.
    pub(crate) fn append(
        &mut self,
        rows: &[Row],
        newest: i64,
        retention: &Retention,
    ) -> PageChanges {
        let mut changes = PageChanges::default();
        let rows = rows.iter().map(PackedRow::rounded);
        self.add_steps(rows, newest, retention, &mut changes);
        changes
    }

    /// The whole history, given the blocks in the pages of each log and the rows that are to come.
    pub(crate) fn save(self, paged: [Vec<Block>; 2], learned: &[Row]) -> SavedHistory {
        let [mut steps, mut coarse] = paged;
        steps.extend(Block::all_of(&self.recent_rows(learned)));
        coarse.push(self.coarse.tail);
        SavedHistory {
            steps,
            coarse,
            kept_from: self.kept_from,
        }
    }

    /// The steps in the state, as they will be once `learned` are added.
    pub(super) fn recent_rows(&self, learned: &[Row]) -> Vec<PackedRow> {
        let mut rows = self.steps.tail.rows().collect();
        for row in learned {
            add_step(&mut rows, PackedRow::rounded(row));
        }
        rows
    }

    fn add_steps(
        &mut self,
        new: impl Iterator<Item = PackedRow>,
        newest: i64,
        retention: &Retention,
        changes: &mut PageChanges,
    ) {
        self.kept_from = self.kept_from.max(retention.first_step(newest));
        self.steps.expire(self.kept_from, STEP_PAGING, changes);
        let mut new = new.peekable();
        let mut leaving = Vec::new();
        if new.peek().is_some() || self.steps.has_tail_before(self.kept_from) {
            leaving.extend(self.steps.tail.rows());
            new.for_each(|row| add_step(&mut leaving, row));
            let count = (self.steps).replace_tail(&leaving, self.kept_from, STEP_PAGING, changes);
            leaving.truncate(count);
        }
        // Most visits have nothing for the coarse rows, and leave them packed.
        if !leaving.is_empty() || !retention.has_coarse_rows {
            let add = |sums: &mut Vec<PackedRow>| {
                (leaving.iter()).for_each(|row| add_to_sums(sums, row, retention));
            };
            self.change_sums(add, newest, retention, changes);
        }
    }

    fn change_sums(
        &mut self,
        change: impl FnOnce(&mut Vec<PackedRow>),
        newest: i64,
        retention: &Retention,
        changes: &mut PageChanges,
    ) {
        let mut sums = Vec::new();
        let mut oldest = LAST_INDEX;
        if retention.has_coarse_rows {
            oldest = retention.first_coarse_step(newest);
            sums.extend(self.coarse.tail.rows());
            change(&mut sums);
        }
        let paging = coarse_paging(retention);
        self.coarse.expire(oldest, paging, changes);
        self.coarse.replace_tail(&sums, oldest, paging, changes);
    }
}
