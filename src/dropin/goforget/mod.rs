//! Standing in for goforget: its flags here, and its routes in the files beside this.

mod number;
mod query;
mod routes;

use number::parse_go_float;
pub(super) use routes::{add_routes, no_route};

use super::flags::{FlagKind, Flags};
use super::policies::goforget_policy;
use crate::counts::model::Policy;

pub(crate) const VERSION: &str = "goforget: v0.4.5";
pub(crate) const USAGE: &str = "\
Usage: forgettable goforget [FLAGS]

  -http ADDR          Where to listen (default 127.0.0.1:8080); :PORT is every interface
  -redis-host H:P:DB  Redis as host:port:db (default localhost:6379:1)
  -redis-uri URI      Redis as redis://[:password@]host[:port][/db]; beats -redis-host
  -default-rate RATE  Counts that each bin loses a second; 0 for none (default 0.5)
  -prune=BOOL         Whether a bin may reach 0, or stops at 1 (default true)
  -expire-sigma N     How long a distribution outlives its largest bin (default 2)
  -nworkers N         Accepted and ignored
  -allow-exit         Let a request for /exit from loopback stop the server
  -version            Print the version of goforget that this stands in for

The flags and variables of `forgettable serve` work too, such as -write-token.
An address beyond loopback needs a token, or -allow-open.";

pub(crate) fn wants_version(flags: &Flags) -> Result<bool, String> {
    Ok(flags.parsed("version", go_bool)? == Some(true))
}

pub(super) fn listen(flags: &Flags) -> Option<String> {
    given(flags, "http").map(str::to_owned)
}

pub(crate) fn redis_url(flags: &Flags) -> Result<Option<String>, String> {
    match given(flags, "redis-uri") {
        Some(uri) => Ok(Some(without_user(uri))),
        None => given(flags, "redis-host").map(url_of_host).transpose(),
    }
}

fn given<'a>(flags: &'a Flags, name: &str) -> Option<&'a str> {
    flags.text(name).filter(|value| !value.is_empty())
}

pub(crate) fn flag_kind(name: &str) -> Option<FlagKind> {
    match name {
        "prune" | "version" | "allow-exit" => Some(FlagKind::Switch),
        "http" | "redis-host" | "redis-uri" | "default-rate" | "nworkers" | "expire-sigma" => {
            Some(FlagKind::Value)
        }
        _ => None,
    }
}

pub(super) fn policy(flags: &Flags) -> Result<Policy, String> {
    let rate = flags.parsed("default-rate", parse_go_float)?;
    let sigma = flags.parsed("expire-sigma", parse_go_float)?;
    let prune = flags.parsed("prune", go_bool)?.unwrap_or(true);
    goforget_policy(rate, sigma, prune).map_err(|error| error.to_string())
}

pub(super) fn allows_exit(flags: &Flags) -> Result<bool, String> {
    Ok(flags.parsed("allow-exit", go_bool)? == Some(true))
}

fn go_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

fn url_of_host(raw: &str) -> Result<String, String> {
    match raw.split(':').collect::<Vec<_>>()[..] {
        ["", port, database] => Ok(format!("redis://localhost:{port}/{database}")),
        [host, port, database] => Ok(format!("redis://{host}:{port}/{database}")),
        _ => Err("-redis-host takes host:port:db".to_owned()),
    }
}

/// goforget ignores the user, and hosting services used to put a made-up one there.
fn without_user(uri: &str) -> String {
    let login = uri
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?)));
    match login {
        Some((scheme, (login, address))) => match login.split_once(':') {
            Some((_, password)) => format!("{scheme}://:{password}@{address}"),
            None => format!("{scheme}://{address}"),
        },
        None => uri.to_owned(),
    }
}
