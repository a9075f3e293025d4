//! Finds out whether a run feeds a distribution that needs its events in time order: one with
//! `watch` or `once_per`.

use std::time::{Duration, Instant};

use crate::cli::error::CliError;
use crate::cli::print;
use crate::client::Client;

/// Each name costs a request, and the events wait meanwhile, so only the first few are asked about.
const MOST_NAMES: usize = 32;
const MOST_EVENTS: u64 = 1_000;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub(in crate::cli) struct WatchProbe {
    client: Client,
    retry_for: Duration,
    names: Vec<String>,
    events: u64,
}

impl WatchProbe {
    pub(in crate::cli) fn new(client: Client, retry_for: Duration) -> Self {
        Self {
            client,
            retry_for,
            names: Vec::new(),
            events: 0,
        }
    }

    /// Takes the name of the next event. Says whether to sort, as soon as that is known.
    pub(super) fn observe(&mut self, name: &str) -> Result<Option<bool>, CliError> {
        self.events += 1;
        if !self.names.iter().any(|asked| asked == name) {
            if self.needs_order(name)? {
                return Ok(Some(true));
            }
            self.names.push(name.to_owned());
        }
        Ok((self.names.len() >= MOST_NAMES || self.events >= MOST_EVENTS).then_some(false))
    }

    /// An outage is never taken for "no": `--resume-after` needs each run to choose the same order.
    fn needs_order(&self, name: &str) -> Result<bool, CliError> {
        let (started, mut is_first) = (Instant::now(), true);
        loop {
            let error = match self.client.policy_or_default(name) {
                Ok(policy) => return Ok(policy.watch.or(policy.once_per).is_some()),
                // A server of release 0.1.0 refuses the question, and so may a proxy.
                Err(error) if !error.is_transient() => return Ok(false),
                Err(error) => CliError::from(error),
            };
            if started.elapsed() >= self.retry_for {
                return Err(error);
            }
            if std::mem::take(&mut is_first) {
                print::remark(&format!("trying again: {error}"));
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }
}
