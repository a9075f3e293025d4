//! What an editor does to a catalog: `catalog item`, `block`, `unblock` and `blocks`.

use serde_json::Value;

use super::catalog_args::CatalogArgs;
use super::catalog_policy::{self, PolicyArgs};
use super::stats::{self, StatsArgs};
use crate::api::common::Deleted;
use crate::console::error::CliError;
use crate::console::names::{self, ListArgs, positional};
use crate::console::print::{self, Align};
use crate::feeds::api::catalogs::Blocked;
use crate::feeds::service::{ItemReport, RelatedItem};

#[derive(clap::Subcommand)]
pub(crate) enum CurationCommand {
    /// Show an item, and what has been learned of it
    Item {
        #[command(flatten)]
        item: ItemArgs,
        /// First change the fields that this JSON object names; null removes one
        #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
        patch: Option<Value>,
    },
    /// Show how a catalog learns and the defaults of its feeds or, with any flag, change them
    Policy(Box<PolicyArgs>),
    /// Show the click rate of its feeds, by variant
    Stats(StatsArgs),
    /// Keep an item out of every feed, even after the catalog is replaced
    Block(ItemArgs),
    /// Lift a block
    Unblock(ItemArgs),
    /// List the blocked ids
    Blocks {
        /// The catalog
        #[arg(allow_hyphen_values = true, value_parser = positional)]
        name: String,
        #[command(flatten)]
        list: ListArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct ItemArgs {
    #[command(flatten)]
    catalog: CatalogArgs,
    /// The item
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    id: String,
}

pub(crate) fn run(command: &CurationCommand) -> Result<(), CliError> {
    match command {
        CurationCommand::Item { item, patch } => show_item(item, patch.as_ref()),
        CurationCommand::Policy(args) => catalog_policy::run(args),
        CurationCommand::Stats(args) => stats::run(args),
        CurationCommand::Block(ItemArgs { catalog, id }) => {
            let changed = catalog.server.client().block(&catalog.name, id)?;
            let what = if changed {
                "is now blocked"
            } else {
                "was blocked already"
            };
            let answer = Blocked {
                blocked: true,
                changed,
            };
            print::answer(&answer, catalog.server.json, |_| {
                format!("{} {what}", print::label(id))
            })
        }
        CurationCommand::Unblock(ItemArgs { catalog, id }) => {
            catalog.server.client().unblock(&catalog.name, id)?;
            let text = |_: &_| format!("{} is no longer blocked", print::label(id));
            print::answer(&Deleted { deleted: true }, catalog.server.json, text)
        }
        CurationCommand::Blocks { name, list } => {
            names::list(|client, options| client.list_blocks(name, options), list)
        }
    }
}

fn show_item(ItemArgs { catalog, id }: &ItemArgs, patch: Option<&Value>) -> Result<(), CliError> {
    let client = catalog.server.client();
    let report = match patch {
        Some(patch) => client.change_item(&catalog.name, id, patch)?,
        None => client.item(&catalog.name, id)?,
    };
    print::answer(&report, catalog.server.json, describe_item)
}

fn describe_item(report: &ItemReport) -> String {
    let item = serde_json::to_string(&report.item).unwrap_or_default();
    let row = |other: &RelatedItem| [print::label(&other.id), print::number(other.count)];
    let related = print::table(
        [("related", Align::Left), ("count", Align::Right)],
        &Vec::from_iter(report.related.iter().map(row)),
    );
    let text = format!(
        "{}\n{}{} decayed clicks, {} of all\n{related}",
        print::harmless(&item),
        if report.blocked { "blocked; " } else { "" },
        print::number(report.clicks),
        print::percent(report.share),
    );
    text.trim_end().to_owned()
}
