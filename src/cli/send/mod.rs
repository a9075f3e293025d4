//! Sending the events of files to a server, for `ingest` and `feedback`.
//!
//! One thread reads while another sends, so a slow pipe holds no events back.

mod events;
mod sender;
mod signal;
mod watch_probe;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::connection::ServerArgs;
use super::error::CliError;
use super::input::Columns;
use super::pass::{FileArgs, InputPass};
use crate::client::LONGEST_RETRY;
pub(super) use events::Events;
use events::ServerClock;
pub(super) use sender::Sent;
use sender::Sink;
pub(super) use watch_probe::WatchProbe;

/// How many events a dry run shows.
pub(super) const EVENTS_SHOWN: usize = 10;

/// The flags of a command that sends the events of files. It must have an argument `time_column`.
#[derive(clap::Args)]
pub(super) struct SendArgs {
    /// Move all times so that the newest usable event is now
    #[arg(long, requires = "time_column")]
    shift_to_now: bool,
    /// Send the events in time order, once all are read. Files are sorted anyway for feedback, and
    /// for a watched distribution
    #[arg(long, requires = "time_column")]
    sort: bool,
    /// Send nothing, and show the first events and the totals
    #[arg(long)]
    pub dry_run: bool,
    /// Leave out the first N events, which a run that stopped has counted
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub resume_after: u64,
    /// How long to keep trying when the server goes away, up to 5m
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_retry)]
    pub retry_for: Duration,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    pub server: ServerArgs,
}

fn parse_retry(text: &str) -> Result<Duration, String> {
    match crate::time::parse_duration(text) {
        Ok(duration) if duration <= LONGEST_RETRY => Ok(duration),
        Ok(_) => Err("the limit is 5m; a later retry could count twice".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

impl SendArgs {
    pub(super) fn open(&self, columns: Columns) -> Result<Events, CliError> {
        let live = !self.files.strict && !self.shift_to_now && !self.sort;
        Ok(Events {
            pass: Arc::new(self.files.open(columns, live)?),
            clock: ServerClock::default(),
            strict: self.files.strict,
            shift_to_now: self.shift_to_now,
            sort: self.sort,
            probe: None,
        })
    }

    /// Sends all that `produce` pushes.
    pub(super) fn send(
        &self,
        mut events: Events,
        produce: impl FnOnce(Events, &mut Sink) -> Result<(), CliError> + Send + 'static,
    ) -> Result<Sent, CliError> {
        let client = self.server.client().retry_for(self.retry_for);
        let client = client.skip_invalid(!events.strict);
        events.clock = ServerClock::ask(&client)?;
        let pass = Arc::clone(&events.pass);
        sender::send_all(client, pass, self.resume_after, |sink| {
            produce(events, sink)
        })
    }
}

/// What became of the rows, for `--json`.
pub(super) fn totals(pass: &InputPass, sent: Sent) -> Value {
    let (skipped, malformed) = (pass.skipped.empty_rows(), pass.skipped.unreadable_rows());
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
pub(super) fn dry_totals(pass: &InputPass, accepted: u64, first: Vec<Value>) -> Value {
    let mut totals = totals(
        pass,
        Sent {
            accepted,
            ..Sent::default()
        },
    );
    totals["dry_run"] = true.into();
    totals["events"] = first.into();
    totals
}
