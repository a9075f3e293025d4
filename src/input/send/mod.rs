//! Sending the events of files to a server, for `ingest` and `feedback`.
//!
//! One thread reads while another sends, so a slow pipe holds no events back.

mod events;
mod sender;
mod signal;

use std::sync::Arc;

pub(crate) use events::Events;
use sender::EventSink;
pub(crate) use sender::Sent;
use serde_json::{Value, json};

use super::Columns;
use super::pass::{FileArgs, InputPass};
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::transport::clock::ServerClock;

/// How many events a dry run shows.
pub(crate) const EVENTS_SHOWN: usize = 10;

/// The flags of a command that sends the events of files. It must have an argument `time_column`.
#[derive(clap::Args)]
pub(crate) struct SendArgs {
    /// Move all times so that the newest usable event is now
    #[arg(long, requires = "time_column")]
    shift_to_now: bool,
    /// Send a pipe's events in time order too, once all are read. Files are sorted anyway
    #[arg(long, requires = "time_column")]
    sort: bool,
    /// Send the events of files as they are read. That is quicker and needs no temporary file, but
    /// a watch, `once_per` and related items need time order
    #[arg(long, requires = "time_column", conflicts_with = "sort")]
    no_sort: bool,
    /// Send nothing, and show the first events and the totals
    #[arg(long)]
    pub dry_run: bool,
    /// Leave out the first N events, which a run that stopped has counted
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    resume_after: u64,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    pub server: ServerArgs,
}

impl SendArgs {
    /// The order of the events follows from the input and the flags alone, so that `--resume-after`
    /// numbers them as the run that stopped did.
    pub(crate) fn open(&self, columns: Columns, clock: ServerClock) -> Result<Events, CliError> {
        let has_times = columns.has_time();
        let reads_all_first = self.files.strict || self.shift_to_now || self.sort;
        let pass = self.files.open(columns, !reads_all_first)?;
        // A pipe may never end, so it is sorted only if it is read to its end in any case.
        let is_finite = reads_all_first || pass.input.size().is_some();
        Ok(Events {
            pass: Arc::new(pass),
            clock,
            strict: self.files.strict,
            shift_to_now: self.shift_to_now,
            sort: has_times && is_finite && !self.no_sort,
            resume_after: self.resume_after,
        })
    }

    /// Sends all that `produce` pushes.
    pub(crate) fn send(
        &self,
        mut events: Events,
        produce: impl FnOnce(Events, &mut EventSink) -> Result<(), CliError> + Send + 'static,
    ) -> Result<Sent, CliError> {
        let client = self.server.client().skip_invalid(!events.strict);
        events.clock.measure_at_start(&client)?;
        let clock = events.clock;
        let pass = Arc::clone(&events.pass);
        sender::send_all(client, clock, pass, self.resume_after, |sink| {
            produce(events, sink)
        })
    }
}

/// What became of the rows, for `--json`.
pub(crate) fn totals(pass: &InputPass, sent: Sent) -> Value {
    let skipped = pass.skipped.empty_rows();
    let malformed = pass.skipped.unreadable_rows();
    let mut totals =
        json!({ "accepted": sent.accepted, "skipped": skipped, "malformed": malformed });
    if let Some(rows) = pass.filtered_rows() {
        totals["filtered"] = rows.into();
    }
    for (field, events) in [("late", sent.late), ("deduplicated", sent.deduplicated)] {
        if events > 0 {
            totals[field] = events.into();
        }
    }
    totals
}

/// The same for a dry run, with the first events.
pub(crate) fn dry_totals(pass: &InputPass, accepted: u64, first: Vec<Value>) -> Value {
    let sent = Sent {
        accepted,
        ..Sent::default()
    };
    let mut totals = totals(pass, sent);
    totals["dry_run"] = true.into();
    totals["events"] = first.into();
    totals
}
