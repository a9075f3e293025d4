//! Reading the tokens, policies and alerts of the config file again at SIGHUP.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::spawn_blocking;

use super::settings::Settings;
use crate::console::error::CliError;
use crate::service::Service;
use crate::web::app::App;

/// The SIGHUPs that ask for a reload.
pub(super) struct Hangups {
    signal: Option<Signal>,
    had_terminal: bool,
}

impl Hangups {
    /// A drop-in service with no config file takes the signal as the old program did.
    pub(super) fn listen(settings: &Settings) -> io::Result<Self> {
        let is_wanted = settings.legacy.is_none() || settings.config.is_some();
        let signal = is_wanted.then(|| signal(SignalKind::hangup()));
        Ok(Self {
            signal: signal.transpose()?,
            had_terminal: io::stderr().is_terminal(),
        })
    }

    /// Waits for the next. Returns false if it came because the server's terminal has closed, since
    /// nobody would then be left to stop it. `nohup` takes the terminal away beforehand.
    pub(super) async fn next(&mut self) -> bool {
        let Some(signal) = &mut self.signal else {
            return std::future::pending().await;
        };
        signal.recv().await;
        !self.had_terminal || io::stderr().is_terminal()
    }
}

/// Puts the file's tokens and policies in force, and returns its settings. Whatever can fail comes
/// first, so that a bad file changes nothing.
pub(super) async fn reload(
    started: &Arc<Settings>,
    service: &Service,
    app: &App,
) -> Result<Settings, CliError> {
    let started = started.clone();
    let reading = spawn_blocking(move || started.read_again()).await;
    let fresh = reading.map_err(|error| CliError::Usage(error.to_string()))??;
    let policies = fresh.config(String::new()).policies()?;
    service.counts.replace_policies(policies);
    app.replace_tokens(fresh.http_options());
    Ok(fresh)
}
