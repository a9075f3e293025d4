//! Turns rows into events that the server will accept, for `ingest` and `feedback`.

use std::sync::Arc;

use crate::console::error::CliError;
use crate::console::print;
use crate::input::Location;
use crate::input::pass::{EventReader, InputPass, Skip};
use crate::input::spool::{Spool, Spooled};
use crate::limits::{CLOCK_SKEW_SECONDS, check_by};
use crate::time::format_time;
use crate::transport::clock::ServerClock;

/// The events of an input, and how they are to be checked, shifted and ordered.
pub(crate) struct Events {
    pub pass: Arc<InputPass>,
    /// Times are checked and shifted by this clock, since counts decay by it.
    pub(super) clock: ServerClock,
    pub(super) strict: bool,
    pub(super) shift_to_now: bool,
    pub(super) sort: bool,
    pub(super) resume_after: u64,
}

/// Numbers the events from 1, and passes on those after `--resume-after`.
struct Numbering<Emit> {
    last: u64,
    resume_after: u64,
    emit: Emit,
}

impl<Emit: FnMut(u64, Spooled) -> Result<(), CliError>> Numbering<Emit> {
    fn push(&mut self, event: Spooled) -> Result<(), CliError> {
        self.last += 1;
        if self.last <= self.resume_after {
            return Ok(());
        }
        (self.emit)(self.last, event)
    }

    /// An event in the future is not sent, but has a number: a later run may find it in the past,
    /// and must number those after it as this run does.
    fn skip_future(&mut self) {
        self.last += 1;
    }
}

/// What is known of the times so far.
#[derive(Default)]
struct TimeBounds {
    /// No later time is usable. It is taken from the clock only when an event passes it.
    latest_usable: f64,
    newest: Option<f64>,
    newest_past: Option<f64>,
    first_future: Option<(Location, f64)>,
}

impl Events {
    /// Calls `emit` with every event and its number, in the order in which they are to be counted.
    /// Returns the time of the newest, and its age, unless the times were shifted.
    pub(crate) fn produce(
        self,
        reader: &impl EventReader,
        emit: impl FnMut(u64, Spooled) -> Result<(), CliError>,
    ) -> Result<Option<(f64, f64)>, CliError> {
        let mut numbering = Numbering {
            last: 0,
            resume_after: self.resume_after,
            emit,
        };
        let mut held = if self.sort {
            Some(Spool::sorted())
        } else {
            (self.strict || self.shift_to_now).then(Spool::default)
        };
        let mut times = TimeBounds::default();
        self.pass.run(|location, record| {
            let mut future = None;
            reader.read(&self.pass, location, record, |event| {
                if !self.is_due(&event, &mut times)? {
                    future = event.at;
                    // In time order it would come last, where it moves no other.
                    if held.is_none() {
                        numbering.skip_future();
                    }
                    return Ok(());
                }
                match &mut held {
                    Some(spool) => Ok(spool.push(&event)?),
                    None => Ok(numbering.push(event)?),
                }
            })?;
            if let Some(at) = future {
                return Err(in_the_future(at).into());
            }
            Ok(())
        })?;
        if let Some(spool) = held {
            self.replay(spool, &times, &mut numbering)?;
        }
        if numbering.last < self.resume_after {
            return Err(CliError::Usage(format!(
                "--resume-after is {}, but the input has only {}; give the same input \
                 as before, from its start",
                self.resume_after,
                print::counted(numbering.last, "event")
            )));
        }
        let newest = times.newest.filter(|_| !self.shift_to_now);
        Ok(newest.map(|newest| (newest, self.clock.now() - newest)))
    }

    /// Checks an event. Returns false if it lies in the future, and will not be shifted.
    fn is_due(&self, event: &Spooled, times: &mut TimeBounds) -> Result<bool, Skip> {
        if let Some(by) = event.by {
            check_by(by)?;
        }
        let Some(at) = event.at else { return Ok(true) };
        // Times that will be shifted may be counted from zero.
        if at < 0.0 || (at == 0.0 && !self.shift_to_now) {
            return Err("its time is not after 1970".to_owned().into());
        }
        if at >= times.latest_usable {
            times.latest_usable = self.clock.now() + CLOCK_SKEW_SECONDS;
        }
        let raise = |newest: &mut Option<f64>| *newest = Some(at.max(newest.unwrap_or(at)));
        if at <= times.latest_usable {
            raise(&mut times.newest_past);
        } else if self.shift_to_now {
            times.first_future.get_or_insert((event.location, at));
        } else {
            return Ok(false);
        }
        raise(&mut times.newest);
        Ok(true)
    }

    /// Emits the events that were held until the whole input was known.
    fn replay(
        &self,
        spool: Spool,
        times: &TimeBounds,
        numbering: &mut Numbering<impl FnMut(u64, Spooled) -> Result<(), CliError>>,
    ) -> Result<(), CliError> {
        // One mistyped year must not push all else into the distant past. But an input that lies
        // wholly in the future is moved back as a whole.
        let newest = times.newest_past.or(times.newest).unwrap_or_default();
        match (times.newest_past, times.first_future) {
            (Some(_), Some((location, at))) if self.strict => {
                self.pass.reject(location, &in_the_future(at))?
            }
            (None, Some(_)) => self.pass.progress.remark(&format!(
                "note: every time is in the future, the newest {}; they are moved back to now",
                format_time(newest)
            )),
            _ => {}
        }
        let now = self.clock.now();
        let mut rejected = None;
        self.pass.replay(spool, |mut event| {
            if let Some(at) = event.at.filter(|_| self.shift_to_now) {
                if at > newest {
                    numbering.skip_future();
                    // A row with several counts is reported once.
                    if rejected.replace(event.location) != Some(event.location) {
                        self.pass.reject(event.location, &in_the_future(at))?;
                    }
                    return Ok(());
                }
                event.at = Some((now - (newest - at)).max(1.0));
            }
            numbering.push(event)
        })
    }
}

fn in_the_future(at: f64) -> String {
    format!("its time, {}, is in the future", format_time(at))
}
