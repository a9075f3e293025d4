//! The metrics of Redis, as this instance sees it.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::support::metrics::{counter, gauge, latency_histogram, register, registry};

pub(crate) struct Metrics {
    pub registry: Registry,
    pub seconds: Histogram,
    pub up: Gauge,
    pub replicas_awaited: Gauge,
    pub may_evict: Gauge,
    pub evicted_keys: Counter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = registry();
        let r = &mut registry;
        Self {
            seconds: register(
                r,
                "redis_seconds",
                "Round trips to Redis",
                latency_histogram(),
            ),
            up: gauge(r, "redis_up", "1 while every primary takes writes"),
            replicas_awaited: gauge(
                r,
                "redis_replicas_awaited",
                "The fewest replicas that the writes to any primary wait for",
            ),
            may_evict: gauge(
                r,
                "redis_may_evict",
                "1 if a primary's maxmemory-policy is not noeviction, -1 if that is unknown",
            ),
            evicted_keys: counter(r, "redis_evicted_keys", "Keys that Redis has evicted"),
            registry,
        }
    }
}
