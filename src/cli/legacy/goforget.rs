//! The `goforget` command.

use std::sync::Arc;

use super::flags::{Flags, Takes};
use super::{StandIn, Words};
use crate::cli::error::CliError;
use crate::cli::{print, serve};
use crate::http::Dialect;
use crate::legacy::{self, Program, parse_go_float};

const USAGE: &str = "\
Usage: forgettable goforget [FLAGS]

  -http ADDR          Where to listen (default :8080, which is every interface)
  -redis-host H:P:DB  Redis as host:port:db (default localhost:6379:1)
  -redis-uri URI      Redis as redis://[:password@]host[:port][/db]; beats -redis-host
  -default-rate RATE  Counts that each bin loses a second; 0 for none (default 0.5)
  -prune=BOOL         Whether a bin may reach 0, or stops at 1 (default true)
  -expire-sigma N     How long a distribution outlives its largest bin (default 2)
  -nworkers N         Accepted and ignored
  -allow-exit         Let a request for /exit from loopback stop the server
  -version            Print the version of goforget that this stands in for

The flags and variables of `forgettable serve` work too, such as -write-token.";

pub(in crate::cli) fn run(words: &Words) -> Result<(), CliError> {
    let misused = |problem| CliError::Flags(format!("{problem}\n{USAGE}"));
    let flags = Flags::parse(&words.words, takes).map_err(misused)?;
    if flags.wants_help {
        print::remark(USAGE);
        return Ok(());
    }
    let dialect = dialect(&flags).map_err(misused)?;
    if flags.parsed("version", go_bool).map_err(misused)? == Some(true) {
        return print::line("goforget: v0.4.5");
    }
    let given = |name| flags.text(name).filter(|value| !value.is_empty());
    let redis_url = match (given("redis-uri"), given("redis-host")) {
        (Some(uri), _) => Some(without_user(uri)),
        (None, Some(host)) => Some(url_of_host(host)?),
        (None, None) => None,
    };
    let listen = given("http").map(str::to_owned);

    let mut settings = flags.settings;
    settings.listen = listen.or(settings.listen);
    settings.redis_url = redis_url.map_or(settings.redis_url, |url| vec![url]);
    settings.stand_in = Some(StandIn {
        dialect,
        default_listen: ":8080",
        default_redis_url: "redis://localhost:6379/1",
    });
    serve::run(settings)
}

fn takes(name: &str) -> Option<Takes> {
    match name {
        "prune" | "version" | "allow-exit" => Some(Takes::Switch),
        "http" | "redis-host" | "redis-uri" | "default-rate" | "nworkers" | "expire-sigma" => {
            Some(Takes::Value)
        }
        _ => None,
    }
}

fn dialect(flags: &Flags) -> Result<Dialect, String> {
    flags.parsed("nworkers", |text| text.parse::<i64>().ok())?;
    let rate = flags.parsed("default-rate", parse_go_float)?;
    let sigma = flags.parsed("expire-sigma", parse_go_float)?;
    let policy = legacy::goforget_policy(
        rate.unwrap_or(legacy::GOFORGET_RATE),
        sigma.unwrap_or(legacy::GOFORGET_EXPIRE_SIGMA),
        flags.parsed("prune", go_bool)?.unwrap_or(true),
    );
    let allows_exit = flags.parsed("allow-exit", go_bool)?.unwrap_or(false);
    Ok(Dialect {
        program: Program::Goforget,
        policy: policy.map_err(|error| error.to_string())?,
        exit: allows_exit.then(Arc::default),
    })
}

fn go_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

fn url_of_host(raw: &str) -> Result<String, CliError> {
    match raw.split(':').collect::<Vec<_>>()[..] {
        ["", port, database] => Ok(format!("redis://localhost:{port}/{database}")),
        [host, port, database] => Ok(format!("redis://{host}:{port}/{database}")),
        _ => Err(CliError::Usage("-redis-host takes host:port:db".to_owned())),
    }
}

/// goforget ignores the user, and hosting services used to put a made-up one there.
fn without_user(uri: &str) -> String {
    let login = uri
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?)));
    match login {
        Some((scheme, (login, place))) => match login.split_once(':') {
            Some((_, password)) => format!("{scheme}://:{password}@{place}"),
            None => format!("{scheme}://{place}"),
        },
        None => uri.to_owned(),
    }
}
