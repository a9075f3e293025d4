//! The columns that a command asks for, and where a source keeps them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::rc::Rc;

use super::Record;
use super::error::ReadError;
use super::row::{CellType, Row};
use super::template::Template;
use crate::error::quoted;

/// An index into [`Columns`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Column(pub(super) usize);

/// The wanted columns: those that a command's flags name.
#[derive(Default)]
pub(crate) struct Columns {
    pub(super) names: Vec<String>,
    pub(super) number: Option<Column>,
    pub(super) time: Option<Column>,
    /// What makes the time of several columns, of which `time` is then the first.
    time_template: Option<Template>,
    pub(super) keeps_others: bool,
    /// Those with a `default:` filter, which a JSON or W3C file may lack altogether.
    pub(super) with_default: Vec<Column>,
    /// How many of the last names are wanted by `--where` alone.
    pub(super) only_tested: usize,
}

impl Columns {
    /// Asks for a column whose values are kept as typed.
    pub(crate) fn text(&mut self, name: &str) -> Column {
        self.names.push(name.to_owned());
        Column(self.names.len() - 1)
    }

    /// Asks for the column that gives each record its number.
    pub(crate) fn number(&mut self, name: &str) {
        self.number = Some(self.text(name));
    }

    /// Asks for the column that gives each record its time, or for a template such as `{Date} {Time}`.
    pub(crate) fn time(&mut self, name: &str) -> Column {
        let first = Column(self.names.len());
        self.time_template = Template::parse("--time-column", name, self)
            .ok()
            .filter(|_| self.names.len() > first.0);
        if self.time_template.is_none() {
            self.text(name);
        }
        self.time = Some(first);
        first
    }

    /// The text of a row's time, unless it is missing, null or empty.
    pub(super) fn time_cell<'a>(&'a self, row: &'a Row) -> Option<(Cow<'a, str>, CellType)> {
        match &self.time_template {
            Some(template) => Some((template.fill(row).ok()?, CellType::Text)),
            None => row
                .cell(self.time?)
                .map(|(text, cell_type)| (text.into(), cell_type)),
        }
    }

    /// The time's column or template, as it was typed.
    pub(super) fn time_name(&self) -> &str {
        let column = self.time.map_or("", |column| self.name(column));
        self.time_template
            .as_ref()
            .map_or(column, Template::spelling)
    }

    /// Says that the other columns are output or stored too, so that their text must be readable.
    pub(super) fn keep_others(&mut self) {
        self.keeps_others = true;
    }

    pub(crate) fn name(&self, column: Column) -> &str {
        &self.names[column.0]
    }

    /// The name of the column that gives each record its number, or nothing.
    pub(crate) fn number_name(&self) -> &str {
        self.number.map_or("", |column| self.name(column))
    }

    pub(crate) fn has_time(&self) -> bool {
        self.time.is_some()
    }

    pub(super) fn without_default(&self) -> impl Iterator<Item = Column> {
        let all = (0..self.names.len()).map(Column);
        all.filter(|column| !self.with_default.contains(column))
    }

    /// The number column's name, if a server's log has `-` there. That is an ordinary row,
    /// such as an answer with no body, and not a fault.
    pub(super) fn nothing_logged(&self, record: &Record) -> Option<&str> {
        let column = self
            .number
            .filter(|_| record.row.schema.null == Schema::LOG_NULL)?;
        record.row.cell(column).is_none().then(|| self.name(column))
    }
}

/// The names of a row's cells, and which cell holds each wanted column.
#[derive(Debug)]
pub(super) struct Schema {
    pub names: Vec<String>,
    /// The names of further cells that are made from the others, such as nested values. They are never output.
    pub derived: Vec<String>,
    /// The index of the cell for each of the [`Columns`], if the row has it.
    pub wanted: Vec<Option<usize>>,
    /// How many of `wanted` are not among the row's other columns.
    pub claimed: usize,
    /// How the format spells that there is no value.
    pub null: &'static str,
}

impl Schema {
    pub(super) const LOG_NULL: &str = "-";

    pub(super) fn new(
        names: Vec<String>,
        wanted: Vec<Option<usize>>,
        columns: &Columns,
        null: &'static str,
    ) -> Self {
        let claimed = wanted.len() - columns.only_tested;
        Self {
            names,
            derived: Vec::new(),
            wanted,
            claimed,
            null,
        }
    }

    /// Where each wanted column is among `names`, which must hold it once.
    pub(super) fn locate(
        names: &[String],
        columns: &Columns,
    ) -> Result<Vec<Option<usize>>, ReadError> {
        let locate = |wanted: &String| match find_name(wanted, names)[..] {
            [index] => Ok(Some(index)),
            [] => Err(ReadError::UnknownColumn(wanted.clone(), names.to_vec())),
            [first, second, ..] => Err(ReadError::Unreadable(format!(
                "columns {} and {} are both called {}; rename one",
                first + 1,
                second + 1,
                quoted(wanted)
            ))),
        };
        columns.names.iter().map(locate).collect()
    }

    /// The schema of a table.
    pub(super) fn from_header(
        mut names: Vec<String>,
        columns: &Columns,
    ) -> Result<Rc<Self>, ReadError> {
        let wanted = Self::locate(&names, columns)?;
        // Repeated names are numbered, so that no value is lost when a row becomes a JSON object.
        let mut taken = HashSet::new();
        for (name, number) in names.iter_mut().zip(1..) {
            while !taken.insert(name.clone()) {
                *name = format!("{name} {number}");
            }
        }
        Ok(Rc::new(Self::new(names, wanted, columns, "")))
    }
}

/// The indexes of the names that fit `wanted` best: exactly, in another case, or spaced otherwise.
pub(super) fn find_name(wanted: &str, names: &[String]) -> Vec<usize> {
    const SPACING: fn(char) -> bool = |c| c.is_whitespace() || c == '_' || c == '-';
    let normalizers: [fn(&str) -> String; 3] = [
        str::to_owned,
        |name| name.trim().to_lowercase(),
        |name| name.to_lowercase().replace(SPACING, ""),
    ];
    for normalize in normalizers {
        let wanted = normalize(wanted);
        let fits = |index: &usize| !wanted.is_empty() && normalize(&names[*index]) == wanted;
        let indexes: Vec<usize> = (0..names.len()).filter(fits).collect();
        if !indexes.is_empty() {
            return indexes;
        }
    }
    Vec::new()
}
