//! Names on the command line, and the two kinds of thing that have them.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use ureq::http::Method;

use super::client::{Client, ServerArgs, encode};
use super::error::CliError;
use super::print;
use crate::limits::PAGE_NAMES;

pub(super) const DISTRIBUTIONS: &str = "/v1/distributions";
pub(super) const CATALOGS: &str = "/v1/catalogs";

/// Checks a positional name, bin or id. It may begin with `-`, but to begin with `--` it must
/// follow a bare `--`, or a mistyped flag would be counted or deleted.
pub(super) fn positional(text: &str) -> Result<String, &'static str> {
    let mut before_separator = std::env::args_os().take_while(|arg| arg != "--");
    if text.starts_with("--") && before_separator.any(|arg| arg == text) {
        return Err("there is no such flag; if it is a name, put `--` before it");
    }
    non_empty(text)
}

pub(super) fn non_empty(text: &str) -> Result<String, &'static str> {
    if text.is_empty() {
        Err("it cannot be empty")
    } else {
        Ok(text.to_owned())
    }
}

pub(super) fn path(collection: &str, name: &str) -> String {
    format!("{collection}/{}", encode(name))
}

#[derive(clap::Args)]
pub(super) struct ListArgs {
    /// Only names that begin with this
    #[arg(long, allow_hyphen_values = true)]
    prefix: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Deserialize)]
struct Page {
    names: Vec<String>,
    cursor: Option<String>,
}

/// Prints every name in a collection. Pages come in no order and may overlap.
pub(super) fn list(collection: &str, args: &ListArgs) -> Result<(), CliError> {
    let client = Client::new(&args.server);
    let mut first_page = format!("{collection}?limit={PAGE_NAMES}");
    if let Some(prefix) = args.prefix.as_deref().filter(|prefix| !prefix.is_empty()) {
        first_page += &format!("&prefix={}", encode(prefix));
    }
    let mut names = BTreeSet::new();
    let mut next_page = Some(first_page.clone());
    while let Some(path) = next_page {
        let page: Page = client.get(&path)?;
        names.extend(page.names);
        next_page = page
            .cursor
            .map(|cursor| format!("{first_page}&cursor={}", encode(&cursor)));
    }
    if args.server.json {
        return print::json(&json!({ "names": names }).to_string());
    }
    let labels: Vec<String> = names.iter().map(|name| print::label(name)).collect();
    print::line(&labels.join("\n"))
}

/// Deletes the named thing or, if `part` gives a route and a name, only that part of it.
pub(super) fn delete(
    server: &ServerArgs,
    collection: &str,
    name: &str,
    part: Option<(&str, &str)>,
) -> Result<(), CliError> {
    let (mut path, mut what) = (path(collection, name), print::label(name));
    if let Some((route, part)) = part {
        path = format!("{path}/{route}/{}", encode(part));
        what = format!("{} from {what}", print::label(part));
    }
    let answer: Box<RawValue> = Client::new(server).send(Method::DELETE, &path, &[], &[])?;
    if server.json {
        return print::json(answer.get());
    }
    print::line(&format!("deleted {what}"))
}
