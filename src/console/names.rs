//! Names on the command line: checking, listing and deleting them.

use std::collections::BTreeSet;

use serde_json::json;

use super::connection::ServerArgs;
use super::error::CliError;
use super::print;
use super::progress::NameProgress;
use crate::api::common::Deleted;
use crate::api::text::non_empty;
use crate::limits::PAGE_NAMES;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::transport;
use crate::transport::Client;

/// Checks a positional name, bin or id. It may begin with `-`, but to begin with `--` it must
/// follow a bare `--`, or a mistyped flag would be counted or deleted.
pub(crate) fn positional(text: &str) -> Result<String, &'static str> {
    let mut before_separator = std::env::args_os().take_while(|arg| arg != "--");
    if text.starts_with("--") && before_separator.any(|arg| arg == text) {
        return Err("there is no such flag; if it is a name, put `--` before it");
    }
    non_empty(text)
}

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// Only names that begin with this
    #[arg(long, allow_hyphen_values = true)]
    prefix: Option<String>,
    /// Only whole names that match this: * is any text, ? one character
    #[arg(long = "match", value_name = "GLOB", allow_hyphen_values = true)]
    glob: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

/// Prints every name that `page` returns. Pages come in no order and may overlap.
pub(crate) fn list(
    page: impl Fn(&Client, &ListOptions) -> transport::Result<NamePage>,
    args: &ListArgs,
) -> Result<(), CliError> {
    let client = args.server.client();
    let prefix = args.prefix.as_deref().unwrap_or_default();
    let mut names = BTreeSet::new();
    let mut progress = NameProgress::new("found", None);
    let first = ListOptions::new().limit(PAGE_NAMES).prefix(prefix);
    let mut next = Some(args.glob.iter().fold(first, ListOptions::matching));
    while let Some(options) = next {
        let page = page(&client, &options)?;
        names.extend(page.names);
        progress.show(names.len() as u64);
        next = page.cursor.map(|cursor| options.cursor(cursor));
    }
    drop(progress);
    if args.server.json {
        return print::json(&json!({ "names": names }).to_string());
    }
    let labels: Vec<String> = names.iter().map(|name| print::label(name)).collect();
    print::line(&labels.join("\n"))
}

/// Says that the named thing was deleted, or only its bin or item `part`.
pub(crate) fn print_deleted(
    server: &ServerArgs,
    name: &str,
    part: Option<&str>,
) -> Result<(), CliError> {
    print::answer(&Deleted { deleted: true }, server.json, |_| match part {
        Some(part) => format!("deleted {} from {}", print::label(part), print::label(name)),
        None => format!("deleted {}", print::label(name)),
    })
}
