//! `ingest`: counts the rows of files.
//!
//! One thread reads while another sends, so a slow pipe holds no events back.

mod dry_run;
mod events;
mod sender;
mod signal;
mod watch_probe;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::connection::ServerArgs;
use super::counts::CountArgs;
use super::error::CliError;
use super::pass::FileArgs;
use super::print;
use crate::cli::input::Columns;
use crate::client::LONGEST_RETRY;
use dry_run::DryRun;
use events::{Events, ServerClock};
use watch_probe::WatchProbe;

#[derive(clap::Args)]
pub(super) struct IngestArgs {
    #[command(flatten)]
    counts: CountArgs,
    /// The column that holds when [default: now]
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// Move all times so that the newest usable event is now
    #[arg(long, requires = "time_column")]
    shift_to_now: bool,
    /// Send the events in time order, once all are read. Files are sorted anyway for a watched distribution
    #[arg(long, requires = "time_column")]
    sort: bool,
    /// Send nothing, and show the first events and the totals
    #[arg(long)]
    dry_run: bool,
    /// Leave out the first N events, which a run that stopped has counted
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    resume_after: u64,
    /// How long to keep trying when the server goes away, up to 5m
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_retry)]
    retry_for: Duration,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    server: ServerArgs,
}

fn parse_retry(text: &str) -> Result<Duration, String> {
    match crate::time::parse_duration(text) {
        Ok(duration) if duration <= LONGEST_RETRY => Ok(duration),
        Ok(_) => Err("the limit is 5m; a later retry could count twice".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

pub(super) fn run(args: &IngestArgs) -> Result<(), CliError> {
    let mut columns = Columns::default();
    let counts = args.counts.resolve(&mut columns, None)?;
    if let Some(name) = &args.time_column {
        columns.time(name);
    }
    let live = !args.files.strict && !args.shift_to_now && !args.sort;
    let pass = Arc::new(args.files.open(columns, live)?);
    let mut names: Vec<String> = counts.labels().map(print::label).collect();
    names.dedup();
    let events = Events {
        pass: Arc::clone(&pass),
        counts,
        clock: ServerClock::default(),
        strict: args.files.strict,
        shift_to_now: args.shift_to_now,
        sort: args.sort,
        probe: (args.time_column.is_some() && !args.dry_run)
            .then(|| WatchProbe::new(args.server.client(), args.retry_for)),
    };
    let dry_run = args.dry_run.then(|| DryRun::after(args.resume_after));
    let (accepted, dry_run) = match dry_run {
        Some(mut dry_run) => {
            events.produce(|event| {
                dry_run.add(event);
                Ok(())
            })?;
            (dry_run.events, Some(dry_run))
        }
        None => (send(events, args)?, None),
    };

    pass.finish();
    let (skipped, malformed) = (pass.skipped.empty_rows(), pass.skipped.unreadable_rows());
    let mut totals = json!({ "accepted": accepted, "skipped": skipped, "malformed": malformed });
    if let Some(rows) = pass.filtered_rows() {
        totals["filtered"] = rows.into();
    }
    match (dry_run, args.server.json) {
        (Some(dry_run), true) => print::json(&dry_run.to_json(totals).to_string()),
        (Some(dry_run), false) => print::line(&dry_run.describe()),
        (None, true) => print::json(&totals.to_string()),
        (None, false) => print::line(&format!(
            "counted {} in {}",
            print::counted(accepted, "event"),
            names.join(", ")
        )),
    }
}

/// Sends all the events, and gives the number that were counted.
fn send(mut events: Events, args: &IngestArgs) -> Result<u64, CliError> {
    let client = args
        .server
        .client()
        .retry_for(args.retry_for)
        .skip_invalid(!args.files.strict);
    events.clock = ServerClock::ask(&client)?;
    let pass = Arc::clone(&events.pass);
    sender::send_all(client, pass, args.resume_after, |sink| {
        events.produce(|event| sink.push(&event))
    })
}
