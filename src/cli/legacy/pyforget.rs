//! The `pyforget` command.

use super::flags::{Flags, Takes};
use super::{StandIn, Words};
use crate::cli::error::CliError;
use crate::cli::{print, serve};
use crate::http::Dialect;
use crate::legacy::{self, Program};

const USAGE: &str = "\
Usage: forgettable pyforget [FLAGS]

  --port PORT      The port to listen on (default 8000)
  --listen ADDR    The host, or host:port, to listen on (default 0.0.0.0, every interface)
  --redis-url URL  Its Redis (default redis://localhost:6379/2)

Tornado's logging flags are accepted and ignored.
The flags and variables of `forgettable serve` work too, such as --write-token.";

pub(in crate::cli) fn run(words: &Words) -> Result<(), CliError> {
    let misused = |problem| CliError::Usage(format!("{problem}\n{USAGE}"));
    let flags = Flags::parse(&words.words, takes).map_err(misused)?;
    if flags.wants_help {
        return print::line(USAGE);
    }
    let port = flags
        .parsed("port", |text| text.parse::<u16>().ok())
        .map_err(misused)?;
    let mut settings = flags.settings;
    settings.listen = listen(settings.listen.as_deref(), port);
    settings.stand_in = Some(StandIn {
        dialect: Dialect {
            program: Program::Pyforget,
            policy: legacy::pyforget_policy()?,
            exit: None,
        },
        default_listen: "0.0.0.0:8000",
        default_redis_url: "redis://localhost:6379/2",
    });
    serve::run(settings)
}

fn takes(name: &str) -> Option<Takes> {
    match name.replace('-', "_").as_str() {
        "port" => Some(Takes::Value),
        // Tornado takes a value only after `=`, as a switch does.
        "logging" | "log_to_stderr" => Some(Takes::Switch),
        other if other.starts_with("log_file_") || other.starts_with("log_rotate_") => {
            Some(Takes::Switch)
        }
        _ => None,
    }
}

/// `--port` beats a port in `--listen`.
fn listen(address: Option<&str>, port: Option<u16>) -> Option<String> {
    let Some(address) = address else {
        return port.map(|port| format!("0.0.0.0:{port}"));
    };
    let split = address.rsplit_once(':');
    let split = split.and_then(|(host, own)| Some((host, own.parse().ok()?)));
    let (host, own_port) = split.unwrap_or((address, 8_000));
    Some(format!("{host}:{}", port.unwrap_or(own_port)))
}

#[cfg(test)]
mod tests {
    use super::listen;

    #[test]
    fn a_host_and_a_port_combine() {
        assert_eq!(listen(None, None), None);
        assert_eq!(listen(None, Some(1)).unwrap(), "0.0.0.0:1");
        assert_eq!(listen(Some("[::1]"), None).unwrap(), "[::1]:8000");
        assert_eq!(listen(Some("localhost:2"), None).unwrap(), "localhost:2");
        assert_eq!(listen(Some("localhost:2"), Some(1)).unwrap(), "localhost:1");
    }
}
