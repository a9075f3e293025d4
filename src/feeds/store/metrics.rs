//! The metrics of catalogs and feeds.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::support::metrics::{counter, gauge, registry};

pub(crate) struct Metrics {
    pub registry: Registry,
    pub feeds: Counter,
    pub feedback: Counter,
    pub lessons: Counter,
    pub view_builds: Counter,
    pub catalog_loads: Counter,
    pub catalog_cache_bytes: Gauge,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = registry();
        let r = &mut registry;
        Self {
            feeds: counter(r, "feeds", "Feeds drawn"),
            feedback: counter(r, "feedback", "Events of feedback taken in"),
            lessons: counter(r, "ranker_steps", "Clicks that rankers have trained on"),
            view_builds: counter(
                r,
                "view_builds",
                "Catalogs gone through for a new set of rules",
            ),
            catalog_loads: counter(r, "catalog_loads", "Catalogs fetched from Redis"),
            catalog_cache_bytes: gauge(r, "catalog_cache_bytes", "Size of the cached catalogs"),
            registry,
        }
    }
}
