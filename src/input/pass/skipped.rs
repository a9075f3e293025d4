//! Counting and reporting the rows that a command does not use.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use super::progress::InputProgress;
use crate::console::print::{self, counted};
use crate::error::quoted;
use crate::support::sync::lock;

/// A terminal shows only the first few reports of malformed rows. A file or a pipe gets them all.
const REPORTS_ON_A_SCREEN: u64 = 20;
/// Many malformed rows in succession have one cause, which the first few show.
const REPORTS_PER_STREAK: u64 = 20;

/// The malformed rows since the last usable one.
#[derive(Default)]
pub(super) struct Streak {
    pub rows: u64,
    pub first: Option<String>,
    /// Reports that are held back until a row turns out to be usable.
    waiting: Vec<String>,
    last_unreported: String,
}

#[derive(Default)]
pub(super) struct SkipCounts {
    pub malformed: u64,
    pub in_other_tables: u64,
    pub filtered: u64,
    /// How many rows had no value, by column.
    pub empty: BTreeMap<String, u64>,
    partial: Vec<PartialRows>,
    reports: u64,
    partial_reports: u64,
}

/// The rows that gave some events, but none for one `--count`, since one column was empty.
struct PartialRows {
    count: String,
    column: String,
    rows: u64,
}

pub(crate) struct SkippedRows {
    progress: InputProgress,
    counts: Mutex<SkipCounts>,
}

impl SkippedRows {
    pub(super) fn new(progress: InputProgress) -> Self {
        Self {
            progress,
            counts: Mutex::default(),
        }
    }

    pub(super) fn counts(&self) -> MutexGuard<'_, SkipCounts> {
        lock(&self.counts)
    }

    pub(crate) fn count_partial(&self, count: &str, column: &str) {
        let partial = &mut self.counts().partial;
        let is_same = |known: &&mut PartialRows| known.count == count && known.column == column;
        match partial.iter_mut().find(is_same) {
            Some(known) => known.rows += 1,
            None => partial.push(PartialRows {
                count: count.to_owned(),
                column: column.to_owned(),
                rows: 1,
            }),
        }
    }

    pub(super) fn extend_streak(&self, streak: &mut Streak, message: String, waits: bool) {
        streak.rows += 1;
        streak.first.get_or_insert_with(|| message.clone());
        if streak.rows > REPORTS_PER_STREAK {
            streak.last_unreported = message;
        } else if waits {
            streak.waiting.push(message);
        } else {
            self.report(&message);
        }
    }

    pub(super) fn end_streak(&self, streak: &mut Streak) {
        if streak.rows == 0 {
            return;
        }
        let streak = std::mem::take(streak);
        for message in &streak.waiting {
            self.report(message);
        }
        if streak.rows > REPORTS_PER_STREAK {
            let more = counted(streak.rows - REPORTS_PER_STREAK, "more malformed row");
            self.report(&format!(
                "{more} with no usable one among them; the last is {}",
                streak.last_unreported
            ));
        }
    }

    pub(super) fn report(&self, message: &str) {
        let earlier = increment(&mut self.counts().reports);
        if earlier < REPORTS_ON_A_SCREEN || self.progress.bar.is_hidden() {
            self.progress.remark(&format!("skipped {message}"));
        } else if earlier == REPORTS_ON_A_SCREEN {
            self.progress
                .remark("more rows are malformed; to see them, send stderr to a file");
        }
    }

    /// A wrong template can fail in every row while the others work, so only the first few are listed.
    pub(super) fn report_partial(&self, message: &str) {
        let earlier = increment(&mut self.counts().partial_reports);
        match earlier {
            ..REPORTS_PER_STREAK => self.report(message),
            REPORTS_PER_STREAK => self.progress.remark(
                "more rows are malformed for one count alone; they are counted, and not listed",
            ),
            _ => {}
        }
    }

    pub(crate) fn empty_rows(&self) -> u64 {
        self.counts().empty.values().sum()
    }

    /// The malformed rows, with those of other tables.
    pub(crate) fn unreadable_rows(&self) -> u64 {
        let counts = self.counts();
        counts.malformed + counts.in_other_tables
    }

    /// How many rows of each kind were skipped, if any were.
    pub(crate) fn summary(&self) -> Option<String> {
        let counts = self.counts();
        let mut parts = Vec::new();
        for (column, rows) in &counts.empty {
            parts.push(format!(
                "{} with no {}",
                counted(*rows, "row"),
                quoted(column)
            ));
        }
        for (rows, noun, cause) in [
            (counts.filtered, "row", " that failed --where"),
            (counts.malformed, "malformed row", ""),
            (counts.in_other_tables, "row", " of another table"),
        ] {
            if rows > 0 {
                parts.push(counted(rows, noun) + cause);
            }
        }
        (!parts.is_empty()).then(|| format!("skipped {}", parts.join(" and ")))
    }

    pub(super) fn print_summary(&self) {
        if let Some(summary) = self.summary() {
            print::remark(&summary);
        }
        for PartialRows {
            count,
            column,
            rows,
        } in &self.counts().partial
        {
            let rows = counted(*rows, "row");
            let column = quoted(column);
            print::remark(&format!(
                "skipped {rows} with no {column} for {count} alone"
            ));
        }
    }
}

/// Adds one to a counter, and returns what it was.
fn increment(counter: &mut u64) -> u64 {
    std::mem::replace(counter, *counter + 1)
}
