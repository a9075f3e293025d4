//! Standing in for pyforget: its flags here, and its routes in the file beside this.

mod routes;

pub(super) use routes::add_routes;

use super::flags::{FlagKind, Flags};

pub(crate) const USAGE: &str = "\
Usage: forgettable pyforget [FLAGS]

  --port PORT      The port to listen on (default 8000)
  --listen ADDR    The host, or host:port, to listen on (default 127.0.0.1)
  --redis-url URL  Its Redis (default redis://localhost:6379/2)

Tornado's logging flags are accepted and ignored.
The flags and variables of `forgettable serve` work too, such as --write-token.
An address beyond loopback needs a token, or --allow-open.";

pub(crate) fn port(flags: &Flags) -> Result<Option<u16>, String> {
    flags.parsed("port", |text| text.parse().ok())
}

pub(crate) fn flag_kind(name: &str) -> Option<FlagKind> {
    match name.replace('-', "_").as_str() {
        "port" => Some(FlagKind::Value),
        // Tornado takes a value only after `=`, as a switch does.
        "logging" | "log_to_stderr" => Some(FlagKind::Switch),
        other if other.starts_with("log_file_") || other.starts_with("log_rotate_") => {
            Some(FlagKind::Switch)
        }
        _ => None,
    }
}

/// `--port` beats a port in `--listen`.
pub(crate) fn listen(address: Option<&str>, port: Option<u16>) -> Option<String> {
    let Some(address) = address else {
        return port.map(|port| format!("127.0.0.1:{port}"));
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
        assert_eq!(listen(None, Some(1)).unwrap(), "127.0.0.1:1");
        assert_eq!(listen(Some("[::1]"), None).unwrap(), "[::1]:8000");
        assert_eq!(listen(Some("localhost:2"), None).unwrap(), "localhost:2");
        assert_eq!(listen(Some("localhost:2"), Some(1)).unwrap(), "localhost:1");
    }
}
