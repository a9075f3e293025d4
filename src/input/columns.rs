//! The columns that a command asks for, and where a source keeps them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::rc::Rc;

use super::error::ReadError;
use super::row::{CellType, Column, Row, Schema};
use super::template::Template;
use crate::console::error::CliError;
use crate::error::quoted;

/// The wanted columns: those that a command's flags name.
#[derive(Default)]
pub(crate) struct Columns {
    pub(super) names: Vec<String>,
    pub(super) number: Option<Column>,
    pub(super) time: Option<Column>,
    /// The template of a time that is in several columns. `time` is then the first of them.
    time_template: Option<Template>,
    /// Whether the other columns are output or stored too, so that their text must be readable.
    pub(super) keeps_others: bool,
    /// Those with a `default:` filter, which a JSON or W3C file may lack altogether.
    pub(super) with_default: Vec<Column>,
    /// The names that stay among a row's other columns, such as those that `--where` alone wants.
    pub(super) shared: Vec<usize>,
}

impl Columns {
    /// Asks for a column whose values are kept as typed.
    pub(crate) fn text(&mut self, name: &str) -> Column {
        self.names.push(name.to_owned());
        Column(self.names.len() - 1)
    }

    /// Asks for a column that also stays among the row's other columns.
    pub(crate) fn shared_text(&mut self, name: &str) -> Column {
        self.shared.push(self.names.len());
        self.text(name)
    }

    /// Asks for the column that gives each record its number.
    pub(crate) fn number(&mut self, name: &str) {
        self.number = Some(self.text(name));
    }

    /// Asks for the column that gives each record its time, or for a template such as `{Date} {Time}`.
    pub(crate) fn time(&mut self, name: &str) -> Column {
        let first = Column(self.names.len());
        let template = self.template("--time-column", name).ok();
        self.time_template = template.filter(|_| self.names.len() > first.0);
        if self.time_template.is_none() {
            self.text(name);
        }
        self.time = Some(first);
        first
    }

    /// Asks for the columns in the template that `flag` was given.
    pub(crate) fn template(&mut self, flag: &str, text: &str) -> Result<Template, CliError> {
        let template = Template::parse(flag, text, &mut self.names)?;
        self.with_default.extend(template.columns_with_default());
        Ok(template)
    }

    /// Asks for one column, with or without filters. Braces are part of the name.
    pub(crate) fn field(&mut self, flag: &str, text: &str) -> Result<Template, CliError> {
        let template = Template::parse_field(flag, text, &mut self.names)?;
        self.with_default.extend(template.columns_with_default());
        Ok(template)
    }

    /// Asks for a column such as `request|path`, or a template such as `{site}:{id}`.
    pub(crate) fn field_or_template(
        &mut self,
        flag: &str,
        text: &str,
    ) -> Result<Template, CliError> {
        if text.contains('{') {
            self.template(flag, text)
        } else {
            self.field(flag, text)
        }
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
    pub(super) fn nothing_logged(&self, row: &Row) -> Option<&str> {
        let column = self.number?;
        let is_dash = row.schema.null == Schema::LOG_NULL && row.cell(column).is_none();
        is_dash.then(|| self.name(column))
    }

    /// Whether the column holds the number or the time.
    pub(super) fn is_parsed(&self, column: Column) -> bool {
        [self.number, self.time].contains(&Some(column))
    }

    /// Returns the index of each wanted column in `names`, which must hold it once.
    pub(super) fn locate(&self, names: &[String]) -> Result<Vec<Option<usize>>, ReadError> {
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
        self.names.iter().map(locate).collect()
    }

    pub(super) fn schema(
        &self,
        names: Vec<String>,
        wanted: Vec<Option<usize>>,
        null: &'static str,
    ) -> Schema {
        Schema {
            names,
            derived: Vec::new(),
            shared: self.shared.clone(),
            wanted,
            null,
        }
    }

    /// Returns the schema of a table with this header.
    pub(super) fn table_schema(&self, mut names: Vec<String>) -> Result<Rc<Schema>, ReadError> {
        let wanted = self.locate(&names)?;
        // Repeated names are numbered, so that no value is lost when a row becomes a JSON object.
        let mut taken = HashSet::new();
        for (name, number) in names.iter_mut().zip(1..) {
            while !taken.insert(name.clone()) {
                *name = format!("{name} {number}");
            }
        }
        Ok(Rc::new(self.schema(names, wanted, "")))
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
