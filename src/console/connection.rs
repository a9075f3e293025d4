//! How the client commands reach the server.

use std::time::Duration;

use super::print;
use crate::time::parse_duration;
use crate::transport::Client;
use crate::transport::retry::LONGEST_RETRY;

/// The flags that every client command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub(crate) struct ServerArgs {
    /// Where the server listens
    #[arg(
        long,
        env = "FORGETTABLE_URL",
        hide_env_values = true,
        default_value = "http://127.0.0.1:8080"
    )]
    url: String,
    /// The read or write token, if the server asks for one
    #[arg(long, env = "FORGETTABLE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// How long the server may be silent. A transfer that keeps moving has no limit
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_timeout)]
    timeout: Duration,
    /// How long to keep trying in an outage, up to 5m
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_retry)]
    retry_for: Duration,
    /// Print JSON instead of text for people
    #[arg(long)]
    pub json: bool,
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    match parse_duration(text) {
        Ok(Duration::ZERO) => Err("it must be over 0".to_owned()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

fn parse_retry(text: &str) -> Result<Duration, String> {
    match parse_duration(text) {
        Ok(duration) if duration <= LONGEST_RETRY => Ok(duration),
        Ok(_) => Err("the limit is 5m; a later retry could count twice".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

impl ServerArgs {
    pub(crate) fn client(&self) -> Client {
        let client = Client::new(&self.url)
            .timeout(self.timeout)
            .retry_for(self.retry_for)
            .on_retry(|error| print::remark(&format!("trying again: {error}")));
        self.token.iter().fold(client, Client::token)
    }
}
