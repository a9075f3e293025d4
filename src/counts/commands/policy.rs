//! `policy`: shows or changes how a distribution forgets.

use hashlink::LinkedHashMap;
use serde_json::Value;

use super::patterns::{self, MatchArgs};
use crate::api::json::to_json;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print;
use crate::counts::model::PolicyChange;

// Here `--prune` takes no value, so that the distribution's name may follow it.
#[derive(clap::Args)]
#[command(mut_arg("prune", |flag| flag.num_args(0).overrides_with("no_prune")))]
pub(crate) struct PolicyArgs {
    /// The distribution; setting its policy creates it if need be
    #[arg(allow_hyphen_values = true, value_parser = positional, required_unless_present = "glob")]
    name: Option<String>,
    #[command(flatten)]
    matching: MatchArgs,
    #[command(flatten)]
    change: PolicyChange,
    /// Keep faded bins until they are long dead
    #[arg(long)]
    no_prune: bool,
    /// Keep the distribution when it has no bins; any change does that unless this says false
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pinned: Option<bool>,
    /// Let the distribution go with its last bin; the same as --pinned false
    #[arg(long, conflicts_with = "pinned")]
    no_pinned: bool,
    #[command(flatten)]
    server: ServerArgs,
}

impl PolicyArgs {
    /// `None` if no flag changes anything.
    fn change(&self) -> Option<PolicyChange> {
        let mut change = self.change;
        if self.no_prune {
            change.prune = Some(false);
        }
        change.pinned = self.pinned.or(self.no_pinned.then_some(false));
        (change != PolicyChange::new()).then_some(change)
    }
}

pub(crate) fn run(args: &PolicyArgs) -> Result<(), CliError> {
    let client = args.server.client();
    let change = args.change();
    if let Some(glob) = &args.matching.glob {
        let advice = "--match needs something to change, such as --half-life 1d";
        let change = change.ok_or_else(|| CliError::Usage(advice.to_owned()))?;
        return patterns::set_policy(&args.server, glob, args.matching.dry_run, change);
    }
    let name = args.name.as_deref().unwrap_or_default();
    patterns::note_if_like_pattern(name);
    let policy = match change {
        None => client.policy(name)?,
        Some(change) => client.set_policy(name, change)?,
    };
    print::answer(&policy, args.server.json, |policy| {
        let fields: LinkedHashMap<String, Value> =
            serde_json::from_slice(&to_json(policy)).unwrap_or_default();
        let lines = fields.iter().map(|(field, value)| {
            let value = match value {
                Value::Null => "none".to_owned(),
                Value::String(text) => print::label(text),
                other => print::label(&other.to_string()),
            };
            format!("{:<20}{value}", field.replace('_', "-"))
        });
        lines.collect::<Vec<_>>().join("\n")
    })
}
