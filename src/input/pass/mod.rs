//! One pass over a command's input, in which each row is either used or skipped.

mod progress;
mod skipped;
mod sources;

use std::borrow::Cow;
use std::sync::Mutex;

use progress::InputProgress;
use skipped::{SkippedRows, Streak};
pub(crate) use sources::{FileArgs, SourceArgs};

use super::condition::Condition;
use super::records::{Finding, Record};
use super::row::{Column, Row};
use super::source::{Input, Location};
use super::spool::{Spool, Spooled};
use super::template::{Template, Unfilled};
use crate::console::error::CliError;
use crate::error::quoted;
use crate::support::sync::lock;

const EVENTS_PER_TICK: u64 = 1_024;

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
    /// Calls `take` with each of the row's events.
    fn read(
        &self,
        pass: &InputPass,
        location: Location,
        record: Record,
        take: impl FnMut(Spooled) -> Result<(), Skip>,
    ) -> Result<(), Skip>;
}

/// Checks a score that a row is drawn by.
pub(crate) fn weight(score: f64) -> Result<f64, Skip> {
    if score < 0.0 {
        return Err(format!("the score is {score:?}; it must not be negative").into());
    }
    Ok(score)
}

pub(crate) struct InputPass {
    pub input: Input,
    pub progress: InputProgress,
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
    unterminated: Mutex<Option<Location>>,
}

/// How far [`InputPass::run`] has come.
#[derive(Default)]
struct PassState {
    is_live_pipe: bool,
    used: u64,
    streak: Streak,
    /// Describes the first row that failed `--where`, in case none passes.
    first_filtered: Option<String>,
}

impl InputPass {
    fn new(mut input: Input, strict: bool) -> Result<Self, CliError> {
        let conditions = Condition::parse_all(&input.options.conditions, &mut input.columns)?;
        input.check()?;
        let progress = InputProgress::new(&input);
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

    /// Offers each record to `take`, and returns the number that it used, which is not 0
    /// unless `allows_no_rows`.
    pub(crate) fn run(
        &self,
        mut take: impl FnMut(Location, Record) -> Result<(), Skip>,
    ) -> Result<u64, CliError> {
        let mut state = PassState {
            is_live_pipe: self.input.live && self.input.size().is_none(),
            ..PassState::default()
        };
        let result = self.input.read(&self.progress.bar, |finding| {
            self.visit(finding, &mut state, &mut take)
        });
        let unusable = self.skipped.empty_rows() + self.skipped.unreadable_rows();
        if state.used > 0 || result.is_err() || (self.allows_no_rows && unusable == 0) {
            self.skipped.end_streak(&mut state.streak);
            return result.map(|()| state.used);
        }
        let cause = self.skipped.summary();
        let cause = cause.as_deref().unwrap_or("the input has no rows");
        let example = state
            .streak
            .first
            .map(|first| format!("; the first is {first}"));
        let example = example.or(state.first_filtered).unwrap_or_default();
        Err(CliError::Usage(format!("no usable row: {cause}{example}")))
    }

    fn visit(
        &self,
        finding: Finding,
        state: &mut PassState,
        take: impl FnOnce(Location, Record) -> Result<(), Skip>,
    ) -> Result<(), CliError> {
        match finding {
            Finding::Record(location, record) => self.offer(location, record, state, take)?,
            Finding::Malformed(location, problem) => {
                self.skip_malformed(location, &problem, state)?
            }
            Finding::MissingColumn(problem) if self.strict => return Err(CliError::Usage(problem)),
            Finding::Note(note) | Finding::MissingColumn(note) => {
                self.progress.remark(&format!("note: {note}"));
            }
            Finding::CutShort(location) if self.refuses_cut_input => {
                return Err(self.cut_short(location, "the input ends within this row"));
            }
            Finding::CutShort(_) => {}
            Finding::NoLineEnd(location) => *lock(&self.unterminated) = Some(location),
            Finding::OtherTable { rows } => self.skipped.counts().in_other_tables += rows,
        }
        Ok(())
    }

    /// Calls `take` with a record that passes `--where`, and accounts for the outcome.
    fn offer(
        &self,
        location: Location,
        record: Record,
        state: &mut PassState,
        take: impl FnOnce(Location, Record) -> Result<(), Skip>,
    ) -> Result<(), CliError> {
        for condition in &self.conditions {
            match condition.holds(&record.row) {
                Ok(true) => {}
                Ok(false) => {
                    state.first_filtered.get_or_insert_with(|| {
                        let found = condition.describe(&record.row);
                        format!("; in {}, {found}", self.input.describe(location))
                    });
                    self.skipped.counts().filtered += 1;
                    self.skipped.end_streak(&mut state.streak);
                    return Ok(());
                }
                Err(problem) => return self.skip_malformed(location, &problem, state),
            }
        }
        match take(location, record) {
            Ok(()) => {
                state.used += 1;
                self.skipped.end_streak(&mut state.streak);
            }
            Err(Skip::Empty(column)) => {
                *self.skipped.counts().empty.entry(column).or_default() += 1
            }
            Err(Skip::Malformed(problem))
                if self.refuses_cut_input && self.lacks_line_end(location) =>
            {
                let sign = format!("{problem}, and the row has no line end");
                return Err(self.cut_short(location, &sign));
            }
            Err(Skip::Malformed(problem)) => self.skip_malformed(location, &problem, state)?,
            Err(Skip::Failed(error)) => return Err(error),
        }
        Ok(())
    }

    fn skip_malformed(
        &self,
        location: Location,
        problem: &str,
        state: &mut PassState,
    ) -> Result<(), CliError> {
        // Until a row is usable the reports wait, since the whole input may be of the wrong kind.
        // A live pipe may never end, so its first report does not.
        let waits = state.used == 0 && (state.streak.rows > 0 || !state.is_live_pipe);
        let message = self.malformed_message(location, problem)?;
        self.skipped
            .extend_streak(&mut state.streak, message, waits);
        Ok(())
    }

    /// Replays the events that a run has spooled, and shows the progress.
    pub(crate) fn replay(
        &self,
        spool: Spool,
        mut visit: impl FnMut(Spooled) -> Result<(), CliError>,
    ) -> Result<(), CliError> {
        self.progress.count_events(spool.events);
        let mut replayed = 0_u64;
        spool.replay(|event| {
            replayed += 1;
            if replayed.is_multiple_of(EVENTS_PER_TICK) {
                self.progress.bar.set_position(replayed);
            }
            visit(event)
        })
    }

    /// Whether the row that is being taken is the last of its source, and has no line end.
    pub(crate) fn lacks_line_end(&self, location: Location) -> bool {
        *lock(&self.unterminated) == Some(location)
    }

    fn cut_short(&self, location: Location, sign: &str) -> CliError {
        CliError::Usage(format!(
            "{}: {sign}, so it seems to be cut short; nothing was changed. Get the whole file, or \
             mend that row",
            self.input.describe(location)
        ))
    }

    /// How many rows `--where` has left out, if it was given.
    pub(crate) fn filtered_rows(&self) -> Option<u64> {
        (!self.conditions.is_empty()).then(|| self.skipped.counts().filtered)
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

    pub(super) fn skip_for(&self, cause: Unfilled) -> Skip {
        match cause {
            Unfilled::Missing(name) if self.rejects_empty => {
                format!("it has no value for {}", quoted(name)).into()
            }
            Unfilled::Missing(name) => Skip::Empty(name.to_owned()),
            Unfilled::Malformed(problem) => Skip::Malformed(problem),
        }
    }

    /// Reports a malformed row, which fails a strict run.
    pub(crate) fn reject(&self, location: Location, problem: &str) -> Result<(), CliError> {
        let message = self.malformed_message(location, problem)?;
        self.skipped.report(&message);
        Ok(())
    }

    /// As [`reject`](Self::reject), for a row that is used in part.
    pub(crate) fn reject_part(&self, location: Location, problem: &str) -> Result<(), CliError> {
        let message = self.malformed_message(location, problem)?;
        self.skipped.report_partial(&message);
        Ok(())
    }

    /// Counts a malformed row and words its report, or fails a strict run with those words.
    fn malformed_message(&self, location: Location, problem: &str) -> Result<String, CliError> {
        let message = format!("{}: {problem}", self.input.describe(location));
        if self.strict {
            return Err(CliError::Usage(message));
        }
        self.skipped.counts().malformed += 1;
        Ok(message)
    }

    /// Clears the bar and says how many rows were skipped.
    pub(crate) fn finish(&self) {
        self.progress.bar.finish_and_clear();
        self.skipped.print_summary();
    }
}
