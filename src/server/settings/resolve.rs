//! From the settings as given to those in force. A flag beats a variable, which beats the file.

use std::ffi::OsStr;

use clap::FromArgMatches;
use clap::parser::ValueSource;

use super::{Settings, config_file, public_url, tokens};
use crate::console::error::CliError;
use crate::limits::MIB;
use crate::redis::routing::Setting;
use crate::service::config::Config;
use crate::time::json::DurationValue;
use crate::watch::alerts;
use crate::web::options::Options;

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
    pub(crate) fn complete(self) -> Result<Self, CliError> {
        let mut settings = self.over_config_file()?;
        settings.apply_legacy_flags();
        settings.checked()
    }

    pub(super) fn checked(mut self) -> Result<Self, CliError> {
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

    /// Reads the file, and lets clap overwrite each setting that a flag or a variable gives.
    /// `figment` would need every setting to be serializable, and its errors quote secrets.
    pub(super) fn over_config_file(self) -> Result<Self, CliError> {
        let mut settings = match &self.config {
            Some(path) => config_file::read(path)?,
            None => Self::default(),
        };
        let mut matches = self.matches.0;
        // A variable that is set to nothing, as container tools do, means no URL, origin or host.
        for (name, _) in settings.lists() {
            let mut given = matches.get_raw(name).into_iter().flatten();
            if given.all(OsStr::is_empty) {
                matches.remove_many::<String>(name);
            }
        }
        let updated = settings.update_from_arg_matches(&matches);
        updated.map_err(|error| CliError::Usage(error.to_string()))?;
        for (name, list) in settings.lists() {
            if matches.contains_id(name) {
                list.retain(|value| !value.is_empty());
            }
        }
        settings.legacy = self.legacy;
        Ok(settings)
    }

    /// The settings that take several values, by name.
    fn lists(&mut self) -> [(&'static str, &mut Vec<String>); 3] {
        [
            ("redis_url", &mut self.redis_url),
            ("cors_origin", &mut self.cors_origin),
            ("allow_host", &mut self.allow_host),
        ]
    }

    /// An old program's own flags beat all of our settings, and its defaults replace ours.
    fn apply_legacy_flags(&mut self) {
        let Some(old) = &self.legacy else {
            return;
        };
        let listen = old.listen.clone().or(self.listen.take());
        self.listen = Some(listen.unwrap_or_else(|| old.default_listen.to_owned()));
        if let Some(url) = &old.redis_url {
            self.redis_url = vec![url.clone()];
        } else if self.redis_url.is_empty() {
            self.redis_url.push(old.default_redis_url.to_owned());
        }
    }

    /// Whether the command line itself names a Redis, rather than a variable or the config file.
    fn redis_url_is_flag(&self) -> bool {
        self.matches.0.value_source("redis_url") == Some(ValueSource::CommandLine)
            || self
                .legacy
                .as_ref()
                .is_some_and(|old| old.redis_url.is_some())
    }

    /// A demo is often tried where the variables and the config file are those of a real server.
    fn keep_demo_from_production(&mut self) {
        if self.demo_alerts != Some(true) {
            self.alert.clear();
        }
        if !self.redis_url_is_flag() {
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
        if self
            .write_token
            .iter()
            .chain(&self.read_token)
            .any(unusable)
        {
            return Some(tokens::UNUSABLE);
        }
        if self.read_token.is_some() && self.write_token.is_none() && self.token.is_empty() {
            return Some("--read-token needs --write-token too");
        }
        if !self.cors_origin.iter().all(is_origin) {
            return Some(
                "--cors-origin takes * or an origin with no path, such as https://example.com",
            );
        }
        if self.allow_host.iter().any(|host| host.contains(['/', ' '])) {
            return Some(
                "--allow-host takes a name with no scheme or path, such as counts.example.com",
            );
        }
        if self.has_unusable_public_url() {
            return Some(public_url::UNUSABLE);
        }
        if private && self.sentinel_master.is_some() {
            return Some("--sentinel-master needs the sentinels, each as a --redis-url");
        }
        if self.redis_key_file.is_some() && self.redis_cert_file.is_none() {
            return Some("--redis-key-file needs --redis-cert-file too");
        }
        if private && self.wait_replicas.is_some_and(|replicas| replicas > 0) {
            return Some("--wait-replicas needs a --redis-url; the private Redis has no replicas");
        }
        if !private && self.appendfsync.is_some() {
            return Some(
                "--appendfsync is for the private Redis; set it in your own Redis instead",
            );
        }
        if is_zero(self.redis_timeout) || is_zero(self.request_timeout) {
            return Some("--redis-timeout and --request-timeout must be above 0");
        }
        if self.max_connections == Some(0) {
            return Some("--max-connections must be above 0");
        }
        if self.memory_mib == Some(0) {
            return Some("--memory-mib must be above 0");
        }
        if matches!(self.threads, Some(0 | 1_025..)) {
            return Some("--threads must be from 1 to 1024");
        }
        None
    }

    pub(crate) fn config(&self, first_url: String) -> Config {
        let mut config = Config::new(first_url).default_policy(self.default_policy.0);
        config.redis.setting_name = flag_of;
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
        for table in &self.policy {
            config = config.policy_for(&table.glob, table.change);
        }
        config
    }

    pub(crate) fn http_options(&self) -> Options {
        let mut options = Options::new();
        apply!(options:
            write_token(&self.write_token),
            read_token(&self.read_token),
            token(self.token.iter().map(|table| table.0.clone())),
            allow_host(&self.allow_host),
            allow_host(&self.listen),
            allow_host(self.public_host()),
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
