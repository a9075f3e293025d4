//! `incr` and `delete`.

use super::patterns::{self, MatchArgs};
use crate::api::text::non_empty;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::{self, positional};
use crate::console::print;
use crate::counts::client::Event;
use crate::limits::check_by;

#[derive(clap::Args)]
pub(crate) struct IncrArgs {
    /// The distribution; it is created if need be
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    name: String,
    /// What was observed
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    bin: String,
    /// How much to add
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1.0,
        allow_negative_numbers = true
    )]
    by: f64,
    /// When it was observed, in RFC 3339 or Unix seconds [default: now]
    #[arg(long, value_name = "TIME", value_parser = crate::time::parse_time)]
    at: Option<f64>,
    /// Who did it; under the policy's once_per, an actor counts once for each bin in that time
    #[arg(long, allow_hyphen_values = true)]
    actor: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct DeleteArgs {
    /// The distribution
    #[arg(allow_hyphen_values = true, value_parser = positional, required_unless_present = "glob")]
    name: Option<String>,
    /// Delete only this bin
    #[arg(long, allow_hyphen_values = true, value_parser = non_empty, conflicts_with = "glob")]
    bin: Option<String>,
    #[command(flatten)]
    matching: MatchArgs,
    /// With --match: do not ask first. Only a terminal is ever asked
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub(crate) fn incr(args: &IncrArgs) -> Result<(), CliError> {
    check_by(args.by)?;
    let event = Event::new(&args.name, &args.bin).by(args.by);
    let event = args.at.into_iter().fold(event, Event::at);
    let event = args.actor.iter().fold(event, Event::actor);
    let answer = args.server.client().send_once(&event)?;
    print::answer(&answer, args.server.json, |answer| {
        let bin = print::label(&args.bin);
        let name = print::label(&args.name);
        if answer.receipt.deduplicated == 0 {
            format!("added {} to {bin} in {name}", args.by)
        } else {
            format!("added nothing to {bin} in {name}: once_per has counted this actor already")
        }
    })
}

pub(crate) fn delete(args: &DeleteArgs) -> Result<(), CliError> {
    if let Some(glob) = &args.matching.glob {
        return patterns::delete(&args.server, glob, args.matching.dry_run, args.yes);
    }
    let client = args.server.client();
    let name = args.name.as_deref().unwrap_or_default();
    patterns::note_if_like_pattern(name);
    match &args.bin {
        Some(bin) => client.delete_bin(name, bin)?,
        None => client.delete(name)?,
    }
    names::print_deleted(&args.server, name, args.bin.as_deref())
}
