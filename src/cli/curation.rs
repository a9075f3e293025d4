//! `catalog item`, `policy`, `block`, `unblock` and `blocks`: what an editor does to a catalog.

use serde_json::{Value, json};

use super::connection::ServerArgs;
use super::error::CliError;
use super::names::{self, ListArgs, positional};
use super::print::{self, Align};
use super::rules::RuleFlags;
use crate::api::{Blocked, Deleted};

use crate::{CatalogPolicyChange, ItemReport, RelatedItem};

#[derive(clap::Subcommand)]
pub(super) enum CurationCommand {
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
pub(super) struct CatalogArgs {
    /// The catalog
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    pub name: String,
    #[command(flatten)]
    pub server: ServerArgs,
}

#[derive(clap::Args)]
pub(super) struct ItemArgs {
    #[command(flatten)]
    catalog: CatalogArgs,
    /// The item
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    id: String,
}

/// The flags for how a catalog learns.
#[derive(clap::Args)]
pub(super) struct LearningFlags {
    /// The half-life of popularity [default: 3d]
    #[arg(long, value_name = "DURATION")]
    half_life: Option<String>,
    /// The half-life of the links between items [default: 90d]
    #[arg(long, value_name = "DURATION")]
    related_half_life: Option<String>,
    /// The half-life of a viewer's taste [default: 90d]
    #[arg(long, value_name = "DURATION")]
    taste_half_life: Option<String>,
    /// The share of related items against popularity [default: 0.5]
    #[arg(long, value_name = "SHARE")]
    related_share: Option<f64>,
    /// The share of a segment's popularity against everyone's [default: 0.75]
    #[arg(long, value_name = "SHARE")]
    segment_share: Option<f64>,
    /// How much a viewer's taste counts, from 0 to 1 [default: 0.5]
    #[arg(long, value_name = "SHARE")]
    taste_share: Option<f64>,
}

#[derive(clap::Args)]
pub(super) struct PolicyArgs {
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    learning: LearningFlags,
    /// Erase a viewer's feedback after this long without any more [default: 90d]
    #[arg(long, value_name = "DURATION")]
    forget_viewers_after: Option<String>,
    #[command(flatten)]
    rules: RuleFlags,
    /// Give a field, such as pin or half_life, its built-in value again; may be repeated
    #[arg(long, value_name = "FIELD")]
    reset: Vec<String>,
}

impl LearningFlags {
    /// A change of the fields that were given.
    pub(super) fn change(&self) -> CatalogPolicyChange {
        // As null, a share that is not a number would mean the built-in one.
        let share = |share: Option<f64>| {
            share.map(|share| {
                Some(json!(share))
                    .filter(Value::is_number)
                    .unwrap_or(share.to_string().into())
            })
        };
        let fields = [
            ("half_life", self.half_life.clone().map(Value::from)),
            (
                "related_half_life",
                self.related_half_life.clone().map(Value::from),
            ),
            (
                "taste_half_life",
                self.taste_half_life.clone().map(Value::from),
            ),
            ("related_share", share(self.related_share)),
            ("segment_share", share(self.segment_share)),
            ("taste_share", share(self.taste_share)),
        ];
        let given = fields
            .into_iter()
            .filter_map(|(field, value)| Some((field.to_owned(), value?)));
        CatalogPolicyChange(given.collect())
    }
}

pub(super) fn run(command: &CurationCommand) -> Result<(), CliError> {
    match command {
        CurationCommand::Item { item, patch } => show_item(item, patch.as_ref()),
        CurationCommand::Policy(args) => policy(args),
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

fn policy(args: &PolicyArgs) -> Result<(), CliError> {
    let CatalogArgs { name, server } = &args.catalog;
    let mut change = args.learning.change();
    change.0.extend(args.rules.rules()?.to_json());
    if let Some(idle) = &args.forget_viewers_after {
        change = change.set("forget_viewers_after", idle.as_str());
    }
    let change = (args.reset.iter()).fold(change, |change, field| {
        change.reset(field.replace('-', "_"))
    });
    let policy = match change.0.is_empty() {
        true => server.client().catalog_policy(name)?,
        false => server.client().set_catalog_policy(name, &change)?,
    };
    print::answer(&policy, server.json, |policy| {
        let row = |(field, value): (String, Value)| {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            [field, print::harmless(&text).into_owned()]
        };
        let set = policy
            .to_json()
            .into_iter()
            .filter(|(_, value)| !value.is_null());
        print::table(
            [("field", Align::Left), ("value", Align::Left)],
            &Vec::from_iter(set.map(row)),
        )
    })
}
