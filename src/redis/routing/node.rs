//! One server: its connections, and what is known of its replicas and its eviction policy.

use std::sync::Arc;

use prometheus_client::metrics::histogram::Histogram;

use super::endpoint::{Address, Endpoint, RedisSettings};
use super::eviction::EvictionGuard;
use super::pool::Pool;
use super::replication::Replication;

pub(super) struct Node {
    pub pool: Arc<Pool>,
    pub replication: Replication,
    pub eviction: EvictionGuard,
}

impl Node {
    pub(super) fn new(
        endpoint: Endpoint,
        settings: &RedisSettings,
        latency: Histogram,
    ) -> Arc<Self> {
        let pool = Pool::new(endpoint, settings.timeout, latency);
        Arc::new(Self {
            replication: Replication::new(),
            eviction: EvictionGuard::new(pool.clone(), settings.allow_eviction),
            pool,
        })
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.pool.endpoint
    }

    pub(super) fn address(&self) -> &Address {
        &self.endpoint().address
    }
}
