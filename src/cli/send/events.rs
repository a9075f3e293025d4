//! Turns rows into events that the server will accept, for `ingest` and `feedback`.

use std::sync::Arc;

use super::watch_probe::WatchProbe;
use crate::cli::error::CliError;
use crate::cli::input::Place;
use crate::cli::pass::{EventReader, InputPass, Skip};
use crate::cli::spool::{Spool, Spooled};
use crate::client::Client;
use crate::limits::{CLOCK_SKEW_SECONDS, check_by};
use crate::time::{format_time, system_now};

/// Counts decay by Redis's clock, so that is the "now" that times are checked and shifted by.
/// The default is this machine's clock.
#[derive(Default)]
pub(super) struct ServerClock {
    ahead_seconds: f64,
}

impl ServerClock {
    /// Also the first contact: a wrong --url fails here, at once.
    pub(super) fn ask(client: &Client) -> Result<Self, CliError> {
        let as_of = match client.server_time() {
            Ok(now) => Some(now),
            // The first batch will wait for Redis.
            Err(error) if error.status() == Some(503) => None,
            Err(error) => return Err(error.into()),
        };
        Ok(Self {
            ahead_seconds: as_of.map_or(0.0, |as_of| as_of - system_now()),
        })
    }

    fn now(&self) -> f64 {
        system_now() + self.ahead_seconds
    }
}

/// The events of an input, and how they are to be checked, shifted and ordered.
pub(in crate::cli) struct Events {
    pub pass: Arc<InputPass>,
    pub(super) clock: ServerClock,
    pub(super) strict: bool,
    pub(super) shift_to_now: bool,
    pub sort: bool,
    pub probe: Option<WatchProbe>,
}

/// What is known of the times so far.
#[derive(Default)]
struct Times {
    /// No later time is usable. It is taken from the clock only when an event passes it.
    latest_usable: f64,
    newest: Option<f64>,
    newest_past: Option<f64>,
    first_future: Option<(Place, f64)>,
}

impl Events {
    /// Gives `emit` every event, in the order in which they are to be counted. Returns the time of
    /// the newest, and its age, unless the times were shifted.
    pub(in crate::cli) fn produce(
        mut self,
        reader: &impl EventReader,
        mut emit: impl FnMut(Spooled) -> Result<(), CliError>,
    ) -> Result<Option<(f64, f64)>, CliError> {
        let reads_all_first = self.strict || self.shift_to_now || self.sort;
        // A pipe may never end, so it is sorted only if it is read to its end in any case.
        let can_sort = reads_all_first || self.pass.input.size().is_some();
        let mut probe = self.probe.take().filter(|_| can_sort && !self.sort);
        let mut held = match self.sort {
            true => Some(Spool::sorted()),
            false => (reads_all_first || probe.is_some()).then(Spool::default),
        };
        let (mut times, mut total) = (Times::default(), 0);
        self.pass.run(|place, record| {
            reader.read(&self.pass, place, record, |event| {
                self.check(&event, &mut times)?;
                total += 1;
                if let Some((asked, spool)) = probe.as_mut().zip(held.as_mut())
                    && let Some(sorts) = asked.observe(event.texts[0])?
                {
                    (probe, spool.sorts) = (None, sorts);
                    if let Some(spool) = held.take_if(|_| !sorts && !reads_all_first) {
                        spool.replay(&mut emit)?;
                    }
                }
                match &mut held {
                    Some(spool) => Ok(spool.push(&event)?),
                    None => Ok(emit(event)?),
                }
            })
        })?;
        if let Some(spool) = held {
            self.pass.progress.count_events(total);
            self.replay(spool, &times, emit)?;
        }
        let newest = times.newest.filter(|_| !self.shift_to_now);
        Ok(newest.map(|newest| (newest, self.clock.now() - newest)))
    }

    fn check(&self, event: &Spooled, times: &mut Times) -> Result<(), Skip> {
        event.by.map_or(Ok(()), check_by)?;
        let Some(at) = event.at else { return Ok(()) };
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
            times.first_future.get_or_insert((event.place, at));
        } else {
            return Err(in_the_future(at).into());
        }
        raise(&mut times.newest);
        Ok(())
    }

    /// Emits the events that were held until the whole input was known.
    fn replay(
        &self,
        spool: Spool,
        times: &Times,
        mut emit: impl FnMut(Spooled) -> Result<(), CliError>,
    ) -> Result<(), CliError> {
        // One mistyped year must not push all else into the distant past. But an input that lies
        // wholly in the future is moved back as a whole.
        let newest = times.newest_past.or(times.newest).unwrap_or_default();
        match (times.newest_past, times.first_future) {
            (Some(_), Some((place, at))) if self.strict => {
                self.pass.reject(place, &in_the_future(at))?
            }
            (None, Some(_)) => self.pass.progress.remark(&format!(
                "note: every time is in the future, the newest {}; they are moved back to now",
                format_time(newest)
            )),
            _ => {}
        }
        let (now, mut replayed, mut rejected) = (self.clock.now(), 0_u64, None);
        spool.replay(|mut event| {
            replayed += 1;
            if replayed.is_multiple_of(1_024) {
                self.pass.progress.bar.set_position(replayed);
            }
            if let Some(at) = event.at.filter(|_| self.shift_to_now) {
                if at > newest {
                    // A row with several counts is reported once.
                    return match rejected.replace(event.place) == Some(event.place) {
                        true => Ok(()),
                        false => self.pass.reject(event.place, &in_the_future(at)),
                    };
                }
                event.at = Some((now - (newest - at)).max(1.0));
            }
            emit(event)
        })
    }
}

fn in_the_future(at: f64) -> String {
    format!("its time, {}, is in the future", format_time(at))
}
