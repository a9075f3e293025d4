//! `ingest`: counts the rows of files.

mod dry_run;

use std::sync::Arc;

use dry_run::DryRun;

use crate::api::text::Text;
use crate::console::error::CliError;
use crate::console::print;
use crate::counts::api::increments::AddressedEvent;
use crate::counts::client::{increments_target, server_clock};
use crate::input::Columns;
use crate::input::observations::{CountArgs, CountPlan, Observation};
use crate::input::send::{self, Events, SendArgs, Sent};
use crate::time::format_time;
use crate::time::json::Time;
use crate::transport::buffer::Target;

const DAY_SECONDS: f64 = 86_400.0;

#[derive(clap::Args)]
pub(crate) struct IngestArgs {
    #[command(flatten)]
    counts: CountArgs,
    /// The column that holds when, or a template such as '{Date} {Time}'. Files are sent in that order, and a pipe as it comes [default: now]
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    #[command(flatten)]
    sending: SendArgs,
}

pub(crate) fn run(args: &IngestArgs) -> Result<(), CliError> {
    let mut columns = Columns::default();
    let counts = args.counts.resolve(&mut columns, None)?;
    if let Some(name) = &args.time_column {
        columns.time(name);
    }
    let sending = &args.sending;
    let server = &sending.server;
    let events = sending.open(columns, server_clock())?;
    let pass = Arc::clone(&events.pass);
    if sending.dry_run {
        let mut dry_run = DryRun::default();
        produce(events, &counts, |_, event| {
            dry_run.add(event);
            Ok(())
        })?;
        pass.finish();
        return print::answer(&dry_run.to_json(&pass), server.json, |_| dry_run.describe());
    }

    let mut names: Vec<String> = counts.labels().map(print::label).collect();
    names.dedup();
    let target = Target {
        grows_batches: true,
        ..increments_target()
    };
    let sent = sending.send(events, move |events, sink| {
        produce(events, &counts, |number, event| {
            sink.push(&target, &increment_of(event), event.location, number)
        })
    })?;
    pass.finish();
    print::answer(&send::totals(&pass, sent), server.json, |_| {
        describe(sent, &names)
    })
}

fn describe(sent: Sent, names: &[String]) -> String {
    let counted = print::counted(sent.accepted.saturating_sub(sent.deduplicated), "event");
    let text = format!("counted {counted} in {}", names.join(", "));
    match sent.deduplicated {
        0 => text,
        repeats => format!("{text}; once_per left out {repeats} more"),
    }
}

/// Calls `emit` with the increments of every row, each with its number.
fn produce(
    events: Events,
    counts: &CountPlan,
    mut emit: impl FnMut(u64, Observation) -> Result<(), CliError>,
) -> Result<(), CliError> {
    let progress = events.pass.progress.clone();
    let newest = events.produce(counts, |number, event| emit(number, event.into()))?;
    if let Some((newest, _)) = newest.filter(|(_, age)| *age > DAY_SECONDS) {
        progress.remark(&format!(
            "note: the newest event is from {} and has decayed since; --shift-to-now counts it as now",
            format_time(newest)
        ));
    }
    Ok(())
}

fn increment_of(event: Observation<'_>) -> AddressedEvent<'_> {
    AddressedEvent {
        distribution: Text(event.distribution.into()),
        bin: Text(event.bin.into()),
        by: event.by,
        at: event.at.map(Time),
        actor: event.actor.map(|actor| Text(actor.into())),
    }
}
