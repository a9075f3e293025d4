//! `feed`: draws items from a catalog.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use unicode_width::UnicodeWidthChar;
use ureq::http::Method;

use super::client::{Client, ServerArgs};
use super::error::CliError;
use super::names::{self, CATALOGS, non_empty, positional};
use super::print::{self, Align};

const DATA_WIDTH: usize = 60;

#[derive(clap::Args)]
pub(super) struct FeedArgs {
    /// The catalog
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    catalog: String,
    #[command(flatten)]
    request: Request,
    #[command(flatten)]
    server: ServerArgs,
}

/// The flags, which are also the fields of the request.
#[derive(clap::Args, Serialize)]
struct Request {
    /// How many items to draw
    #[arg(short, default_value_t = 24)]
    k: usize,
    /// Weight the categories by this distribution; repeat it to blend several
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, value_parser = non_empty)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    distribution: Vec<String>,
    /// Each distribution's part in the blend, in their order [default: equal]
    #[arg(long, requires = "distribution", value_parser = parse_weight)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    share: Vec<f64>,
    /// Give a category's weight outright; may be repeated. Other categories get none
    #[arg(
        long = "weight",
        value_name = "CATEGORY=N",
        conflicts_with = "distribution"
    )]
    #[arg(allow_hyphen_values = true, value_parser = parse_category_weight)]
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    weights: Vec<(String, f64)>,
    /// Share the slots among categories by weight (category), or weight each item by category
    /// weight × score (item) [default: category]
    #[arg(long, value_parser = ["category", "item"])]
    #[serde(skip_serializing_if = "Option::is_none")]
    mix: Option<String>,
    /// Draw the same feed each time, while the catalog and the weights stay the same
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    /// Leave out this item; may be repeated
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = non_empty)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exclude: Vec<String>,
    /// Leave out what this viewer was served lately, and remember this page
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = non_empty)]
    #[serde(skip_serializing_if = "Option::is_none")]
    viewer: Option<String>,
    /// How long an item stays out of the viewer's pages [default: 1h]
    #[arg(long, value_name = "DURATION", requires = "viewer")]
    #[serde(skip_serializing_if = "Option::is_none")]
    seen_for: Option<String>,
    /// At most this many items of one category
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    max_per_category: Option<usize>,
    /// How old the weights may be
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    max_age: String,
}

#[derive(Deserialize)]
struct Feed {
    items: Vec<Item>,
    remaining: u64,
}

#[derive(Deserialize)]
struct Item {
    id: String,
    category: Option<String>,
    score: f64,
    data: Option<Box<RawValue>>,
}

fn parse_weight(text: &str) -> Result<f64, &'static str> {
    let weight = text
        .parse()
        .ok()
        .filter(|weight| (0.0..=f64::MAX).contains(weight));
    weight.ok_or("give a number that is finite and not negative")
}

fn parse_category_weight(text: &str) -> Result<(String, f64), &'static str> {
    let (category, weight) = text.rsplit_once('=').ok_or("write it like music=3")?;
    Ok((category.to_owned(), parse_weight(weight)?))
}

fn as_object<S: serde::Serializer>(
    pairs: &[(String, f64)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    pairs
        .iter()
        .cloned()
        .collect::<BTreeMap<_, _>>()
        .serialize(serializer)
}

pub(super) fn run(args: &FeedArgs) -> Result<(), CliError> {
    let path = names::path(CATALOGS, &args.catalog) + "/feed";
    let body = serde_json::json!(args.request).to_string();
    let answer: Box<RawValue> =
        Client::new(&args.server).send(Method::POST, &path, &[], body.as_bytes())?;
    print::answer(&answer, args.server.json, |feed: Feed| {
        let row = |item: &Item| {
            [
                print::label(&item.id),
                item.category
                    .as_deref()
                    .map(print::label)
                    .unwrap_or_default(),
                print::number(item.score),
                item.data.as_deref().map(preview).unwrap_or_default(),
            ]
        };
        let rows: Vec<_> = feed.items.iter().map(row).collect();
        let columns = [
            ("id", Align::Left),
            ("category", Align::Left),
            ("score", Align::Right),
            ("data", Align::Left),
        ];
        let drawn = print::counted(rows.len() as u64, "item");
        let text = format!(
            "{}\n{drawn} drawn, {} remaining",
            print::table(columns, &rows),
            feed.remaining
        );
        text.trim_start_matches('\n').to_owned()
    })
}

/// As much of an item's data as fits beside the other columns.
fn preview(data: &RawValue) -> String {
    let mut text = print::harmless(data.get()).into_owned();
    let mut width = 0;
    let overflow = text.char_indices().find(|(_, c)| {
        width += c.width().unwrap_or(0);
        width > DATA_WIDTH
    });
    if let Some((cut, _)) = overflow {
        text.replace_range(cut.., "…");
    }
    text
}
