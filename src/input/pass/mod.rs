//! One pass over a command's input, in which each row is either used or skipped.

mod progress;
mod skipped;
mod sources;

use std::borrow::Cow;
use std::sync::Mutex;

use progress::Progress;
use skipped::{SkippedRows, Streak};
pub(crate) use sources::{FileArgs, SourceArgs};

use super::spool::Spooled;
use super::{Column, Condition, Entry, Input, Place, Record, Row, Template, Unfilled};
use crate::console::error::CliError;
use crate::console::print;
use crate::error::quoted;
use crate::support::sync::lock;

/// Why a command does not use a row.
pub(crate) enum Skip {
    /// The row has no value in this column, like a heartbeat in a stream of events. That is no fault.
    Empty(String),
    Malformed(String),
    /// The command cannot go on.
    Failed(CliError),
}

impl From<String> for Skip {
    fn from(problem: String) -> Self {
        Self::Malformed(problem)
    }
}

impl From<crate::Error> for Skip {
    fn from(error: crate::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<CliError> for Skip {
    fn from(error: CliError) -> Self {
        Self::Failed(error)
    }
}

/// The events that a command makes of each row.
pub(crate) trait EventReader {
    /// Gives `take` each of the row's events.
    fn read(
        &self,
        pass: &InputPass,
        place: Place,
        record: Record,
        take: impl FnMut(Spooled) -> Result<(), Skip>,
    ) -> Result<(), Skip>;
}

pub(crate) fn weight(score: f64) -> Result<f64, Skip> {
    if score < 0.0 {
        return Err(format!("the score is {score:?}; it must not be negative").into());
    }
    Ok(score)
}

pub(crate) struct InputPass {
    pub input: Input,
    pub progress: Progress,
    pub skipped: SkippedRows,
    conditions: Vec<Condition>,
    strict: bool,
    /// Whether a row that lacks a required value is malformed, and not merely counted.
    rejects_empty: bool,
    /// Whether an input with no rows is in order. One whose rows are all unusable never is.
    pub allows_no_rows: bool,
    /// Whether a source that ends within a row fails the run.
    pub refuses_cut_input: bool,
    /// The latest row that ended its source with no line end.
    unterminated: Mutex<Option<Place>>,
}

impl InputPass {
    pub(crate) fn new(mut input: Input, strict: bool) -> Result<Self, CliError> {
        let conditions = input.conditions()?;
        input.check()?;
        let progress = Progress::new(&input);
        Ok(Self {
            input,
            skipped: SkippedRows::new(progress.clone()),
            progress,
            conditions,
            strict,
            rejects_empty: false,
            allows_no_rows: false,
            refuses_cut_input: false,
            unterminated: Mutex::default(),
        })
    }

    /// Offers each record to `take`, and gives the number that it used, which is not 0
    /// unless `allows_no_rows`.
    pub(crate) fn run(
        &self,
        mut take: impl FnMut(Place, Record) -> Result<(), Skip>,
    ) -> Result<u64, CliError> {
        let is_live_pipe = self.input.live && self.input.size().is_none();
        let (mut used, mut streak) = (0, Streak::default());
        let mut first_filtered = None;
        let result = self.input.read(&self.progress.bar, |entry| {
            let (place, outcome) = match entry {
                Entry::MissingColumn(problem) if self.strict => {
                    return Err(CliError::Usage(problem));
                }
                Entry::Note(note) | Entry::MissingColumn(note) => {
                    self.progress.remark(&format!("note: {note}"));
                    return Ok(());
                }
                Entry::CutShort(place) if self.refuses_cut_input => {
                    return Err(self.cut_short(place, "the input ends within this row"));
                }
                Entry::CutShort(_) => return Ok(()),
                Entry::NoLineEnd(place) => {
                    *lock(&self.unterminated) = Some(place);
                    return Ok(());
                }
                Entry::OtherTable { rows } => {
                    self.skipped.count_other_table(rows);
                    return Ok(());
                }
                Entry::Malformed(place, problem) => (place, Err(Skip::Malformed(problem))),
                Entry::Record(place, record) => match self.failed_condition(&record.row) {
                    Ok(None) => match take(place, record) {
                        Err(Skip::Malformed(problem))
                            if self.refuses_cut_input && self.lacks_line_end(place) =>
                        {
                            let sign = format!("{problem}, and the row has no line end");
                            return Err(self.cut_short(place, &sign));
                        }
                        outcome => (place, outcome),
                    },
                    Ok(Some(condition)) => {
                        first_filtered.get_or_insert_with(|| {
                            format!(
                                "; in {}, {}",
                                self.input.describe(place),
                                condition.describe(&record.row)
                            )
                        });
                        self.skipped.count_filtered();
                        self.skipped.end_streak(&mut streak);
                        return Ok(());
                    }
                    Err(problem) => (place, Err(Skip::Malformed(problem))),
                },
            };
            match outcome {
                Ok(()) => {
                    used += 1;
                    self.skipped.end_streak(&mut streak);
                }
                Err(Skip::Empty(column)) => self.skipped.count_empty(column),
                Err(Skip::Malformed(problem)) => {
                    // Until a row is usable the reports wait, since the whole input may be of the
                    // wrong kind. A live pipe may never end, so its first report does not.
                    let waits = used == 0 && (streak.rows > 0 || !is_live_pipe);
                    self.skipped.extend_streak(
                        &mut streak,
                        self.malformed_message(place, &problem)?,
                        waits,
                    );
                }
                Err(Skip::Failed(error)) => return Err(error),
            }
            Ok(())
        });
        let unusable = self.skipped.empty_rows() + self.skipped.unreadable_rows();
        if used > 0 || result.is_err() || (self.allows_no_rows && unusable == 0) {
            self.skipped.end_streak(&mut streak);
            return result.map(|()| used);
        }
        let cause = self
            .skipped
            .summary()
            .unwrap_or_else(|| "the input has no rows".to_owned());
        let example = streak.first.map(|first| format!("; the first is {first}"));
        Err(CliError::Usage(format!(
            "no usable row: {cause}{}",
            example.or(first_filtered).unwrap_or_default()
        )))
    }

    /// Whether the row that is being taken is the last of its source, and has no line end.
    pub(crate) fn lacks_line_end(&self, place: Place) -> bool {
        *lock(&self.unterminated) == Some(place)
    }

    fn cut_short(&self, place: Place, sign: &str) -> CliError {
        CliError::Usage(format!(
            "{}: {sign}, so it seems to be cut short; nothing was changed. Get the whole file, or \
             mend that row",
            self.input.describe(place)
        ))
    }

    fn failed_condition(&self, row: &Row) -> Result<Option<&Condition>, String> {
        for condition in &self.conditions {
            if !condition.holds(row)? {
                return Ok(Some(condition));
            }
        }
        Ok(None)
    }

    /// How many rows `--where` has left out, if it was given.
    pub(crate) fn filtered_rows(&self) -> Option<u64> {
        (!self.conditions.is_empty()).then(|| self.skipped.filtered_rows())
    }

    /// A column's value. A row that has none is skipped, and counted as empty.
    pub(crate) fn required<'a>(&self, row: &'a Row, column: Column) -> Result<&'a str, Skip> {
        let missing = || self.skip_for(Unfilled::Missing(self.input.columns.name(column)));
        row.text(column)?.ok_or_else(missing)
    }

    /// As [`required`](Self::required), for a template.
    pub(crate) fn filled<'a>(
        &self,
        template: &'a Template,
        row: &'a Row,
    ) -> Result<Cow<'a, str>, Skip> {
        template.fill(row).map_err(|cause| self.skip_for(cause))
    }

    pub(crate) fn skip_for(&self, cause: Unfilled) -> Skip {
        match cause {
            Unfilled::Missing(name) if self.rejects_empty => {
                format!("it has no value for {}", quoted(name)).into()
            }
            Unfilled::Missing(name) => Skip::Empty(name.to_owned()),
            Unfilled::Malformed(problem) => Skip::Malformed(problem),
        }
    }

    /// Reports a malformed row, which fails a strict run.
    pub(crate) fn reject(&self, place: Place, problem: &str) -> Result<(), CliError> {
        self.skipped
            .report(&self.malformed_message(place, problem)?);
        Ok(())
    }

    /// As [`reject`](Self::reject), for a row that is used in part.
    pub(crate) fn reject_part(&self, place: Place, problem: &str) -> Result<(), CliError> {
        self.skipped
            .report_partial(&self.malformed_message(place, problem)?);
        Ok(())
    }

    /// Counts a malformed row and words its report, or fails a strict run with those words.
    fn malformed_message(&self, place: Place, problem: &str) -> Result<String, CliError> {
        let message = format!("{}: {problem}", self.input.describe(place));
        if self.strict {
            return Err(CliError::Usage(message));
        }
        self.skipped.count_malformed();
        Ok(message)
    }

    /// Clears the bar and says how many rows were skipped.
    pub(crate) fn finish(&self) {
        self.progress.bar.finish_and_clear();
        if let Some(skipped) = self.skipped.summary() {
            print::remark(&skipped);
        }
        self.skipped
            .partial_summary()
            .iter()
            .for_each(|line| print::remark(line));
    }
}
