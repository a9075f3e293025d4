//! From the settings as given to those in force. A flag beats a variable, which beats the file.

use super::{DefaultPolicy, Settings, tokens};
use crate::console::error::CliError;
use crate::limits::MIB;
use crate::redis::routing::Setting;
use crate::server::serve::config_file::{self, Rule};
use crate::time::json::DurationValue;
use crate::watch::alerts;
use crate::{Config, http};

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
    pub(crate) fn complete(mut self) -> Result<Self, CliError> {
        // A variable that is set to nothing, as container tools do, means no URL, origin or host.
        self.redis_url.retain(|url| !url.is_empty());
        self.cors_origin.retain(|origin| !origin.is_empty());
        self.allow_host.retain(|host| !host.is_empty());
        if let Some(path) = &self.config {
            let file = config_file::read(path)?;
            self = self.or(file);
        }
        if let Some(old) = &self.legacy {
            self.listen.get_or_insert(old.default_listen.to_owned());
            if self.redis_url.is_empty() {
                self.redis_url.push(old.default_redis_url.to_owned());
            }
        }
        self.alert = alerts::merge(self.alert)?;
        if self.demo == Some(true) {
            self.keep_demo_from_production();
        }
        self.config(String::new()).policies()?;
        if let Some(problem) = self.problem() {
            return Err(CliError::Usage(problem.to_owned()));
        }
        self.check_exposure()?;
        Ok(self)
    }

    /// A demo is often tried where the variables and the config file are those of a real server.
    fn keep_demo_from_production(&mut self) {
        if self.demo_alerts != Some(true) {
            self.alert.clear();
        }
        if !self.sources.redis_url_is_flag {
            self.redis_url.clear();
            self.sentinel_master = None;
            self.redis_username = None;
            self.redis_password = None;
            self.redis_ca_file = None;
            self.redis_cert_file = None;
            self.redis_key_file = None;
            self.redis_tls_name = None;
            self.wait_replicas = None;
        }
    }

    /// Each setting from `self` if it was given there, and otherwise from `file`. The struct is
    /// written out whole, so that a setting left out of this does not compile.
    fn or(self, file: Self) -> Self {
        let list = |own: Vec<String>, other| if own.is_empty() { other } else { own };
        Self {
            listen: self.listen.or(file.listen),
            log_format: self.log_format.or(file.log_format),
            log_level: self.log_level.or(file.log_level),
            demo: self.demo.or(file.demo),
            demo_alerts: self.demo_alerts.or(file.demo_alerts),
            sentinel_master: self.sentinel_master.or(file.sentinel_master),
            redis_username: self.redis_username.or(file.redis_username),
            redis_password: self.redis_password.or(file.redis_password),
            redis_ca_file: self.redis_ca_file.or(file.redis_ca_file),
            redis_cert_file: self.redis_cert_file.or(file.redis_cert_file),
            redis_key_file: self.redis_key_file.or(file.redis_key_file),
            redis_tls_name: self.redis_tls_name.or(file.redis_tls_name),
            redis_timeout: self.redis_timeout.or(file.redis_timeout),
            wait_replicas: self.wait_replicas.or(file.wait_replicas),
            allow_eviction: self.allow_eviction.or(file.allow_eviction),
            key_prefix: self.key_prefix.or(file.key_prefix),
            data_dir: self.data_dir.or(file.data_dir),
            appendfsync: self.appendfsync.or(file.appendfsync),
            default_policy: DefaultPolicy(self.default_policy.0.or(file.default_policy.0)),
            write_token: self.write_token.or(file.write_token),
            read_token: self.read_token.or(file.read_token),
            allow_open: self.allow_open.or(file.allow_open),
            threads: self.threads.or(file.threads),
            max_connections: self.max_connections.or(file.max_connections),
            request_timeout: self.request_timeout.or(file.request_timeout),
            drain_timeout: self.drain_timeout.or(file.drain_timeout),
            memory_mib: self.memory_mib.or(file.memory_mib),
            redis_url: list(self.redis_url, file.redis_url),
            cors_origin: list(self.cors_origin, file.cors_origin),
            allow_host: list(self.allow_host, file.allow_host),
            policy: file.policy,
            token: file.token,
            named_variables: file.named_variables,
            sources: self.sources,
            alert: file.alert,
            config: self.config,
            legacy: self.legacy,
        }
    }

    fn problem(&self) -> Option<&'static str> {
        let unusable = |token: &String| !tokens::is_usable(token);
        let is_origin = |origin: &String| {
            let host = origin
                .trim_end_matches('/')
                .split_once("://")
                .map(|split| split.1);
            origin == "*" || host.is_some_and(|host| !host.is_empty() && !host.contains(['/', '*']))
        };
        let is_zero = |span: Option<DurationValue>| span.is_some_and(|span| span.0.is_zero());
        let private = self.redis_url.is_empty();
        let problems = [
            (
                self.write_token
                    .iter()
                    .chain(&self.read_token)
                    .any(unusable),
                tokens::UNUSABLE,
            ),
            (
                self.read_token.is_some() && self.write_token.is_none() && self.token.is_empty(),
                "--read-token needs --write-token too",
            ),
            (
                !self.cors_origin.iter().all(is_origin),
                "--cors-origin takes * or an origin with no path, such as https://example.com",
            ),
            (
                self.allow_host.iter().any(|host| host.contains(['/', ' '])),
                "--allow-host takes a name with no scheme or path, such as counts.example.com",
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
                self.max_connections == Some(0),
                "--max-connections must be above 0",
            ),
            (self.memory_mib == Some(0), "--memory-mib must be above 0"),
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

    pub(crate) fn config(&self, first_url: String) -> Config {
        let mut config = Config::new(first_url).default_policy(self.default_policy.0);
        config.redis.setting_name = flag_of;
        config.alert_routes = self.alert.iter().map(|alert| alert.route.clone()).collect();
        apply!(config:
            another_url(self.redis_url.iter().skip(1)),
            sentinel_master(&self.sentinel_master),
            redis_username(&self.redis_username),
            redis_password(&self.redis_password),
            redis_ca_file(&self.redis_ca_file),
            redis_tls_name(&self.redis_tls_name),
            redis_timeout(self.redis_timeout.map(|span| span.0)),
            wait_replicas(self.wait_replicas.map(usize::from)),
            allow_eviction(self.allow_eviction),
            key_prefix(&self.key_prefix),
            memory_bytes(self.memory_mib.map(bytes)),
        );
        if let Some(certificate) = &self.redis_cert_file {
            let key = self.redis_key_file.as_ref().unwrap_or(certificate);
            config = config.redis_client_certificate(certificate, key);
        }
        (self.policy.iter()).fold(config, |config, Rule(glob, change)| {
            config.policy_for(glob, *change)
        })
    }

    pub(crate) fn http_options(&self) -> http::Options {
        let mut options = http::Options::new();
        apply!(options:
            write_token(&self.write_token),
            read_token(&self.read_token),
            token(self.token.iter().map(|table| table.0.clone())),
            allow_host(&self.allow_host),
            allow_host(&self.listen),
            cors_origin(&self.cors_origin),
            max_connections(self.max_connections),
            request_timeout(self.request_timeout.map(|span| span.0)),
            drain_timeout(self.drain_timeout.map(|span| span.0)),
        );
        options
    }
}

/// The flag that gives a setting, for advice in error messages.
fn flag_of(setting: Setting) -> &'static str {
    match setting {
        Setting::CaFile => "--redis-ca-file",
        Setting::ClientCertificate => "--redis-cert-file",
        Setting::TlsName => "--redis-tls-name",
        Setting::WaitReplicas => "--wait-replicas",
        Setting::AllowEviction => "--allow-eviction",
        Setting::KeyPrefix => "--key-prefix",
        Setting::SentinelMaster => "--sentinel-master",
    }
}

fn bytes(mebibytes: u32) -> usize {
    (mebibytes as usize).saturating_mul(MIB)
}
