//! Counting and reporting the rows that a command does not use.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::progress::Progress;
use crate::console::print;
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

pub(crate) struct SkippedRows {
    progress: Progress,
    malformed: AtomicU64,
    in_other_tables: AtomicU64,
    filtered: AtomicU64,
    reports: AtomicU64,
    partial_reports: AtomicU64,
    /// How many rows had no value, by column.
    empty: Mutex<BTreeMap<String, u64>>,
    /// How many rows gave some events but not all: by the count that got none, and the empty column.
    partial: Mutex<Vec<(String, String, u64)>>,
}

impl SkippedRows {
    pub(super) fn new(progress: Progress) -> Self {
        Self {
            progress,
            malformed: AtomicU64::new(0),
            in_other_tables: AtomicU64::new(0),
            filtered: AtomicU64::new(0),
            partial: Mutex::default(),
            partial_reports: AtomicU64::new(0),
            reports: AtomicU64::new(0),
            empty: Mutex::default(),
        }
    }

    pub(super) fn count_empty(&self, column: String) {
        *lock(&self.empty).entry(column).or_default() += 1;
    }

    pub(crate) fn count_partial(&self, count: &str, column: &str) {
        let mut partial = lock(&self.partial);
        match partial
            .iter_mut()
            .find(|known| known.0 == count && known.1 == column)
        {
            Some((_, _, rows)) => *rows += 1,
            None => partial.push((count.to_owned(), column.to_owned(), 1)),
        }
    }

    pub(super) fn count_filtered(&self) {
        self.filtered.fetch_add(1, Relaxed);
    }

    pub(super) fn filtered_rows(&self) -> u64 {
        self.filtered.load(Relaxed)
    }

    pub(super) fn count_malformed(&self) {
        self.malformed.fetch_add(1, Relaxed);
    }

    pub(super) fn count_other_table(&self, rows: u64) {
        self.in_other_tables.fetch_add(rows, Relaxed);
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
        streak
            .waiting
            .iter()
            .for_each(|message| self.report(message));
        if streak.rows > REPORTS_PER_STREAK {
            let more = print::counted(streak.rows - REPORTS_PER_STREAK, "more malformed row");
            self.report(&format!(
                "{more} with no usable one among them; the last is {}",
                streak.last_unreported
            ));
        }
    }

    pub(super) fn report(&self, message: &str) {
        let earlier = self.reports.fetch_add(1, Relaxed);
        if earlier < REPORTS_ON_A_SCREEN || self.progress.bar.is_hidden() {
            self.progress.remark(&format!("skipped {message}"));
        } else if earlier == REPORTS_ON_A_SCREEN {
            self.progress
                .remark("more rows are malformed; to see them, send stderr to a file");
        }
    }

    /// A wrong template can fail in every row while the others work, so only the first few are listed.
    pub(super) fn report_partial(&self, message: &str) {
        match self.partial_reports.fetch_add(1, Relaxed) {
            ..REPORTS_PER_STREAK => self.report(message),
            REPORTS_PER_STREAK => self.progress.remark(
                "more rows are malformed for one count alone; they are counted, and not listed",
            ),
            _ => {}
        }
    }

    pub(crate) fn empty_rows(&self) -> u64 {
        lock(&self.empty).values().sum()
    }

    /// The malformed rows, with those of other tables.
    pub(crate) fn unreadable_rows(&self) -> u64 {
        self.malformed.load(Relaxed) + self.in_other_tables.load(Relaxed)
    }

    /// How many rows of each kind were skipped, if any were.
    pub(crate) fn summary(&self) -> Option<String> {
        let describe = |(column, rows): (&String, &u64)| {
            format!(
                "{} with no {}",
                print::counted(*rows, "row"),
                quoted(column)
            )
        };
        let mut parts: Vec<String> = lock(&self.empty).iter().map(describe).collect();
        if let rows @ 1.. = self.filtered_rows() {
            parts.push(format!(
                "{} that failed --where",
                print::counted(rows, "row")
            ));
        }
        if let rows @ 1.. = self.malformed.load(Relaxed) {
            parts.push(print::counted(rows, "malformed row"));
        }
        if let rows @ 1.. = self.in_other_tables.load(Relaxed) {
            parts.push(format!("{} of another table", print::counted(rows, "row")));
        }
        (!parts.is_empty()).then(|| format!("skipped {}", parts.join(" and ")))
    }

    pub(super) fn partial_summary(&self) -> Vec<String> {
        let describe = |(count, column, rows): &(String, String, u64)| {
            let rows = print::counted(*rows, "row");
            format!(
                "skipped {rows} with no {} for {count} alone",
                quoted(column)
            )
        };
        lock(&self.partial).iter().map(describe).collect()
    }
}
