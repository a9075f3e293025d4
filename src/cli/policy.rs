//! `policy`: shows or changes how a distribution forgets.

use serde_json::{Map, Value, json};

use super::connection::ServerArgs;
use super::error::CliError;
use super::names::positional;
use super::patterns::{self, MatchArgs};
use super::print;
use crate::api::parse_object;

const FIELDS: [&str; 11] = [
    "half_life",
    "decay",
    "prune",
    "expire_after",
    "max_bins",
    "baseline_half_life",
    "pinned",
    "watch",
    "keep_history",
    "once_per",
    "linear",
];

#[derive(clap::Args)]
pub(super) struct PolicyArgs {
    /// The distribution; setting its policy creates it if need be
    #[arg(allow_hyphen_values = true, value_parser = positional, required_unless_present = "glob")]
    name: Option<String>,
    #[command(flatten)]
    matching: MatchArgs,
    /// How long a count takes to halve, like 90s, 1h or 7d; or `never`
    #[arg(long, value_name = "DURATION")]
    half_life: Option<String>,
    /// Whole counts that fall by random draws (poisson), or real counts without noise (expected)
    #[arg(long, value_name = "LAW", value_parser = ["poisson", "expected"])]
    decay: Option<String>,
    /// Drop bins that have decayed away
    #[arg(long, overrides_with = "no_prune")]
    prune: bool,
    /// Keep every bin, at a count of at least 1
    #[arg(long)]
    no_prune: bool,
    /// Delete the distribution after this long without a write; or `none`
    #[arg(long, value_name = "DURATION")]
    expire_after: Option<String>,
    /// Past this many bins, drop the smallest
    #[arg(long, value_name = "N")]
    max_bins: Option<u64>,
    /// Keep a slower copy for `trending`, with this half-life; or `none`
    #[arg(long, value_name = "DURATION")]
    baseline_half_life: Option<String>,
    /// Keep the distribution when it has no bins; any change does that unless this says false
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pinned: Option<bool>,
    /// Let the distribution go with its last bin; the same as --pinned false
    #[arg(long, conflicts_with = "pinned")]
    no_pinned: bool,
    /// Watch for anomalies in steps of this length, from 1s to 1d; or `none`
    #[arg(long, value_name = "DURATION")]
    watch: Option<String>,
    /// How long the steps of a watched distribution are kept
    #[arg(long, value_name = "DURATION")]
    keep_history: Option<String>,
    /// Count an actor's events once for each bin in this time; or `none`
    #[arg(long, value_name = "DURATION")]
    once_per: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

impl PolicyArgs {
    fn changes(&self) -> Map<String, Value> {
        [
            ("half_life", self.half_life.clone().map(Value::from)),
            ("decay", self.decay.clone().map(Value::from)),
            (
                "prune",
                (self.prune || self.no_prune).then_some(json!(self.prune)),
            ),
            ("expire_after", self.expire_after.clone().map(Value::from)),
            ("max_bins", self.max_bins.map(Value::from)),
            (
                "baseline_half_life",
                self.baseline_half_life.clone().map(Value::from),
            ),
            (
                "pinned",
                self.pinned
                    .or(self.no_pinned.then_some(false))
                    .map(Value::from),
            ),
            ("watch", self.watch.clone().map(Value::from)),
            ("keep_history", self.keep_history.clone().map(Value::from)),
            ("once_per", self.once_per.clone().map(Value::from)),
        ]
        .into_iter()
        .filter_map(|(field, value)| Some((field.to_owned(), value?)))
        .collect()
    }
}

pub(super) fn run(args: &PolicyArgs) -> Result<(), CliError> {
    let (client, changes) = (args.server.client(), args.changes());
    // The values are parsed as the server would parse them, which gives the same messages.
    let change = (!changes.is_empty()).then(|| parse_object(&Value::Object(changes).to_string()));
    let change = change.transpose()?;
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
        let policy = json!(policy);
        let lines = FIELDS.iter().filter_map(|field| {
            let value = match policy.get(*field)? {
                Value::Null => "none".to_owned(),
                Value::String(text) => print::label(text),
                other => print::label(&other.to_string()),
            };
            Some(format!("{:<20}{value}", field.replace('_', "-")))
        });
        lines.collect::<Vec<_>>().join("\n")
    })
}
