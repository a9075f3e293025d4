//! Hands events to the client's buffer, and keeps track of how far it got.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::signal;
use crate::console::error::CliError;
use crate::console::print;
use crate::input::error::InputError;
use crate::input::pass::InputPass;
use crate::input::source::Location;
use crate::limits::MIB;
use crate::support::sync::lock;
use crate::transport::buffer::{Batch, Buffer, BufferSettings, Listener, Target};
use crate::transport::clock::ServerClock;
use crate::transport::{self, Client, Receipt};

const SETTINGS: BufferSettings = BufferSettings {
    capacity_bytes: 16 * MIB,
    interval: Duration::from_secs(1),
    waits_when_full: true,
    // `--resume-after` needs all events before some point to be counted, and none after it.
    salvages: false,
};
/// How often a wait looks for an interruption.
const POLL: Duration = Duration::from_millis(50);

/// The events that the server took.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sent {
    pub accepted: u64,
    /// Those of them that came too late for a watch.
    pub late: u64,
    /// Those of them that `once_per` left out.
    pub deduplicated: u64,
}

/// Where an event stands in the input.
#[derive(Clone, Copy)]
struct Position {
    location: Location,
    /// As `--resume-after` counts.
    number: u64,
}

#[derive(Default)]
struct SendProgress {
    sent: Sent,
    /// How many events from the start of the input have been counted or skipped, in this run or before.
    settled: u64,
    /// The row of the last of those that this run sent.
    last: Option<Location>,
    /// The size and the end of a batch that may have reached Redis.
    in_doubt: Option<(usize, Position)>,
    /// Why the sending ended early.
    failure: Option<CliError>,
}

/// Follows the batches, whose events are tagged with their rows.
struct SendTracker {
    pass: Arc<InputPass>,
    progress: Mutex<SendProgress>,
}

impl SendTracker {
    fn unfinished(&self, cause: CliError) -> CliError {
        CliError::Unfinished {
            cause: Box::new(cause),
            progress: self.describe(),
        }
    }

    fn describe(&self) -> String {
        let progress = lock(&self.progress);
        let input = &self.pass.input;
        let counted = match progress.last {
            Some(last) => format!(
                "counted {}, up to {}",
                print::counted(progress.sent.accepted, "event"),
                input.describe(last)
            ),
            None if progress.in_doubt.is_none() => return "nothing was counted".to_owned(),
            None => "no event is known to be counted".to_owned(),
        };
        let settled = progress.settled;
        match progress.in_doubt {
            None => format!(
                "{counted}\nto go on from there, run it again with --resume-after {settled}"
            ),
            Some((size, end)) => format!(
                "{counted}; the next {size}, up to {}, may or may not have been\n\
                 to go on, run it again with --resume-after {settled} (they may count twice) \
                 or --resume-after {} (they may be lost)",
                input.describe(end.location),
                end.number
            ),
        }
    }

    fn record(&self, events: &[Position], receipt: &Receipt) -> Result<(), CliError> {
        {
            let mut progress = lock(&self.progress);
            progress.sent.accepted += receipt.accepted as u64;
            // A pipe may never end, so the count at the end of the run would come too late.
            if progress.sent.late == 0 && receipt.late > 0 && self.pass.input.size().is_none() {
                let note = "note: some events come after the watch has learned later steps, so it misses them";
                self.pass.progress.remark(note);
            }
            progress.sent.late += receipt.late as u64;
            progress.sent.deduplicated += receipt.deduplicated as u64;
            progress.in_doubt = None;
            if let Some(last) = events.last() {
                progress.settled = last.number;
                progress.last = Some(last.location);
            }
        }
        for skipped in &receipt.skipped {
            if let Some(event) = events.get(skipped.index).or(events.last()) {
                self.pass.reject(event.location, &skipped.message)?;
            }
        }
        Ok(())
    }
}

impl Listener for SendTracker {
    type Tag = Position;

    fn set_doubt(&self, batch: &Batch<Position>, in_doubt: bool) {
        let end = batch.tags.last().filter(|_| in_doubt);
        lock(&self.progress).in_doubt = end.map(|end| (batch.tags.len(), *end));
    }

    fn retrying(&self, error: &transport::Error) {
        self.pass.progress.remark(&format!("trying again: {error}"));
    }

    fn settled(
        &self,
        batch: &Batch<Position>,
        outcome: transport::Result<Receipt>,
    ) -> ControlFlow<()> {
        let outcome = outcome.map_err(CliError::from);
        let Err(error) = outcome.and_then(|receipt| self.record(&batch.tags, &receipt)) else {
            return ControlFlow::Continue(());
        };
        lock(&self.progress).failure = Some(error);
        ControlFlow::Break(())
    }
}

/// Where the reading thread puts its events.
pub(crate) struct EventSink {
    buffer: Arc<Buffer<SendTracker>>,
    json: Vec<u8>,
}

impl EventSink {
    /// Waits while the buffer is full. It fails once the sending has ended.
    pub(crate) fn push(
        &mut self,
        target: &Target,
        event: &impl serde::Serialize,
        location: Location,
        number: u64,
    ) -> Result<(), CliError> {
        self.json.clear();
        // Writing our own type to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.json, event);
        let position = Position { location, number };
        let pushed = self.buffer.push(target, &self.json, position, false);
        pushed.map_err(|_| CliError::Interrupted)
    }

    /// Waits until the events are sent. After a fault within the input, only whole batches are.
    fn finish(self, outcome: Result<(), CliError>) -> Result<(), CliError> {
        if outcome
            .as_ref()
            .is_err_and(|error| !is_unknown_column(error))
        {
            self.buffer.discard_unbatched();
        }
        self.buffer.flush(Duration::MAX);
        outcome
    }
}

/// That a key is in no row of JSON is known only once all of the input has been read.
fn is_unknown_column(error: &CliError) -> bool {
    matches!(error, CliError::Input(error) if error.downcast_ref().is_some_and(InputError::is_unknown_column))
}

/// Sends all that `produce` pushes.
///
/// `produce` has a thread of its own, so that a silent pipe cannot keep Ctrl-C waiting.
pub(super) fn send_all(
    client: Client,
    clock: ServerClock,
    pass: Arc<InputPass>,
    resume_after: u64,
    produce: impl FnOnce(&mut EventSink) -> Result<(), CliError> + Send + 'static,
) -> Result<Sent, CliError> {
    let progress = Mutex::new(SendProgress {
        settled: resume_after,
        ..SendProgress::default()
    });
    let buffer = Arc::new(Buffer::start(
        client,
        clock,
        SETTINGS,
        SendTracker { pass, progress },
    )?);
    let watched = Arc::clone(&buffer);
    let interrupted = signal::watch(move || {
        let tracker = watched.listener();
        tracker.pass.progress.bar.finish_and_clear();
        print::failure(&tracker.unfinished(CliError::Interrupted));
    });
    let interrupted = interrupted.map_err(CliError::io("listen for Ctrl-C"))?;

    let mut sink = EventSink {
        buffer: Arc::clone(&buffer),
        json: Vec::new(),
    };
    let (finish, finished) = mpsc::channel();
    std::thread::spawn(move || {
        let outcome = produce(&mut sink);
        // If nobody waits any longer, the run has an error of its own to tell.
        let _ = finish.send(sink.finish(outcome));
    });
    let outcome = loop {
        match finished.recv_timeout(POLL) {
            // Ctrl-C also ends the program that feeds a pipe, which then looks like a whole input.
            _ if interrupted.load(Ordering::SeqCst) => break Err(CliError::Interrupted),
            Ok(outcome) => break outcome,
            Err(RecvTimeoutError::Timeout) if !buffer.has_ended() => {}
            Err(_) => break Err(CliError::Interrupted),
        }
    };
    buffer.stop(Duration::MAX);

    let tracker = buffer.listener();
    tracker.pass.progress.bar.finish_and_clear();
    let sent @ Sent { accepted, late, .. } = lock(&tracker.progress).sent;
    if late > 0 {
        print::remark(&format!(
            "note: the watch missed {}, since it had learned later steps; they count in the \
             distribution alone. Backfill before live traffic, all files in one run, and a pipe with --sort",
            print::counted(late, "event")
        ));
    }
    let failure = lock(&tracker.progress).failure.take();

    match failure.or(outcome.err()) {
        None => Ok(sent),
        // With the column corrected the events would be numbered differently, so no resuming would fit.
        Some(cause) if accepted > 0 && is_unknown_column(&cause) => Err(CliError::Unfinished {
            cause: Box::new(cause),
            progress: format!(
                "counted the {} read so far that did not need it; run it again with only the counts that did",
                print::counted(accepted, "event")
            ),
        }),
        Some(cause) => Err(tracker.unfinished(cause)),
    }
}
