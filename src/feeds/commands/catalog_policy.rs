//! `catalog policy`: shows or changes how a catalog learns, and the defaults of its feeds.

use serde_json::Value;

use super::catalog_args::CatalogArgs;
use super::rules::RuleFlags;
use crate::console::error::CliError;
use crate::console::print::{self, Align};
use crate::feeds::model::learning::CatalogPolicyChange;
use crate::feeds::model::plain_text;

/// The flags for how a catalog learns.
#[derive(clap::Args)]
pub(crate) struct LearningFlags {
    /// The half-life of popularity [default: 3d]
    #[arg(long, value_name = "DURATION")]
    half_life: Option<String>,
    /// The half-life of the links between items [default: 90d]
    #[arg(long, value_name = "DURATION")]
    related_half_life: Option<String>,
    /// The half-life of a viewer's taste [default: 90d]
    #[arg(long, value_name = "DURATION")]
    taste_half_life: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct PolicyArgs {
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
    pub(crate) fn change(&self) -> CatalogPolicyChange {
        let text = |text: &Option<String>| text.clone().map(Value::from);
        let fields = [
            ("half_life", text(&self.half_life)),
            ("related_half_life", text(&self.related_half_life)),
            ("taste_half_life", text(&self.taste_half_life)),
        ];
        let given = fields
            .into_iter()
            .filter_map(|(field, value)| Some((field.to_owned(), value?)));
        CatalogPolicyChange(given.collect())
    }
}

pub(crate) fn run(args: &PolicyArgs) -> Result<(), CliError> {
    let CatalogArgs { name, server } = &args.catalog;
    let mut change = args.learning.change();
    change.0.extend(args.rules.rules()?.to_json());
    if let Some(idle) = &args.forget_viewers_after {
        change = change.set("forget_viewers_after", idle.as_str());
    }
    for field in &args.reset {
        change = change.reset(field.replace('-', "_"));
    }
    let policy = if change.0.is_empty() {
        server.client().catalog_policy(name)?
    } else {
        server.client().set_catalog_policy(name, &change)?
    };
    print::answer(&policy, server.json, |policy| {
        let row = |(field, value): (String, Value)| {
            [field, print::harmless(&plain_text(&value)).into_owned()]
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
