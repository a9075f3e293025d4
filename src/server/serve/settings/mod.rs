//! The settings of a server, each as a flag, a variable and a key of the config file.

mod default_policy;
mod exposure;
mod resolve;
mod sources;
mod tokens;

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::BoolishValueParser;
pub(super) use default_policy::DefaultPolicy;
use serde::Deserialize;
use sources::Sources;
use tokens::TokenTable;

use super::config_file::{Rule, texts};
use crate::api::json::secret;
use crate::dropin::LegacyServer;
use crate::time::json::DurationValue;
use crate::watch::alerts::Destination;

#[derive(Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    // It must come first, because clap removes each value from its matches as it reads it.
    #[command(flatten)]
    #[serde(skip)]
    pub sources: Sources,
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, env = "FORGETTABLE_LISTEN", value_name = "ADDR")]
    pub listen: Option<String>,
    /// A TOML file with any of these settings, policies by name, tokens and alerts
    #[arg(long, env = "FORGETTABLE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// How to write the log [default: text]
    #[arg(long, env = "FORGETTABLE_LOG_FORMAT", value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
    /// The least that is logged; debug has a line for each request [default: info]
    #[arg(long, env = "FORGETTABLE_LOG_LEVEL", value_name = "LEVEL")]
    pub log_level: Option<LogLevel>,
    /// Serve synthetic clicks and a synthetic catalog. It uses no Redis of yours, unless --redis-url is given as a flag
    #[arg(long, env = "FORGETTABLE_DEMO", value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub demo: Option<bool>,
    /// Send the demo's anomalies to the [[alert]] receivers of the config file
    #[arg(long, env = "FORGETTABLE_DEMO_ALERTS", value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    demo_alerts: Option<bool>,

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
    /// A name in the certificates of rediss:// servers, if that is not the URL's host
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_TLS_NAME",
        value_name = "NAME",
        help_heading = "Redis"
    )]
    redis_tls_name: Option<String>,
    /// How long Redis has to answer [default: 3s]
    #[arg(
        long,
        env = "FORGETTABLE_REDIS_TIMEOUT",
        value_name = "DURATION",
        help_heading = "Redis"
    )]
    redis_timeout: Option<DurationValue>,
    /// Acknowledge a write only once this many replicas have it [default: all that are in service]
    #[arg(
        long,
        env = "FORGETTABLE_WAIT_REPLICAS",
        value_name = "N",
        help_heading = "Redis"
    )]
    wait_replicas: Option<u16>,
    /// Use a Redis that may evict keys, which loses data when it is full
    #[arg(
        long,
        env = "FORGETTABLE_ALLOW_EVICTION",
        value_name = "BOOL",
        help_heading = "Redis"
    )]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    allow_eviction: Option<bool>,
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

    #[command(flatten)]
    #[serde(skip)]
    pub(super) default_policy: DefaultPolicy,

    /// A Bearer token for everything. Without it only counts, catalogs and anomalies can be read
    #[arg(
        long,
        env = "FORGETTABLE_WRITE_TOKEN",
        value_name = "TOKEN",
        help_heading = "Access"
    )]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    write_token: Option<String>,
    /// A token for those reads, which then need one too
    #[arg(
        long,
        env = "FORGETTABLE_READ_TOKEN",
        value_name = "TOKEN",
        help_heading = "Access"
    )]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    read_token: Option<String>,
    /// Start even with no token on an address beyond loopback, or with a stray variable that looks like a token
    #[arg(
        long,
        env = "FORGETTABLE_ALLOW_OPEN",
        value_name = "BOOL",
        help_heading = "Access"
    )]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    allow_open: Option<bool>,
    /// Answer requests with no token under this host name, besides localhost and IP addresses
    #[arg(
        long,
        env = "FORGETTABLE_ALLOW_HOST",
        value_name = "HOST",
        help_heading = "Access"
    )]
    #[arg(value_delimiter = ',')]
    #[serde(deserialize_with = "texts")]
    allow_host: Vec<String>,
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
    request_timeout: Option<DurationValue>,
    /// How long requests get to finish after SIGTERM [default: 8s]
    #[arg(
        long,
        env = "FORGETTABLE_DRAIN_TIMEOUT",
        value_name = "DURATION",
        help_heading = "Limits"
    )]
    drain_timeout: Option<DurationValue>,
    /// Memory for requests, answers, caches and alerts together [default: 1536, or two thirds of the memory available if that is less]
    #[arg(
        long,
        env = "FORGETTABLE_MEMORY_MIB",
        value_name = "MIB",
        help_heading = "Limits"
    )]
    memory_mib: Option<u32>,

    #[arg(skip)]
    policy: Vec<Rule>,
    #[arg(skip)]
    #[serde(deserialize_with = "tokens::tables")]
    token: Vec<TokenTable>,
    /// The variables that the config file's tables take their secrets from.
    #[arg(skip)]
    #[serde(skip)]
    pub(super) named_variables: Vec<String>,
    #[arg(skip)]
    pub(crate) alert: Vec<Destination>,
    #[arg(skip)]
    #[serde(skip)]
    pub legacy: Option<Arc<LegacyServer>>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fsync {
    Everysec,
    Always,
}
