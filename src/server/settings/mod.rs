//! The settings of a server, each as a flag, a variable and a key of the config file.
//!
//! A setting is declared once, as a field of [`Settings`]. All three names follow from the field's.

mod config_file;
mod default_policy;
mod exposure;
mod matches;
mod public_url;
mod rereading;
mod resolve;
mod tables;
mod threads;
mod tokens;
mod variables;

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use default_policy::DefaultPolicy;
use matches::Matches;
use serde::Deserialize;
use tables::{PolicyTable, texts};
use tokens::TokenTable;

use crate::api::json::secret;
use crate::dropin::LegacyServer;
use crate::time::json::DurationValue;
use crate::watch::alerts::Destination;

const VARIABLE_PREFIX: &str = "FORGETTABLE_";

#[derive(Default, clap::Args, Deserialize)]
#[command(mut_args(with_variable))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    // It must come first, because clap removes each value from its matches as it reads it.
    #[command(flatten)]
    #[serde(skip)]
    matches: Matches,
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// Where people reach this server, such as https://counts.example.com, for the links in alerts
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// A TOML file with any of these settings, policies by name, tokens and alerts. SIGHUP reloads those three
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub config: Option<PathBuf>,
    /// How to write the log [default: text]
    #[arg(long, value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
    /// The least that is logged; debug has a line for each request [default: info]
    #[arg(long, value_name = "LEVEL")]
    pub log_level: Option<LogLevel>,
    /// Serve synthetic clicks and a synthetic catalog. It uses no Redis of yours, unless --redis-url is given as a flag
    #[arg(long, value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub demo: Option<bool>,
    /// Send the demo's anomalies to the [[alert]] receivers of the config file
    #[arg(long, value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    demo_alerts: Option<bool>,

    /// Use this Redis instead of a private one. Several are a cluster's seeds, or sentinels
    #[arg(long, value_name = "URL", help_heading = "Redis")]
    #[arg(value_delimiter = ',', hide_env_values = true)]
    #[serde(deserialize_with = "texts")]
    pub redis_url: Vec<String>,
    /// Take the URLs for sentinels, and use the primary of this name
    #[arg(long, value_name = "NAME", help_heading = "Redis")]
    sentinel_master: Option<String>,
    /// The user for the servers that hold data, in place of any in the URL
    #[arg(long, value_name = "USER", help_heading = "Redis")]
    redis_username: Option<String>,
    /// The password for the servers that hold data, in place of any in the URL
    #[arg(long, value_name = "PASSWORD", help_heading = "Redis")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    redis_password: Option<String>,
    /// The certificate authority for rediss://, as a PEM file
    #[arg(long, value_name = "FILE", help_heading = "Redis")]
    redis_ca_file: Option<PathBuf>,
    /// A client certificate for rediss://, as a PEM file
    #[arg(long, value_name = "FILE", help_heading = "Redis")]
    redis_cert_file: Option<PathBuf>,
    /// Its private key, as a PEM file [default: the certificate's file]
    #[arg(long, value_name = "FILE", help_heading = "Redis")]
    redis_key_file: Option<PathBuf>,
    /// A name in the certificates of rediss:// servers, if that is not the URL's host
    #[arg(long, value_name = "NAME", help_heading = "Redis")]
    redis_tls_name: Option<String>,
    /// How long Redis has to answer [default: 3s]
    #[arg(long, value_name = "DURATION", help_heading = "Redis")]
    redis_timeout: Option<DurationValue>,
    /// Acknowledge a write only once this many replicas have it [default: all that are in service]
    #[arg(long, value_name = "N", help_heading = "Redis")]
    wait_replicas: Option<u16>,
    /// Use a Redis that may evict keys, which loses data when it is full
    #[arg(long, value_name = "BOOL", help_heading = "Redis")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    allow_eviction: Option<bool>,
    /// What every key begins with [default: ft:]
    #[arg(long, value_name = "PREFIX", help_heading = "Redis")]
    pub key_prefix: Option<String>,
    /// Where the private Redis keeps its data [default: ~/.local/share/forgettable]
    #[arg(long, value_name = "DIR", help_heading = "Redis")]
    pub data_dir: Option<PathBuf>,
    /// When the private Redis flushes to disk [default: everysec]
    #[arg(long, value_name = "WHEN", help_heading = "Redis")]
    pub appendfsync: Option<Fsync>,

    #[command(flatten)]
    #[serde(skip)]
    default_policy: DefaultPolicy,

    /// A Bearer token for everything. Without it only counts, catalogs and anomalies can be read
    #[arg(long, value_name = "TOKEN", help_heading = "Access")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    write_token: Option<String>,
    /// A token for those reads, which then need one too
    #[arg(long, value_name = "TOKEN", help_heading = "Access")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "secret")]
    read_token: Option<String>,
    /// Start even with no token on an address beyond loopback, or with a stray variable that looks like a token
    #[arg(long, value_name = "BOOL", help_heading = "Access")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    allow_open: Option<bool>,
    /// Answer requests with no token under this host name, besides localhost and IP addresses
    #[arg(long, value_name = "HOST", help_heading = "Access")]
    #[arg(value_delimiter = ',')]
    #[serde(deserialize_with = "texts")]
    allow_host: Vec<String>,
    /// Let pages from this origin call the service; * for any
    #[arg(long, value_name = "ORIGIN", help_heading = "Access")]
    #[arg(value_delimiter = ',')]
    #[serde(deserialize_with = "texts")]
    cors_origin: Vec<String>,

    /// Threads that serve requests [default: one for each core, less one if Redis is on this machine]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<usize>,
    /// Further connections get a 503 [default: 4096]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_connections: Option<usize>,
    /// How long a client may idle, take over a header, or stall in a body [default: 20s]
    #[arg(long, value_name = "DURATION", help_heading = "Limits")]
    request_timeout: Option<DurationValue>,
    /// How long requests get to finish after SIGTERM [default: 8s]
    #[arg(long, value_name = "DURATION", help_heading = "Limits")]
    drain_timeout: Option<DurationValue>,
    /// Memory for requests, answers, caches and alerts together [default: 1536, or two thirds of the memory available if that is less]
    #[arg(long, value_name = "MIB", help_heading = "Limits")]
    memory_mib: Option<u32>,

    #[arg(skip)]
    policy: Vec<PolicyTable>,
    #[arg(skip)]
    #[serde(deserialize_with = "tokens::tables")]
    token: Vec<TokenTable>,
    /// The config file as it was read.
    #[arg(skip)]
    #[serde(skip)]
    file: toml::Table,
    #[arg(skip)]
    pub alert: Vec<Destination>,
    #[arg(skip)]
    #[serde(skip)]
    pub legacy: Option<LegacyServer>,
}

/// Lets `FORGETTABLE_KEY_PREFIX` stand for `--key-prefix`. Every setting takes a value, so a flag that
/// takes none belongs to the command around them, as `doctor --json` does.
fn with_variable(flag: clap::Arg) -> clap::Arg {
    if !flag.get_action().takes_values() {
        return flag;
    }
    let name = flag.get_id().as_str().to_uppercase();
    flag.env(format!("{VARIABLE_PREFIX}{name}"))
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
