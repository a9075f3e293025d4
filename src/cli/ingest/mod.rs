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

use serde_json::{Value, json};

use super::connection::ServerArgs;
use super::counts::{CountArgs, Counts, Observation};
use super::error::CliError;
use super::pass::{FileArgs, InputPass, Skip};
use super::print;
use super::spool::Spooled;
use crate::api::{AddressedEvent, Text, Time};
use crate::cli::input::{Columns, Place, Record};
use crate::client::LONGEST_RETRY;
use crate::client::buffer::Target;
use crate::time::format_time;
use dry_run::DryRun;
use events::ServerClock;
pub(super) use events::{EventReader, Events};
use sender::Sink;
use watch_probe::WatchProbe;

const DAY_SECONDS: f64 = 86_400.0;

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
    #[command(flatten)]
    sending: SendArgs,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    server: ServerArgs,
}

/// The flags of a command that sends the events of files.
#[derive(clap::Args)]
pub(super) struct SendArgs {
    /// Leave out the first N events, which a run that stopped has counted
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub resume_after: u64,
    /// How long to keep trying when the server goes away, up to 5m
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_retry)]
    pub retry_for: Duration,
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
        shift_to_now: args.shift_to_now,
        sort: args.sort,
        probe: (args.time_column.is_some() && !args.dry_run)
            .then(|| WatchProbe::new(args.server.client(), args.sending.retry_for)),
        ..Events::new(Arc::clone(&pass), args.files.strict)
    };
    let dry_run = args
        .dry_run
        .then(|| DryRun::after(args.sending.resume_after));
    let (accepted, dry_run) = match dry_run {
        Some(mut dry_run) => {
            produce(events, &counts, |event| {
                dry_run.add(event);
                Ok(())
            })?;
            (dry_run.events, Some(dry_run))
        }
        None => {
            let sent = args
                .sending
                .send(events, &args.server, move |events, sink| {
                    produce(events, &counts, |seen| {
                        sink.push(&Target::Increments, &increment_of(seen), seen.place)
                    })
                });
            (sent?, None)
        }
    };

    pass.finish();
    let totals = totals(&pass, accepted);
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

/// Gives `emit` the increments of every row.
fn produce(
    events: Events,
    counts: &Counts,
    mut emit: impl FnMut(Observation) -> Result<(), CliError>,
) -> Result<(), CliError> {
    let progress = events.pass.progress.clone();
    let newest = events.produce(counts, |event| emit(event.into()))?;
    if let Some((newest, _)) = newest.filter(|(_, age)| *age > DAY_SECONDS) {
        progress.remark(&format!(
            "note: the newest event is from {} and has decayed since; --shift-to-now counts it as now",
            format_time(newest)
        ));
    }
    Ok(())
}

impl EventReader for Counts {
    fn read(
        &self,
        pass: &InputPass,
        place: Place,
        record: Record,
        mut take: impl FnMut(Spooled) -> Result<(), Skip>,
    ) -> Result<(), Skip> {
        self.each(pass, place, record, |event| take(event.into()))
    }
}

fn increment_of(seen: Observation<'_>) -> AddressedEvent<'_> {
    AddressedEvent {
        distribution: Text(seen.distribution.into()),
        bin: Text(seen.bin.into()),
        by: seen.by,
        at: seen.at.map(Time),
        actor: seen.actor.map(|actor| Text(actor.into())),
    }
}

/// What became of the rows, for `--json`.
pub(super) fn totals(pass: &InputPass, accepted: u64) -> Value {
    let (skipped, malformed) = (pass.skipped.empty_rows(), pass.skipped.unreadable_rows());
    let mut totals = json!({ "accepted": accepted, "skipped": skipped, "malformed": malformed });
    if let Some(rows) = pass.filtered_rows() {
        totals["filtered"] = rows.into();
    }
    totals
}

impl SendArgs {
    /// Sends all that `produce` pushes, and gives the number of events that were counted.
    pub(super) fn send(
        &self,
        mut events: Events,
        server: &ServerArgs,
        produce: impl FnOnce(Events, &mut Sink) -> Result<(), CliError> + Send + 'static,
    ) -> Result<u64, CliError> {
        let client = server
            .client()
            .retry_for(self.retry_for)
            .skip_invalid(!events.strict);
        events.clock = ServerClock::ask(&client)?;
        let pass = Arc::clone(&events.pass);
        sender::send_all(client, pass, self.resume_after, |sink| {
            produce(events, sink)
        })
    }
}
