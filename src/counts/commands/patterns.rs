//! `--match`: walking the pages of an operation on many distributions, and showing how far it is.

use std::io::{self, IsTerminal, Write};

use serde_json::json;

use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::print;
use crate::console::progress::NameProgress;
use crate::counts::model::PolicyChange;
use crate::counts::service::{MatchOptions, MatchPage};
use crate::transport;

const REFUSALS_SHOWN: u64 = 10;

/// The flags of a command that writes to every match.
#[derive(clap::Args)]
pub(crate) struct MatchArgs {
    /// In place of NAME, every distribution whose whole name matches: * is any text, ? one character
    #[arg(
        long = "match",
        value_name = "GLOB",
        allow_hyphen_values = true,
        conflicts_with = "name"
    )]
    pub glob: Option<String>,
    /// With --match: say how many match, and change nothing
    #[arg(long, requires = "glob", conflicts_with = "name")]
    pub dry_run: bool,
}

/// A name is never a pattern, but one with `*` in it was probably meant as one.
pub(super) fn note_if_like_pattern(name: &str) {
    if name.contains('*') {
        print::remark(&format!(
            "note: {} is taken as one name; for every name that it matches, use --match",
            print::label(name)
        ));
    }
}

/// One operation on all that match.
struct BulkOperation<'a> {
    glob: &'a str,
    /// The operation, as in "delete".
    verb: &'static str,
    /// Its past participle.
    done: &'static str,
    page: &'a dyn Fn(&MatchOptions) -> transport::Result<MatchPage>,
}

#[derive(Default)]
struct MatchTotals {
    matched: u64,
    refused: u64,
}

impl BulkOperation<'_> {
    fn run(&self, dry_run: bool, expected: Option<u64>) -> Result<MatchTotals, CliError> {
        let done = if dry_run { "found" } else { self.done };
        let mut progress = NameProgress::new(done, expected);
        let mut totals = MatchTotals::default();
        let mut next = Some(MatchOptions::new(self.glob).dry_run(dry_run));
        while let Some(options) = next {
            let page = (self.page)(&options).map_err(|error| {
                if dry_run || options.cursor.is_none() && error.code() != Some("outcome_unknown") {
                    return error.into();
                }
                CliError::Unfinished {
                    cause: Box::new(error.into()),
                    progress: format!(
                        "{done} at least {}; run it again for the rest",
                        print::counted(totals.matched, "distribution")
                    ),
                }
            })?;
            for refused in page.refused {
                totals.refused += 1;
                if totals.refused <= REFUSALS_SHOWN {
                    let remark = format!("{}: {}", print::label(&refused.name), refused.message);
                    progress.remark(&remark);
                }
            }
            totals.matched += page.matched as u64;
            progress.show(totals.matched);
            next = page.cursor.map(|cursor| options.cursor(cursor));
        }
        Ok(totals)
    }

    /// Prints the totals, and fails if any match was refused.
    fn report(&self, totals: &MatchTotals, dry_run: bool, as_json: bool) -> Result<(), CliError> {
        let MatchTotals { matched, refused } = *totals;
        let Self { verb, done, .. } = self;
        let answer = json!({"matched": matched, "refused": refused});
        print::answer(&answer, as_json, |_| {
            let glob = print::label(self.glob);
            let count = print::counted(matched, "distribution");
            if matched + refused == 0 {
                format!("no distribution matches {glob}")
            } else if dry_run {
                format!("would {verb} {count} matching {glob}")
            } else {
                format!("{done} {count} matching {glob}")
            }
        })?;
        match refused {
            0 => Ok(()),
            _ => Err(CliError::Usage(format!(
                "{} cannot be {done}, for reasons such as those above",
                print::counted(refused, "other distribution")
            ))),
        }
    }
}

pub(crate) fn set_policy(
    server: &ServerArgs,
    glob: &str,
    dry_run: bool,
    change: PolicyChange,
) -> Result<(), CliError> {
    let client = server.client();
    let operation = BulkOperation {
        glob,
        verb: "change",
        done: "changed",
        page: &|options| client.set_policy_matching(options, change),
    };
    operation.report(&operation.run(dry_run, None)?, dry_run, server.json)
}

pub(crate) fn delete(
    server: &ServerArgs,
    glob: &str,
    dry_run: bool,
    is_confirmed: bool,
) -> Result<(), CliError> {
    let client = server.client();
    let operation = BulkOperation {
        glob,
        verb: "delete",
        done: "deleted",
        page: &|options| client.delete_matching(options),
    };
    let mut expected = None;
    if !dry_run && !is_confirmed && io::stdin().is_terminal() {
        let found = operation.run(true, None)?;
        if found.matched == 0 {
            return operation.report(&found, dry_run, server.json);
        }
        confirm(&format!(
            "Delete {} matching {}? This cannot be undone.",
            print::counted(found.matched, "distribution"),
            print::label(glob)
        ))?;
        expected = Some(found.matched);
    }
    operation.report(&operation.run(dry_run, expected)?, dry_run, server.json)
}

fn confirm(question: &str) -> Result<(), CliError> {
    let mut answer = String::new();
    write!(io::stderr(), "{question} [y/N] ")
        .and_then(|()| io::stdin().read_line(&mut answer))
        .map_err(CliError::io("ask"))?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(CliError::Usage("nothing was deleted".to_owned())),
    }
}
