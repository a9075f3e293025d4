//! `--where`: which rows a command uses.

use wildmatch::WildMatch;

use super::columns::Columns;
use super::row::Row;
use super::template::{Template, outside_braces};
use crate::console::error::CliError;
use crate::error::quoted;

enum Test {
    Equals(String),
    Matches(WildMatch),
}

pub(super) struct Condition {
    subject: Template,
    test: Test,
    negated: bool,
}

impl Condition {
    /// Parses each `--where`, and asks for its columns. Those stay among a row's other columns.
    pub(super) fn parse_all(
        texts: &[String],
        columns: &mut Columns,
    ) -> Result<Vec<Self>, CliError> {
        let claimed = columns.names.len();
        let conditions = texts
            .iter()
            .map(|text| Self::parse(text, columns))
            .collect();
        columns.shared.extend(claimed..columns.names.len());
        conditions
    }

    pub(super) fn parse(text: &str, columns: &mut Columns) -> Result<Self, CliError> {
        let unreadable = || {
            CliError::Flags(format!(
                "--where {} is not COLUMN=VALUE, COLUMN!=VALUE, COLUMN~GLOB or COLUMN!~GLOB",
                quoted(text)
            ))
        };
        let mut marks = outside_braces(text).into_iter();
        let (at, mark) = marks
            .find(|(_, mark)| "=~".contains(*mark))
            .ok_or_else(unreadable)?;
        let left = &text[..at];
        let value = &text[at + 1..];
        let subject = left.strip_suffix('!').unwrap_or(left);
        // `status>=400`, `status==200` and `status = 200` are another tool's syntax, and would match nothing.
        if subject.is_empty()
            || subject.ends_with(['<', '>', ' '])
            || mark == '=' && value.starts_with(['=', ' '])
        {
            return Err(unreadable());
        }
        Ok(Self {
            subject: columns.field_or_template("--where", subject)?,
            test: match mark {
                '=' => Test::Equals(value.to_owned()),
                _ => Test::Matches(WildMatch::new(value)),
            },
            negated: left.ends_with('!'),
        })
    }

    /// Says what the row has, for a condition that it fails.
    pub(super) fn describe(&self, row: &Row) -> String {
        let value = self.subject.optional(row).ok().flatten();
        format!(
            "{} is {}",
            self.subject.spelling(),
            quoted(value.as_deref().unwrap_or_default())
        )
    }

    /// No value is the empty text. It also equals the format's own spelling of none, such as `-`.
    pub(super) fn holds(&self, row: &Row) -> Result<bool, String> {
        let passes = match (&self.test, self.subject.optional(row)?) {
            (Test::Equals(wanted), Some(value)) => *wanted == value,
            (Test::Equals(wanted), None) => wanted.is_empty() || wanted == row.schema.null,
            (Test::Matches(glob), value) => glob.matches(value.as_deref().unwrap_or_default()),
        };
        Ok(passes != self.negated)
    }
}
