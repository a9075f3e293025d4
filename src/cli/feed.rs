//! `feed`: draws items from a catalog.

use serde_json::value::RawValue;
use unicode_width::UnicodeWidthChar;

use super::connection::ServerArgs;
use super::error::CliError;
use super::names::{non_empty, positional};
use super::print::{self, Align};
use super::rules::RuleFlags;
use crate::api::{self, DurationValue, FeedRequest, Fields, OneOrMany, Text};
use crate::client::Feed;
use crate::time::parse_duration;
use crate::{FeedOptions, Item, Mix, Why};

const DATA_WIDTH: usize = 60;

#[derive(clap::Args)]
pub(super) struct FeedArgs {
    /// The catalog
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    catalog: String,
    #[command(flatten)]
    flags: FeedFlags,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
struct FeedFlags {
    /// How many items to draw
    #[arg(short, default_value_t = 24)]
    k: usize,
    /// Weight the categories by this distribution; repeat it to blend several
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, value_parser = non_empty)]
    distribution: Vec<String>,
    /// Each distribution's part in the blend, in their order [default: equal]
    #[arg(long, requires = "distribution", value_parser = parse_weight)]
    share: Vec<f64>,
    /// Give a category's weight outright; may be repeated. Other categories get none
    #[arg(
        long = "weight",
        value_name = "CATEGORY=N",
        conflicts_with = "distribution"
    )]
    #[arg(allow_hyphen_values = true, value_parser = parse_category_weight)]
    weights: Vec<(String, f64)>,
    /// Share the slots among categories by weight (category), or weight each item by category
    /// weight × score (item) [default: category]
    #[arg(long, value_parser = ["category", "item"])]
    mix: Option<String>,
    /// Draw the same feed each time, while the catalog and the weights stay the same
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Leave out this item; may be repeated
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = non_empty)]
    exclude: Vec<String>,
    /// Leave out what this viewer was served lately, and remember this page
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = non_empty)]
    viewer: Option<String>,
    /// How long an item stays out of the viewer's pages [default: 1h]
    #[arg(long, value_name = "DURATION", requires = "viewer")]
    seen_for: Option<String>,
    /// At most this many items of one category
    #[arg(long, value_name = "N")]
    max_per_category: Option<usize>,
    /// How old the weights may be
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    max_age: String,
    /// Lean on the popularity within this audience
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, value_parser = non_empty)]
    segment: Option<String>,
    /// Start with what people went on to from this item
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = non_empty)]
    related_to: Option<String>,
    #[command(flatten)]
    rules: RuleFlags,
    /// Use what is known of the viewer, and store nothing
    #[arg(long)]
    no_record: bool,
    /// Show why each item is there
    #[arg(long)]
    explain: bool,
    /// Print only the ids
    #[arg(long, value_parser = ["all", "id"])]
    fields: Option<String>,
    /// For ten minutes, the same command with this key gives the same page, recorded once
    #[arg(long, value_name = "KEY", allow_hyphen_values = true, value_parser = non_empty)]
    idempotency_key: Option<String>,
}

impl FeedFlags {
    fn options(&self) -> crate::Result<FeedOptions> {
        fn texts(texts: &[String]) -> Option<OneOrMany<Text<'_>>> {
            Some(OneOrMany::Many(
                texts.iter().map(|text| Text(text.into())).collect(),
            ))
        }
        let duration = |field, text| {
            parse_duration(text)
                .map(DurationValue)
                .map_err(|e| e.at(field))
        };
        let request = FeedRequest {
            k: Some(self.k),
            distribution: texts(&self.distribution),
            share: Some(OneOrMany::Many(self.share.clone())),
            weights: (!self.weights.is_empty()).then(|| self.weights.iter().cloned().collect()),
            mix: (self.mix.as_deref() == Some("item")).then_some(Mix::Item),
            seed: self.seed,
            exclude: texts(&self.exclude),
            viewer: self.viewer.as_ref().map(|id| Text(id.into())),
            seen_for: self
                .seen_for
                .as_deref()
                .map(|text| duration("seen_for", text))
                .transpose()?,
            max_per_category: self.max_per_category,
            max_age: Some(duration("max_age", &self.max_age)?),
            segment: self.segment.as_ref().map(|name| Text(name.into())),
            related_to: self.related_to.as_ref().map(|id| Text(id.into())),
            record: Some(!self.no_record),
            explain: Some(self.explain),
            ..FeedRequest::default()
        };
        Ok(FeedOptions {
            rules: self.rules.rules()?,
            idempotency_key: self.idempotency_key.clone(),
            ..request.into_options()?
        })
    }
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

pub(super) fn run(args: &FeedArgs) -> Result<(), CliError> {
    let feed = args
        .server
        .client()
        .feed(&args.catalog, &args.flags.options()?)?;
    let fields = match args.flags.fields.as_deref() {
        Some("id") => Fields::Id,
        _ => Fields::All,
    };
    for warning in feed.warnings() {
        print::remark(&format!("warning: {}", print::harmless(&warning.message)));
    }
    let rest = (feed.remaining(), feed.warnings());
    let answer = api::Feed::new(feed.items(), feed.reasons(), rest, fields);
    print::answer(&answer, args.server.json, |_| {
        let table = match fields {
            _ if args.flags.explain => reasons_table(&feed),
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
    ];
    let columns = std::array::from_fn(|place| {
        (
            names[place],
            if place < 2 { Align::Left } else { Align::Right },
        )
    });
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
