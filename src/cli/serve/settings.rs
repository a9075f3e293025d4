//! The settings of a server. A flag beats a variable, which beats the file.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use serde::Deserialize;

use super::config_file::{self, Rule, secret, texts};
use crate::cli::error::CliError;
use crate::cli::legacy::StandIn;
use crate::decay::HalfLife;
use crate::limits::MIB;
use crate::time::parse_duration;
use crate::wire::{OrNone, Span};
use crate::{Config, Decay, PolicyChange, http};

#[derive(Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::cli) struct Settings {
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, env = "FORGETTABLE_LISTEN", value_name = "ADDR")]
    pub listen: Option<String>,
    /// A TOML file with any of these settings, and policies by name
    #[arg(long, env = "FORGETTABLE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// How to write the log [default: text]
    #[arg(long, env = "FORGETTABLE_LOG_FORMAT", value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
    /// The least that is logged; debug has a line for each request [default: info]
    #[arg(long, env = "FORGETTABLE_LOG_LEVEL", value_name = "LEVEL")]
    pub log_level: Option<LogLevel>,
    /// Serve synthetic clicks and a synthetic catalog, apart from any real data
    #[arg(long, env = "FORGETTABLE_DEMO", value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub demo: Option<bool>,

    /// Use this Redis instead of a private one. Several are a cluster's seeds, or sentinels
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_URL",
        value_name = "URL",
        help_heading = "Redis"
    )]
    #[arg(value_delimiter = ',', hide_env_values = true)]
    #[serde(deserialize_with = "texts")]
    pub redis_url: Vec<String>,
    /// Take the URLs for sentinels, and use the primary of this name
    #[arg(
        long,
        env = "FORGETTABLE_SENTINEL_MASTER",
        value_name = "NAME",
        help_heading = "Redis"
    )]
    sentinel_master: Option<String>,
    /// The user for the servers that hold data, in place of any in the URL
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_USERNAME",
        value_name = "USER",
        help_heading = "Redis"
    )]
    redis_username: Option<String>,
    /// The password for the servers that hold data, in place of any in the URL
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_PASSWORD",
        value_name = "PASSWORD",
        help_heading = "Redis"
    )]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    redis_password: Option<String>,
    /// The certificate authority for rediss://, as a PEM file
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_CA_FILE",
        value_name = "FILE",
        help_heading = "Redis"
    )]
    pub(super) redis_ca_file: Option<PathBuf>,
    /// A client certificate for rediss://, as a PEM file
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_CERT_FILE",
        value_name = "FILE",
        help_heading = "Redis"
    )]
    pub(super) redis_cert_file: Option<PathBuf>,
    /// Its private key, as a PEM file [default: the certificate's file]
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_KEY_FILE",
        value_name = "FILE",
        help_heading = "Redis"
    )]
    pub(super) redis_key_file: Option<PathBuf>,
    /// How long Redis has to answer [default: 3s]
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_TIMEOUT",
        value_name = "DURATION",
        help_heading = "Redis"
    )]
    #[arg(value_parser = span)]
    redis_timeout: Option<Span>,
    /// Acknowledge a write only once this many replicas have it [default: 0]
    #[arg(
        long,
        env = "FORGETTABLE_WAIT_REPLICAS",
        value_name = "N",
        help_heading = "Redis"
    )]
    wait_replicas: Option<u16>,
    /// What every key begins with [default: ft:]
    #[arg(
        long,
        env = "FORGETTABLE_KEY_PREFIX",
        value_name = "PREFIX",
        help_heading = "Redis"
    )]
    pub key_prefix: Option<String>,
    /// Where the private Redis keeps its data [default: ~/.local/share/forgettable]
    #[arg(
        long,
        env = "FORGETTABLE_DATA_DIR",
        value_name = "DIR",
        help_heading = "Redis"
    )]
    pub data_dir: Option<PathBuf>,
    /// When the private Redis flushes to disk [default: everysec]
    #[arg(
        long,
        env = "FORGETTABLE_APPENDFSYNC",
        value_name = "WHEN",
        help_heading = "Redis"
    )]
    pub appendfsync: Option<Fsync>,

    /// 1s or more, or never [default: 1h]
    #[arg(long, env = "FORGETTABLE_HALF_LIFE", value_name = "DURATION", help_heading = NEW)]
    half_life: Option<HalfLife>,
    /// poisson for whole counts, or expected for no noise [default: poisson]
    #[arg(long, env = "FORGETTABLE_DECAY", value_name = "LAW", help_heading = NEW)]
    decay: Option<Decay>,
    /// Let dead bins go, instead of showing none below 1
    #[arg(long, env = "FORGETTABLE_PRUNE", value_name = "BOOL", help_heading = NEW)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    prune: Option<bool>,
    /// Delete a distribution after this long without a write [default: none]
    #[arg(long, env = "FORGETTABLE_EXPIRE_AFTER", value_name = "DURATION", help_heading = NEW)]
    expire_after: Option<OrNone<Span>>,
    /// Past this many bins, drop the smallest [default: 100000]
    #[arg(long, env = "FORGETTABLE_MAX_BINS", value_name = "N", help_heading = NEW)]
    max_bins: Option<u32>,
    /// Keep a slower copy with this half-life, for trending [default: none]
    #[arg(long, env = "FORGETTABLE_BASELINE_HALF_LIFE", value_name = "DURATION", help_heading = NEW)]
    baseline_half_life: Option<OrNone<HalfLife>>,

    /// Make writes need this Bearer token
    #[arg(
        long,
        env = "FORGETTABLE_WRITE_TOKEN",
        value_name = "TOKEN",
        help_heading = "Access"
    )]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    pub write_token: Option<String>,
    /// Make reads need this token or the write token
    #[arg(
        long,
        env = "FORGETTABLE_READ_TOKEN",
        value_name = "TOKEN",
        help_heading = "Access"
    )]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    read_token: Option<String>,
    /// Let pages from this origin call the service; * for any
    #[arg(
        long,
        env = "FORGETTABLE_CORS_ORIGIN",
        value_name = "ORIGIN",
        help_heading = "Access"
    )]
    #[arg(value_delimiter = ',')]
    #[serde(deserialize_with = "texts")]
    cors_origin: Vec<String>,

    /// Threads that serve requests [default: one for each core, less one if Redis is on this machine]
    #[arg(
        long,
        env = "FORGETTABLE_THREADS",
        value_name = "N",
        help_heading = "Limits"
    )]
    pub(super) threads: Option<usize>,
    /// Further connections get a 503 [default: 4096]
    #[arg(
        long,
        env = "FORGETTABLE_MAX_CONNECTIONS",
        value_name = "N",
        help_heading = "Limits"
    )]
    max_connections: Option<usize>,
    /// How long a client may idle, take over a header, or stall in a body [default: 20s]
    #[arg(
        long,
        env = "FORGETTABLE_REQUEST_TIMEOUT",
        value_name = "DURATION",
        help_heading = "Limits"
    )]
    #[arg(value_parser = span)]
    request_timeout: Option<Span>,
    /// How long requests get to finish after SIGTERM [default: 8s]
    #[arg(
        long,
        env = "FORGETTABLE_DRAIN_TIMEOUT",
        value_name = "DURATION",
        help_heading = "Limits"
    )]
    #[arg(value_parser = span)]
    drain_timeout: Option<Span>,
    /// Memory for the bodies of requests under way [default: 640]
    #[arg(
        long,
        env = "FORGETTABLE_BODY_MEMORY_MIB",
        value_name = "MIB",
        help_heading = "Limits"
    )]
    body_memory_mib: Option<u32>,
    /// Memory for cached catalogs [default: 512]
    #[arg(
        long,
        env = "FORGETTABLE_CATALOG_CACHE_MIB",
        value_name = "MIB",
        help_heading = "Limits"
    )]
    catalog_cache_mib: Option<u32>,

    #[arg(skip)]
    policy: Vec<Rule>,
    #[arg(skip)]
    #[serde(skip)]
    pub stand_in: Option<StandIn>,
}

const NEW: &str = "The policy of new distributions";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::cli) enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::cli) enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::cli) enum Fsync {
    Everysec,
    Always,
}

fn span(text: &str) -> crate::Result<Span> {
    parse_duration(text).map(Span)
}

/// Calls a builder's method for each setting that was given.
macro_rules! apply {
    ($builder:ident: $($method:ident($value:expr)),+ $(,)?) => {
        $(for value in IntoIterator::into_iter($value) {
            $builder = $builder.$method(value);
        })+
    };
}

impl Settings {
    /// Fills in from the config file what flags and variables left open, and checks the whole.
    pub(super) fn complete(mut self) -> Result<Self, CliError> {
        // A variable that is set to nothing, as container tools do, means no URL or origin.
        self.redis_url.retain(|url| !url.is_empty());
        self.cors_origin.retain(|origin| !origin.is_empty());
        if let Some(path) = &self.config {
            let file = config_file::read(path)?;
            macro_rules! fill {
                ($($field:ident),+) => {$(self.$field = self.$field.or(file.$field);)+};
            }
            fill!(
                listen,
                log_format,
                log_level,
                demo,
                sentinel_master,
                redis_username,
                redis_password,
                redis_ca_file,
                redis_cert_file,
                redis_key_file,
                redis_timeout,
                wait_replicas,
                key_prefix,
                data_dir,
                appendfsync,
                half_life,
                decay,
                prune,
                expire_after,
                max_bins,
                baseline_half_life,
                write_token,
                read_token,
                threads,
                max_connections,
                request_timeout,
                drain_timeout,
                body_memory_mib,
                catalog_cache_mib
            );
            if self.redis_url.is_empty() {
                self.redis_url = file.redis_url;
            }
            if self.cors_origin.is_empty() {
                self.cors_origin = file.cors_origin;
            }
            self.policy = file.policy;
        }
        if let Some(old) = &self.stand_in {
            self.listen.get_or_insert(old.default_listen.to_owned());
            if self.redis_url.is_empty() {
                self.redis_url.push(old.default_redis_url.to_owned());
            }
        }
        self.config(String::new()).policies()?;
        self.problem()
            .map_or(Ok(self), |problem| Err(CliError::Usage(problem.to_owned())))
    }

    fn problem(&self) -> Option<&'static str> {
        let unusable =
            |token: &String| token.is_empty() || !token.bytes().all(|b| b.is_ascii_graphic());
        let is_origin = |origin: &String| {
            let host = origin
                .trim_end_matches('/')
                .split_once("://")
                .map(|split| split.1);
            origin == "*" || host.is_some_and(|host| !host.is_empty() && !host.contains(['/', '*']))
        };
        let is_zero = |span: Option<Span>| span.is_some_and(|span| span.0.is_zero());
        let private = self.redis_url.is_empty();
        let problems = [
            (
                self.write_token
                    .iter()
                    .chain(&self.read_token)
                    .any(unusable),
                "a token must be printable ASCII with no spaces, and not empty",
            ),
            (
                self.read_token.is_some() && self.write_token.is_none(),
                "--read-token needs --write-token too",
            ),
            (
                !self.cors_origin.iter().all(is_origin),
                "--cors-origin takes * or an origin with no path, such as https://example.com",
            ),
            (
                private && self.sentinel_master.is_some(),
                "--sentinel-master needs the sentinels, each as a --redis-url",
            ),
            (
                self.redis_key_file.is_some() && self.redis_cert_file.is_none(),
                "--redis-key-file needs --redis-cert-file too",
            ),
            (
                private && self.wait_replicas.is_some_and(|replicas| replicas > 0),
                "--wait-replicas needs a --redis-url; the private Redis has no replicas",
            ),
            (
                !private && self.appendfsync.is_some(),
                "--appendfsync is for the private Redis; set it in your own Redis instead",
            ),
            (
                is_zero(self.redis_timeout) || is_zero(self.request_timeout),
                "--redis-timeout and --request-timeout must be above 0",
            ),
            (
                self.max_connections == Some(0) || self.body_memory_mib == Some(0),
                "--max-connections and --body-memory-mib must be above 0",
            ),
            (
                (self.threads).is_some_and(|threads| !(1..=1_024).contains(&threads)),
                "--threads must be from 1 to 1024",
            ),
        ];
        problems
            .into_iter()
            .find(|problem| problem.0)
            .map(|problem| problem.1)
    }

    pub(super) fn config(&self, first_url: String) -> Config {
        let mut policy = PolicyChange::new();
        apply!(policy:
            half_life(self.half_life),
            decay(self.decay),
            prune(self.prune),
            expire_after(self.expire_after.map(|idle| idle.0.map(|span| span.0))),
            max_bins(self.max_bins),
            baseline_half_life(self.baseline_half_life.map(|slow| slow.0)),
        );
        let mut config = Config::new(first_url).default_policy(policy);
        apply!(config:
            another_url(self.redis_url.iter().skip(1)),
            sentinel_master(&self.sentinel_master),
            redis_username(&self.redis_username),
            redis_password(&self.redis_password),
            redis_ca_file(&self.redis_ca_file),
            redis_timeout(self.redis_timeout.map(|span| span.0)),
            wait_replicas(self.wait_replicas.map(usize::from)),
            key_prefix(&self.key_prefix),
            catalog_cache_bytes(self.catalog_cache_mib.map(bytes)),
        );
        if let Some(certificate) = &self.redis_cert_file {
            let key = self.redis_key_file.as_ref().unwrap_or(certificate);
            config = config.redis_client_certificate(certificate, key);
        }
        (self.policy.iter()).fold(config, |config, Rule(glob, change)| {
            config.policy_for(glob, *change)
        })
    }

    pub(super) fn http_options(&self) -> http::Options {
        let mut options = http::Options::new();
        options.dialect = self.stand_in.as_ref().map(|old| old.dialect.clone());
        apply!(options:
            write_token(&self.write_token),
            read_token(&self.read_token),
            cors_origin(&self.cors_origin),
            max_connections(self.max_connections),
            request_timeout(self.request_timeout.map(|span| span.0)),
            drain_timeout(self.drain_timeout.map(|span| span.0)),
            body_memory_bytes(self.body_memory_mib.map(bytes)),
        );
        options
    }
}

fn bytes(mebibytes: u32) -> usize {
    (mebibytes as usize).saturating_mul(MIB)
}
