//! The flags that say where a command gets its rows.

use std::path::{Path, PathBuf};

use super::InputPass;
use crate::console::error::CliError;
use crate::input::source::{Input, Source};
use crate::input::{Columns, ReadOptions, TimeOptions};

/// The input of a command that reads events. The command must have an argument `time_column`.
#[derive(clap::Args)]
pub(crate) struct FileArgs {
    /// CSV, TSV, JSON Lines, a JSON array or a web server's log, gzipped or not; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Fail at a malformed row, before anything is sent
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    options: ReadOptions,
    #[command(flatten)]
    times: TimeOptions,
}

impl FileArgs {
    /// `live` says whether the command acts on rows as they come.
    pub(crate) fn open(&self, columns: Columns, live: bool) -> Result<InputPass, CliError> {
        let input = Input {
            sources: self.files.iter().map(Source::from_path).collect(),
            columns,
            options: self.options.clone(),
            times: self.times.clone(),
            live,
        };
        InputPass::new(input, self.strict)
    }

    /// Opens another file, with the same flags for times and numbers. Its format is found afresh.
    pub(crate) fn open_beside(&self, path: &Path, columns: Columns) -> Result<InputPass, CliError> {
        let input = Input {
            sources: vec![Source::from_path(path)],
            columns,
            options: self.options.for_another_file(),
            times: self.times.clone(),
            live: false,
        };
        InputPass::new(input, self.strict)
    }
}

/// The input of `catalog load` and `sample`, which keep every column.
#[derive(clap::Args)]
pub(crate) struct SourceArgs {
    /// CSV, TSV, JSON Lines, a JSON array or a web server's log, gzipped or not; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "sqlite")]
    files: Vec<PathBuf>,
    /// Read this SQLite database instead of files. It is opened read-only
    #[arg(long, value_name = "DB", requires = "query", conflicts_with = "files")]
    sqlite: Option<PathBuf>,
    /// The SELECT that gives the rows
    #[arg(
        long,
        value_name = "SQL",
        requires = "sqlite",
        conflicts_with = "files"
    )]
    query: Option<String>,
    /// Fail at a malformed row, instead of skipping it
    #[arg(long)]
    strict: bool,
}

impl SourceArgs {
    pub(crate) fn open(
        &self,
        mut columns: Columns,
        options: &ReadOptions,
        times: &TimeOptions,
    ) -> Result<InputPass, CliError> {
        columns.keeps_others = true;
        let sources = match (self.sqlite.clone(), self.query.clone()) {
            (Some(database), Some(query)) => vec![Source::Sqlite { database, query }],
            _ => self.files.iter().map(Source::from_path).collect(),
        };
        let input = Input {
            sources,
            columns,
            options: options.clone(),
            times: times.clone(),
            live: false,
        };
        let mut pass = InputPass::new(input, self.strict)?;
        // A row with no id is an item that would be missing from the result, so `--strict` fails
        // it. `ingest` lets an event with no bin pass, since streams have those as heartbeats.
        pass.rejects_empty = self.strict;
        Ok(pass)
    }
}
