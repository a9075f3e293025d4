//! `feed`: draws items from a catalog.

use serde_json::value::RawValue;
use unicode_width::UnicodeWidthChar;

use super::rules::RuleFlags;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print::{self, Align};
use crate::feeds::api::feeds as api;
use crate::feeds::client::Feed;
use crate::feeds::model::{FeedOptions, Fields, Item, Why, parse_weight};

const DATA_WIDTH: usize = 60;

#[derive(clap::Args)]
pub(crate) struct FeedArgs {
    /// The catalog
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    catalog: String,
    #[command(flatten)]
    options: FeedOptions,
    /// Give a category's weight outright; may be repeated. Other categories get none
    #[arg(long, value_name = "CATEGORY=N", conflicts_with = "distributions")]
    #[arg(allow_hyphen_values = true, value_parser = parse_category_weight)]
    weight: Vec<(String, f64)>,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    server: ServerArgs,
}

fn parse_category_weight(text: &str) -> Result<(String, f64), &'static str> {
    let (category, weight) = text.rsplit_once('=').ok_or("write it like music=3")?;
    Ok((category.to_owned(), parse_weight(weight)?))
}

pub(crate) fn run(args: &FeedArgs) -> Result<(), CliError> {
    let mut options = args.options.clone().settle(args.rules.rules()?)?;
    if !args.weight.is_empty() {
        options = options.weights(args.weight.iter().cloned());
    }
    // The client reads whole items, so they are cut down only as they are printed.
    let fields = std::mem::take(&mut options.fields);
    let feed = args.server.client().feed(&args.catalog, &options)?;
    for warning in feed.warnings() {
        print::remark(&format!("warning: {}", print::harmless(&warning.message)));
    }

    let answer = api::Feed::new(
        feed.items(),
        feed.reasons(),
        feed.remaining(),
        feed.page(),
        feed.warnings(),
        fields,
    );
    print::answer(&answer, args.server.json, |_| {
        let table = match fields {
            _ if options.explain => reasons_table(&feed),
            Fields::Id => {
                return Vec::from_iter(feed.items().map(|item| print::label(&item.id))).join("\n");
            }
            Fields::All => items_table(&feed),
        };
        let drawn = print::counted(feed.items().len() as u64, "item");
        let text = format!("{table}\n{drawn} drawn, {} remaining", feed.remaining());
        text.trim_start_matches('\n').to_owned()
    })
}

fn items_table(feed: &Feed) -> String {
    let row = |item: &Item| {
        [
            print::label(&item.id),
            Vec::from_iter(item.all_categories().iter().map(|name| print::label(name))).join(", "),
            print::number(item.score),
            item.data.as_deref().map(preview).unwrap_or_default(),
        ]
    };
    let columns = [
        ("id", Align::Left),
        ("category", Align::Left),
        ("score", Align::Right),
        ("data", Align::Left),
    ];
    print::table(columns, &Vec::from_iter(feed.items().map(row)))
}

fn reasons_table(feed: &Feed) -> String {
    let row = |(item, why): (&Item, &Why)| {
        let sources = why.sources;
        [
            print::label(&item.id),
            format!("{:?}", why.chosen).to_lowercase(),
            print::number(why.weight),
            print::number(sources.score),
            print::number(sources.popularity),
            print::number(sources.segment),
            print::number(sources.related),
            print::number(why.taste),
            print::number(why.age),
            why.reason.to_string(),
        ]
    };
    let names = [
        "id",
        "chosen",
        "weight",
        "= (score",
        "+ popularity",
        "+ segment",
        "+ related)",
        "× taste",
        "× age",
        "reason",
    ];
    let align = |index| {
        if (2..9).contains(&index) {
            Align::Right
        } else {
            Align::Left
        }
    };
    let columns = std::array::from_fn(|index| (names[index], align(index)));
    print::table(
        columns,
        &Vec::from_iter(feed.items().zip(feed.reasons()).map(row)),
    )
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
