//! What a command counts: the flags that say so, and the observations that they make of a row.

use std::borrow::Cow;
use std::cell::Cell;

use super::pass::{EventReader, InputPass, Skip};
use super::spool::Spooled;
use super::template::{Template, Unfilled, outside_braces};
use super::{Columns, Location, Record, Row};
use crate::console::error::CliError;
use crate::error::quoted;
use crate::limits::{check_bin, check_name, check_repeats};

const MOST_COUNTS: usize = 100;

#[derive(clap::Args)]
pub(crate) struct CountArgs {
    /// Count BIN in the distribution NAME for each row; repeatable. Both are templates, as in
    /// 'page:{request|path}={referrer|host|default:direct}'. The filters after | are lower, trim,
    /// nfc, host, path and default:TEXT
    #[arg(long = "count", value_name = "NAME=BIN", allow_hyphen_values = true)]
    counts: Vec<String>,
    /// The distribution. Each {column} in it is filled from the row, as in 'link:{g}:country'
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    distribution: Option<String>,
    /// The column that holds what was observed
    #[arg(long, value_name = "COLUMN")]
    bin_column: Option<String>,
    /// The column that holds how much to add [default: 1]
    #[arg(long, value_name = "COLUMN")]
    by_column: Option<String>,
    /// The column that holds who did it, for a distribution whose policy has `once_per`
    #[arg(long, value_name = "COLUMN")]
    actor_column: Option<String>,
}

impl CountArgs {
    /// Reads the templates, and adds what they need to `columns`. `defaults` are the name and the
    /// bin to use if the flags give none; without them that is an error.
    pub(crate) fn resolve(
        &self,
        columns: &mut Columns,
        defaults: Option<(&str, &str)>,
    ) -> Result<CountPlan, CliError> {
        check_repeats("--count", self.counts.len(), MOST_COUNTS)?;
        let mut counts = Vec::new();
        if self.counts.is_empty() || self.distribution.is_some() || self.bin_column.is_some() {
            let missing = || {
                let problem = "give --count NAME=BIN, or both --distribution and --bin-column";
                CliError::Flags(problem.to_owned())
            };
            let bin = match &self.bin_column {
                Some(column) => columns.field("--bin-column", column)?,
                None => columns.template("--bin-column", defaults.ok_or_else(missing)?.1)?,
            };
            let default_name = defaults.map(|(name, _)| name);
            let name = self
                .distribution
                .as_deref()
                .or(default_name)
                .ok_or_else(missing)?;
            counts.push(Count::new("--distribution", name, bin, columns)?);
        }
        for text in &self.counts {
            let equals = outside_braces(text)
                .into_iter()
                .rfind(|(_, mark)| *mark == '=');
            let sides = equals.map(|(at, _)| (&text[..at], &text[at + 1..]));
            let Some((name, bin)) = sides.filter(|(name, bin)| !name.is_empty() && !bin.is_empty())
            else {
                return Err(CliError::Flags(format!(
                    "--count {} is not NAME=BIN, such as 'pages={{request|path}}'",
                    quoted(text)
                )));
            };
            let bin = columns.template("--count", bin)?;
            counts.push(Count::new("--count", name, bin, columns)?);
        }
        if let Some(name) = &self.by_column {
            columns.number(name);
        }
        let actor = match &self.actor_column {
            Some(text) => Some(columns.field_or_template("--actor-column", text)?),
            None => None,
        };
        Ok(CountPlan {
            actor,
            counts,
            is_first_row: Cell::new(true),
        })
    }
}

/// One event of a row. Its texts are within the server's limits; its numbers are unchecked.
#[derive(Clone, Copy)]
pub(crate) struct Observation<'a> {
    pub location: Location,
    pub distribution: &'a str,
    pub bin: &'a str,
    pub actor: Option<&'a str>,
    pub by: Option<f64>,
    pub at: Option<f64>,
}

struct Count {
    /// The name as it was typed.
    label: String,
    name: Template,
    bin: Template,
}

impl Count {
    fn new(
        flag: &str,
        label: &str,
        bin: Template,
        columns: &mut Columns,
    ) -> Result<Self, CliError> {
        let name = columns.template(flag, label)?;
        check_name(flag, &name.shortest())?;
        check_bin(&bin.shortest())?;
        let label = label.to_owned();
        Ok(Self { label, name, bin })
    }

    fn fill<'a>(&'a self, row: &'a Row) -> Result<(Cow<'a, str>, Cow<'a, str>), Unfilled<'a>> {
        let bin = self.bin.fill(row)?;
        let name = self.name.fill(row)?;
        check_name("the distribution's name", &name)
            .and_then(|()| check_bin(&bin))
            .map_err(|error| Unfilled::Malformed(error.to_string()))?;
        Ok((name, bin))
    }
}

pub(crate) struct CountPlan {
    counts: Vec<Count>,
    actor: Option<Template>,
    is_first_row: Cell<bool>,
}

impl CountPlan {
    /// The names of the distributions, as they were typed.
    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        self.counts.iter().map(|count| count.label.as_str())
    }

    fn actor<'a>(&'a self, row: &'a Row) -> Result<Option<Cow<'a, str>>, Skip> {
        let Some(template) = &self.actor else {
            return Ok(None);
        };
        let actor = template.optional(row)?;
        if let Some(actor) = &actor {
            check_name("the actor", actor)?;
        }
        Ok(actor)
    }

    /// `--count countries=country` counts the word, which is seldom what was meant.
    fn note_forgotten_braces(&self, pass: &InputPass, row: &Row) {
        let fixed_bins = self.counts.iter().filter_map(|count| count.bin.fixed());
        for bin in fixed_bins.filter(|bin| row.has_key(bin)) {
            pass.progress.remark(&format!(
                "note: every row counts the word {}; for that column's values, write {{{bin}}}",
                quoted(bin)
            ));
        }
    }
}

impl EventReader for CountPlan {
    /// A row is skipped only if it has no observation for any count.
    fn read(
        &self,
        pass: &InputPass,
        location: Location,
        record: Record,
        mut take: impl FnMut(Spooled) -> Result<(), Skip>,
    ) -> Result<(), Skip> {
        let row = &record.row;
        if self.is_first_row.replace(false) {
            self.note_forgotten_braces(pass, row);
        }
        let mut unfilled = Vec::new();
        for count in &self.counts {
            match count.fill(row) {
                Ok((distribution, bin)) => {
                    if let Some(column) = pass.input.columns.nothing_logged(row) {
                        return Err(Skip::Empty(column.to_owned()));
                    }
                    let actor = self.actor(row)?;
                    take(Spooled::from(Observation {
                        location,
                        distribution: &distribution,
                        bin: &bin,
                        actor: actor.as_deref(),
                        by: record.number.clone()?,
                        at: record.time.clone()?,
                    }))?;
                }
                Err(cause) => unfilled.push((count, cause)),
            }
        }
        if unfilled.len() == self.counts.len() {
            let causes = unfilled.into_iter().map(|(_, cause)| cause);
            let worst = causes.min_by_key(|cause| matches!(cause, Unfilled::Missing(_)));
            return match worst {
                Some(cause) => Err(pass.skip_for(cause)),
                None => Ok(()),
            };
        }
        let mut reported = false;
        for (count, cause) in unfilled {
            match cause {
                Unfilled::Missing(column) => pass.skipped.count_partial(&count.label, column),
                Unfilled::Malformed(problem) if !std::mem::replace(&mut reported, true) => {
                    pass.reject_part(location, &format!("for {} alone, {problem}", count.label))?;
                }
                Unfilled::Malformed(_) => {}
            }
        }
        Ok(())
    }
}

impl<'a> From<Observation<'a>> for Spooled<'a> {
    fn from(event: Observation<'a>) -> Self {
        Self {
            location: event.location,
            at: event.at,
            by: event.by,
            texts: [
                event.distribution,
                event.bin,
                event.actor.unwrap_or_default(),
            ],
        }
    }
}

impl<'a> From<Spooled<'a>> for Observation<'a> {
    fn from(event: Spooled<'a>) -> Self {
        let [distribution, bin, actor] = event.texts;
        Self {
            location: event.location,
            distribution,
            bin,
            actor: Some(actor).filter(|actor| !actor.is_empty()),
            by: event.by,
            at: event.at,
        }
    }
}
