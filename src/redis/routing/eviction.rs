//! Keeping writes away from a Redis that may evict keys, unless the user has allowed that.

use std::sync::{Arc, Mutex};

use super::connection::ConnectionError;
use super::endpoint::Setting;
use super::node::{Node, Purpose};
use super::router::Redis;
use super::survey::{Primary, fields_in, is_denied};
use crate::support::sync::lock;

/// What a primary last said of its eviction policy.
#[derive(Default)]
pub(super) struct Eviction(Mutex<Policy>);

#[derive(Clone, Default)]
enum Policy {
    #[default]
    NotAsked,
    /// It evicts nothing, or will not tell.
    Accepted,
    Evicts(String),
}

impl Eviction {
    pub(super) fn note(&self, primary: &Primary) {
        let policy = primary.evicting_policy().map(str::to_owned);
        *lock(&self.0) = policy.map_or(Policy::Accepted, Policy::Evicts);
    }
}

impl Primary {
    pub(crate) fn eviction_policy(&self) -> Option<&str> {
        let from_config = || self.text("maxmemory-policy");
        self.text("maxmemory_policy").or_else(from_config)
    }

    /// The policy, if it evicts. A `maxmemory` of 0 is no excuse: hosted services enforce limits
    /// that they do not report, and one can be set at any moment.
    pub(crate) fn evicting_policy(&self) -> Option<&str> {
        let policy = self.eviction_policy();
        policy.filter(|policy| *policy != "noeviction")
    }
}

impl Redis {
    /// Fails if the primary may evict keys. The checks keep the answer up to date, so the primary
    /// is asked here only if a write gets to it before they do.
    pub(super) async fn refuse_eviction(&self, node: &Arc<Node>) -> Result<(), ConnectionError> {
        if self.allow_eviction {
            return Ok(());
        }
        if matches!(*lock(&node.eviction.0), Policy::NotAsked) {
            node.eviction
                .note(&Box::pin(ask_policy(node, &self.key_on(node))).await?);
        }
        match &*lock(&node.eviction.0) {
            Policy::Evicts(policy) => Err(ConnectionError::Unsuitable(format!(
                "it may evict keys, since its maxmemory-policy is {policy}; set that to \
                 noeviction, or accept the loss with {}",
                (node.endpoint().setting_name)(Setting::AllowEviction)
            ))),
            _ => Ok(()),
        }
    }
}

async fn ask_policy(node: &Arc<Node>, key: &[u8]) -> Result<Primary, ConnectionError> {
    let mut lease = node.lease(Purpose::Write).await?;
    let mut primary = Primary::default();
    for command in ["INFO memory", "CONFIG GET maxmemory-policy"] {
        if primary.eviction_policy().is_none() && !is_denied(&mut lease, key, command).await? {
            let mut question = redis::Cmd::new();
            question.arg(command.split(' ').collect::<Vec<_>>());
            let replies = lease.exchange(redis::pipe().add_command(question)).await?;
            primary.fields.extend(replies.iter().flat_map(fields_in));
        }
    }
    Ok(primary)
}
