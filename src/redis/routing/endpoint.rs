//! Where a Redis server is, and how to sign in to it.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use redis::{ConnectionAddr, ConnectionInfo, IntoConnectionInfo};
use tokio_rustls::TlsConnector;

use super::certificates::Certificates;
use super::setting::SettingName;
use crate::error::{Error, Result};

const TLS_SCHEMES: [&str; 2] = ["rediss", "valkeys"];

/// How to reach Redis. It holds passwords, so it has no `Debug`.
#[derive(Clone)]
pub(crate) struct RedisSettings {
    pub urls: Vec<String>,
    pub sentinel_master: Option<String>,
    /// For the servers that hold data, in place of those in the URLs.
    pub username: Option<String>,
    pub password: Option<String>,
    pub certificates: Certificates,
    /// `None` waits for every replica that is in service.
    pub wait_replicas: Option<usize>,
    pub allow_eviction: bool,
    pub timeout: Duration,
    pub setting_name: SettingName,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Address {
    Tcp(String, u16),
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(out, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(out, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(out),
        }
    }
}

impl Address {
    /// The address of a node that this server announced. An empty host, or `?`, means that the
    /// node is on the same host as this server.
    pub(super) fn announced(&self, host: &str, port: u16) -> Self {
        match (host, self) {
            ("" | "?", Self::Tcp(own, _)) => Self::Tcp(own.clone(), port),
            _ => Self::Tcp(host.trim_matches(['[', ']']).to_owned(), port),
        }
    }
}

/// What follows the scheme, if the URL asks for TLS.
fn after_tls_scheme(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let is_scheme = |known: &&str| known.eq_ignore_ascii_case(scheme);
    TLS_SCHEMES.iter().any(is_scheme).then_some(rest)
}

fn parse_url(url: &str) -> Option<(Address, ConnectionInfo)> {
    // The `redis` crate is built without TLS, and would refuse such a scheme.
    let secure = after_tls_scheme(url);
    let plain = secure.map_or_else(|| url.to_owned(), |rest| format!("redis://{rest}"));
    let info = plain.into_connection_info().ok()?;
    let address = match info.addr() {
        ConnectionAddr::Tcp(host, port) => Address::Tcp(host.clone(), *port),
        ConnectionAddr::Unix(path) => Address::Unix(path.clone()),
        _ => return None,
    };
    Some((address, info))
}

/// Whether a Redis URL names a server on this machine.
pub(crate) fn is_local(url: &str) -> bool {
    parse_url(url).is_some_and(|(address, _)| match address {
        Address::Tcp(host, _) => {
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Address::Unix(_) => true,
    })
}

#[derive(Clone)]
pub(super) struct Endpoint {
    pub address: Address,
    pub tls: Option<TlsConnector>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub database: i64,
    pub is_sentinel: bool,
    /// A sentinel named this server as the primary, so it must not be used if it is a replica.
    pub named_by_sentinel: bool,
    pub setting_name: SettingName,
}

impl RedisSettings {
    /// The servers that the URLs name.
    pub(super) fn seeds(&self) -> Result<Vec<Endpoint>> {
        if self.urls.is_empty() {
            return Err(Error::invalid("no Redis URL was given"));
        }
        let seeds = self.urls.iter().map(|url| self.endpoint(url));
        seeds.collect()
    }

    /// A server that holds data, reached in the same way as `seed`.
    pub(super) fn data_endpoint(&self, seed: &Endpoint, address: Address) -> Endpoint {
        Endpoint {
            address,
            username: self.username.clone().or_else(|| seed.username.clone()),
            password: self.password.clone().or_else(|| seed.password.clone()),
            is_sentinel: false,
            named_by_sentinel: self.sentinel_master.is_some(),
            ..seed.clone()
        }
    }

    fn hosts(&self) -> Vec<String> {
        let host = |url: &String| match parse_url(url)?.0 {
            Address::Tcp(host, _) => Some(host),
            Address::Unix(_) => None,
        };
        self.urls.iter().filter_map(host).collect()
    }

    fn endpoint(&self, url: &str) -> Result<Endpoint> {
        // The URL is never quoted, since it may hold a password.
        let malformed = || {
            Error::invalid(
                "a Redis URL is malformed; write redis://[user:password@]host[:port][/db], \
                 rediss:// for TLS or unix:///path, with any of @:/?#%, in the password \
                 percent-encoded",
            )
        };
        let (address, info) = parse_url(url).ok_or_else(malformed)?;
        let secure = after_tls_scheme(url).is_some();
        if !secure && self.certificates.any_given() {
            return Err(Error::invalid(
                "certificates were given for Redis, but only a rediss:// URL uses TLS",
            ));
        }
        let login = info.redis_settings();
        let seed = Endpoint {
            address,
            tls: secure
                .then(|| self.certificates.connector(self.hosts(), self.setting_name))
                .transpose()?,
            username: login.username().map(str::to_owned),
            password: login.password().map(str::to_owned),
            database: login.db(),
            is_sentinel: true,
            named_by_sentinel: false,
            setting_name: self.setting_name,
        };
        Ok(match self.sentinel_master {
            Some(_) => seed,
            None => self.data_endpoint(&seed, seed.address.clone()),
        })
    }
}
