//! `evaluate`: replays a click log through the code that serves feeds, with no server.

mod baselines;
mod neighbours;
mod popular;
mod replay;
mod report;

use std::path::PathBuf;

use foldhash::HashSet;
use replay::Replay;

use super::catalog_policy::LearningFlags;
use super::clicks::ClickArgs;
use super::items::ItemColumns;
use super::rules::RuleFlags;
use crate::console::error::CliError;
use crate::console::print;
use crate::feeds::model::learning::CatalogPolicy;
use crate::feeds::model::{FeedOptions, Item, distinct};
use crate::input::Columns;
use crate::input::pass::{EventReader, FileArgs};
use crate::input::spool::Spool;

#[derive(clap::Args)]
#[command(mut_arg("viewer_column", |arg| arg.required(true)))]
#[command(mut_group("ItemColumns", |group| group.requires("items")))]
pub(crate) struct EvaluateArgs {
    #[command(flatten)]
    clicks: ClickArgs,
    /// The column that holds when. The log need not be in order
    #[arg(long, value_name = "COLUMN")]
    time_column: String,
    /// The part of the log to score, in percent. Choose settings on 40-80, and check them on the rest
    #[arg(long, value_name = "FROM-TO", default_value = "80-100", value_parser = parse_part)]
    scored: (u64, u64),
    /// Score only every Nth click of that part, which is quicker. All are still learned from
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    every: u64,
    /// Print JSON instead of text for people
    #[arg(long)]
    json: bool,
    /// How many items a feed has
    #[arg(short, default_value_t = 24, help_heading = "Feeds")]
    k: usize,
    /// At most this many items of one category
    #[arg(long, value_name = "N", help_heading = "Feeds")]
    max_per_category: Option<usize>,
    /// Runs with the same seed give the same result
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Feeds")]
    seed: u64,
    #[command(flatten, next_help_heading = "Feeds")]
    rules: RuleFlags,
    #[command(flatten, next_help_heading = "Learning")]
    learning: LearningFlags,
    /// The catalog, as a file for `catalog load` [default: the ids in the log, with no categories]
    #[arg(long, value_name = "FILE", help_heading = "The catalog")]
    items: Option<PathBuf>,
    /// The column of item ids
    #[arg(
        long,
        value_name = "COLUMN",
        default_value = "id",
        requires = "items",
        help_heading = "The catalog"
    )]
    id_column: String,
    /// The column of times from which items are offered, and their age is counted
    #[arg(
        long,
        value_name = "COLUMN",
        requires = "items",
        help_heading = "The catalog"
    )]
    published_column: Option<String>,
    #[command(flatten, next_help_heading = "The catalog")]
    item_columns: ItemColumns,
    #[command(flatten, next_help_heading = "The log")]
    files: FileArgs,
}

fn parse_part(text: &str) -> Result<(u64, u64), &'static str> {
    let (from, to) = text.split_once('-').unwrap_or_default();
    let part = from.parse().ok().zip(to.parse().ok());
    part.filter(|(from, to)| from < to && *to <= 100)
        .ok_or("give two whole percentages, such as 40-80")
}

pub(crate) fn run(args: &EvaluateArgs) -> Result<(), CliError> {
    let policy = CatalogPolicy::of(&args.learning.change())?;
    let options = FeedOptions {
        rules: args.rules.rules()?,
        max_per_category: args.max_per_category,
        ..FeedOptions::new().k(args.k)
    };
    options.check()?;
    let listed = args.items.as_ref().map(|path| {
        let mut columns = Columns::default();
        let reader = args.item_columns.reader(
            &args.id_column,
            args.published_column.as_deref(),
            &mut columns,
        );
        let pass = args.files.open_beside(path, columns)?;
        let (items, _) = reader.read(&pass)?;
        pass.finish();
        Ok::<_, CliError>(items)
    });
    let listed = listed.transpose()?;

    let mut columns = Columns::default();
    let reader = args.clicks.reader(Some(&args.time_column), &mut columns)?;
    let pass = args.files.open(columns, false)?;
    let mut log = Spool::sorted();
    let mut ids = HashSet::<String>::default();
    let clicks = pass.run(|location, record| {
        reader.read(&pass, location, record, |click| {
            if listed.is_none() && !ids.contains(click.texts[0]) {
                ids.insert(click.texts[0].to_owned());
            }
            Ok(log.push(&click)?)
        })
    })?;
    let items = listed.unwrap_or_else(|| distinct(ids.into_iter().map(Item::new).collect()));

    let [first, end] = [args.scored.0, args.scored.1].map(|percent| clicks * percent / 100);
    if first == end {
        let clicks = print::counted(clicks, "click");
        return Err(CliError::Usage(format!(
            "the log has {clicks}, and none of them in the part to score"
        )));
    }
    let mut replay = Replay::new(items, clicks, policy, options, args.seed);
    let mut index = 0;
    pass.progress.count_events(end - first);
    log.replay(|click| {
        if (first..end).contains(&index) && (index - first).is_multiple_of(args.every) {
            replay.score(&click)?;
            pass.progress.bar.set_position(index - first);
        }
        if index < end {
            replay.learn(&click)?;
        }
        index += 1;
        Ok(())
    })?;

    pass.finish();
    let report = replay.report;
    report.notes().for_each(|note| print::remark(&note));
    if args.json {
        print::json(&report.to_json().to_string())
    } else {
        print::line(&report.describe())
    }
}
