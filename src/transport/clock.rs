//! Comparing this machine's clock with the server's, which counts fade by.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Client;
use super::error::Result;
use super::retry::{Resend, Wait};
use crate::time::system_now;

impl Client {
    /// The least and the most seconds by which the server's clock is ahead: it was read at some
    /// moment of the round trip. Events wait for the answer, so it is retried as they are.
    pub(crate) fn clock_lead(&self, wait: impl Wait) -> Result<RangeInclusive<f64>> {
        self.retrying(Resend::Always, wait, |timeout| {
            let once = self.clone().retry_for(Duration::ZERO).timeout(timeout);
            let before = system_now();
            let now = once.server_time()?;
            Ok(now - system_now()..=now - before)
        })
    }

    /// The least of those, as a command's first request. It fails at once if no server is at the URL.
    #[cfg(feature = "cli")]
    pub(crate) fn seconds_ahead(&self) -> Result<f64> {
        let mut sleep = self.sleeping();
        let mut is_in_touch = false;
        let lead = self.clock_lead(|error: &super::error::Error, pause| {
            is_in_touch |= error.status().is_some() || error.is_answer_lost;
            if !is_in_touch {
                return std::ops::ControlFlow::Break(());
            }
            sleep(error, pause)
        })?;
        Ok(*lead.start())
    }
}
