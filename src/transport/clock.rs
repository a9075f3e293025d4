//! An estimate of the server's clock. Counts fade by that clock, so a machine whose own is wrong
//! would otherwise send events that are faded, or refused.

use std::time::{Duration, Instant};

use super::Client;
use super::error::Result;
use super::retry::{Resend, Wait};
use crate::time::system_now;

const MEASURE_EVERY: Duration = Duration::from_secs(60);
/// A smaller change in the offset is taken for the noise of measuring it.
const NOISE_SECONDS: f64 = 0.25;

/// It agrees with this machine's clock until it has been measured.
#[derive(Clone, Copy)]
pub(crate) struct ServerClock {
    ask: fn(&Client) -> Result<f64>,
    /// How far it is ahead of this machine's clock.
    pub(super) offset_seconds: f64,
    pub(super) measured: Option<Instant>,
}

impl ServerClock {
    /// `ask` requests the server's time, in Unix seconds.
    pub(crate) fn new(ask: fn(&Client) -> Result<f64>) -> Self {
        Self {
            ask,
            offset_seconds: 0.0,
            measured: None,
        }
    }

    pub(crate) fn now(&self) -> f64 {
        system_now() + self.offset_seconds
    }

    pub(super) fn is_stale(&self) -> bool {
        self.measured.is_none_or(|at| at.elapsed() >= MEASURE_EVERY)
    }

    /// Events wait for the answer, so the request is retried as they are.
    pub(super) fn measure(&mut self, client: &Client, wait: impl Wait) -> Result<()> {
        // The server read its clock at some moment of the round trip, which bounds the offset.
        let (least, most) = client.retry.run(Resend::Always, wait, |timeout| {
            let once = client.clone().retry_for(Duration::ZERO).timeout(timeout);
            let sent = system_now();
            let server_time = (self.ask)(&once)?;
            Ok((server_time - system_now(), server_time - sent))
        })?;
        if !(least - NOISE_SECONDS..=most + NOISE_SECONDS).contains(&self.offset_seconds) {
            self.offset_seconds = (least + most) / 2.0;
        }
        self.measured = Some(Instant::now());
        Ok(())
    }

    /// Measures it as a command's first request, which fails at once if no server is at the URL.
    #[cfg(feature = "cli")]
    pub(crate) fn measure_at_start(&mut self, client: &Client) -> Result<()> {
        let mut sleep = client.retry.sleep();
        let mut has_connected = false;
        self.measure(client, |error: &super::error::Error, pause| {
            has_connected |= error.status().is_some() || error.is_answer_lost;
            if !has_connected {
                return std::ops::ControlFlow::Break(());
            }
            sleep(error, pause)
        })
    }
}
