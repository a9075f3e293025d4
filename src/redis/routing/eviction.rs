//! Keeping writes away from a Redis that may evict keys, unless the user has allowed that.

use std::sync::{Arc, Mutex};

use super::errors::ConnectionError;
use super::info::{ServerInfo, is_denied};
use super::pool::{Pool, Purpose};
use super::setting::Setting;
use crate::support::sync::lock;

/// Remembers one primary's eviction policy, and refuses writes while it evicts.
pub(super) struct EvictionGuard {
    pool: Arc<Pool>,
    allow_eviction: bool,
    policy: Mutex<EvictionPolicy>,
}

enum EvictionPolicy {
    NotAsked,
    /// The primary evicts nothing, or does not report its policy.
    Accepted,
    Evicts(String),
}

impl EvictionGuard {
    pub(super) fn new(pool: Arc<Pool>, allow_eviction: bool) -> Self {
        Self {
            pool,
            allow_eviction,
            policy: Mutex::new(EvictionPolicy::NotAsked),
        }
    }

    pub(super) fn update(&self, info: &ServerInfo) {
        *lock(&self.policy) = match info.evicting_policy() {
            Some(policy) => EvictionPolicy::Evicts(policy.to_owned()),
            None => EvictionPolicy::Accepted,
        };
    }

    /// Fails if the primary may evict keys. The periodic checks keep the policy up to date, so it is
    /// fetched here only if a write comes before the first of them. `key` is one that the primary owns.
    pub(super) async fn check(&self, key: impl FnOnce() -> Vec<u8>) -> Result<(), ConnectionError> {
        if self.allow_eviction {
            return Ok(());
        }
        if matches!(*lock(&self.policy), EvictionPolicy::NotAsked) {
            let info = Box::pin(self.fetch_policy(&key())).await?;
            self.update(&info);
        }
        match &*lock(&self.policy) {
            EvictionPolicy::Evicts(policy) => Err(ConnectionError::Unsuitable(format!(
                "it may evict keys, since its maxmemory-policy is {policy}; set that to \
                 noeviction, or accept the loss with {}",
                (self.pool.endpoint.setting_name)(Setting::AllowEviction)
            ))),
            _ => Ok(()),
        }
    }

    async fn fetch_policy(&self, key: &[u8]) -> Result<ServerInfo, ConnectionError> {
        let mut lease = self.pool.lease(Purpose::Write).await?;
        let mut info = ServerInfo::default();
        for command in ["INFO memory", "CONFIG GET maxmemory-policy"] {
            if info.eviction_policy().is_none() && !is_denied(&mut lease, key, command).await? {
                let mut question = redis::Cmd::new();
                question.arg(command.split(' ').collect::<Vec<_>>());
                info.add(&lease.ask(redis::pipe().add_command(question)).await?);
            }
        }
        Ok(info)
    }
}
