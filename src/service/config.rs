//! How a service is set up.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::counts::model::PolicyChange;
use crate::counts::service::Policies;
use crate::error::Result;
use crate::redis::routing::{RedisSettings, Setting};
use crate::time::ManualClock;

/// Where a [`Service`](super::Service) keeps its data, and what new distributions are like.
///
/// ```
/// use forgettable::{Config, PolicyChange};
///
/// let config = Config::new("redis://127.0.0.1:6379")
///     .default_policy(PolicyChange::new().half_life("1d".parse()?))
///     .policy_for("user:*", PolicyChange::new().prune(true));
/// # Ok::<(), forgettable::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) redis: RedisSettings,
    pub(crate) key_prefix: String,
    default_policy: PolicyChange,
    rules: Vec<(String, PolicyChange)>,
    pub(crate) memory_bytes: Option<usize>,
    pub(crate) clock: Option<ManualClock>,
    pub(crate) seed: Option<u64>,
    pub(crate) watch_worker: bool,
}

impl Config {
    /// A service on the Redis at a `redis://`, `rediss://`, `valkey://`, `valkeys://` or `unix://`
    /// URL. If that is a node of a cluster, the whole cluster is used.
    pub fn new(redis_url: impl Into<String>) -> Self {
        Self {
            redis: RedisSettings {
                urls: vec![redis_url.into()],
                sentinel_master: None,
                username: None,
                password: None,
                certificates: Default::default(),
                setting_name: method_of,
                wait_replicas: None,
                allow_eviction: false,
                timeout: Duration::from_secs(3),
            },
            key_prefix: "ft:".to_owned(),
            default_policy: PolicyChange::new(),
            rules: Vec::new(),
            memory_bytes: None,
            clock: None,
            seed: None,
            watch_worker: true,
        }
    }

    /// Adds another seed node of the cluster, or another sentinel.
    pub fn another_url(mut self, redis_url: impl Into<String>) -> Self {
        self.redis.urls.push(redis_url.into());
        self
    }

    /// Takes the URLs for sentinels, and uses the primary that they know by this name.
    pub fn sentinel_master(mut self, name: impl Into<String>) -> Self {
        self.redis.sentinel_master = Some(name.into());
        self
    }

    /// The user for the servers that hold data, in place of any in the URL.
    pub fn redis_username(mut self, username: impl Into<String>) -> Self {
        self.redis.username = Some(username.into());
        self
    }

    /// The password for the servers that hold data, in place of any in the URL.
    pub fn redis_password(mut self, password: impl Into<String>) -> Self {
        self.redis.password = Some(password.into());
        self
    }

    /// Trusts the authorities in this PEM file for `rediss://`, in place of the system's.
    pub fn redis_ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.redis.certificates.authorities = Some(path.into());
        self
    }

    /// Shows this certificate to a `rediss://` server that asks for one. Both are PEM files, and
    /// may be the same one.
    pub fn redis_client_certificate(
        mut self,
        certificate: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
    ) -> Self {
        self.redis.certificates.identity = Some((certificate.into(), key.into()));
        self
    }

    /// Accepts a `rediss://` server whose certificate has this name, whatever its address.
    pub fn redis_tls_name(mut self, name: impl Into<String>) -> Self {
        self.redis.certificates.server_name = Some(name.into());
        self
    }

    /// How long Redis has to answer; 3 s unless set, and from 10 ms to an hour.
    pub fn redis_timeout(mut self, timeout: Duration) -> Self {
        self.redis.timeout = timeout.clamp(Duration::from_millis(10), Duration::from_secs(3_600));
        self
    }

    /// Acknowledges a write only once this many replicas have it. Unless set, a write waits for
    /// every replica that is in service, so that a failover loses none.
    pub fn wait_replicas(mut self, replicas: usize) -> Self {
        self.redis.wait_replicas = Some(replicas);
        self
    }

    /// Whether to use a Redis that may evict keys, and so loses data when it is full; false unless set.
    pub fn allow_eviction(mut self, allowed: bool) -> Self {
        self.redis.allow_eviction = allowed;
        self
    }

    /// What every key begins with; `ft:` unless set.
    pub fn key_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.key_prefix = prefix.into();
        self
    }

    /// How the policy of a new distribution differs from [`Policy::default`](crate::Policy::default).
    pub fn default_policy(mut self, change: PolicyChange) -> Self {
        self.default_policy = change;
        self
    }

    /// How it differs further for names that match a glob (`*`, `?`). The first match counts.
    pub fn policy_for(mut self, glob: impl Into<String>, change: PolicyChange) -> Self {
        self.rules.push((glob.into(), change));
        self
    }

    /// The memory that requests and caches may hold together, at least 1 MiB. That covers fetched
    /// data and, behind HTTP, bodies and answers not yet sent. Caches give way to requests. When
    /// requests alone fill it, a large one fails with
    /// [`ErrorKind::Unavailable`](crate::ErrorKind::Unavailable), and small ones go on.
    ///
    /// Unless set it is 1,536 MiB, or on Linux two thirds of what the process may use if that is less.
    pub fn memory_bytes(mut self, bytes: usize) -> Self {
        self.memory_bytes = Some(bytes);
        self
    }

    /// Whether the service takes its share of looking after watched distributions; true unless set.
    /// Without that, another service on the same Redis must, or [`Service::catch_up`](super::Service::catch_up).
    pub fn watch_worker(mut self, works: bool) -> Self {
        self.watch_worker = works;
        self
    }

    /// Takes the time from this clock instead of Redis's, for tests and simulations.
    pub fn clock(mut self, clock: ManualClock) -> Self {
        self.clock = Some(clock);
        self
    }

    /// Makes the service's random draws repeatable, for tests and simulations.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    pub(crate) fn policies(&self) -> Result<Policies> {
        Policies::new(&self.default_policy, &self.rules)
    }
}

/// How a library user gives a setting, for advice in error messages.
fn method_of(setting: Setting) -> &'static str {
    match setting {
        Setting::CaFile => "Config::redis_ca_file",
        Setting::ClientCertificate => "Config::redis_client_certificate",
        Setting::TlsName => "Config::redis_tls_name",
        Setting::WaitReplicas => "Config::wait_replicas",
        Setting::AllowEviction => "Config::allow_eviction",
        Setting::KeyPrefix => "Config::key_prefix",
        Setting::SentinelMaster => "Config::sentinel_master",
    }
}

impl fmt::Debug for Config {
    /// Leaves out the URLs, which may hold passwords.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Config");
        out.field("key_prefix", &self.key_prefix)
            .finish_non_exhaustive()
    }
}
