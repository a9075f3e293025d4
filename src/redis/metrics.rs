//! The service's own metrics. No label holds a user's text, so their number is fixed.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::support::metrics::{encode, latency_histogram, register};

pub(crate) struct Metrics {
    registry: Registry,
    pub events: Counter,
    pub repeated_events: Counter,
    pub batch_requests: Histogram,
    pub batch_events: Histogram,
    pub evicted_bins: Counter,
    pub rescales: Counter,
    pub fetches: Counter,
    pub write_back_commits: Counter,
    pub write_back_aborts: Counter,
    pub write_back_refusals: Counter,
    pub feeds: Counter,
    pub feedback: Counter,
    pub view_builds: Counter,
    pub catalog_loads: Counter,
    pub catalog_cache_bytes: Gauge,
    pub redis_seconds: Histogram,
    pub redis_up: Gauge,
    pub redis_may_evict: Gauge,
    pub redis_evicted_keys: Counter,
    pub watch: WatchMetrics,
    pub alerts: AlertMetrics,
}

pub(crate) struct AlertMetrics {
    pub delivered: Counter,
    pub failures: Counter,
    pub dropped: Counter,
    pub pending: Gauge,
}

pub(crate) struct WatchMetrics {
    pub steps: Counter,
    pub visits: Counter,
    pub failures: Counter,
    pub missed_events: Counter,
    pub anomalies: Counter,
    pub actor_repeats: Counter,
    pub actors_unremembered: Counter,
    pub queued: Gauge,
    pub lag_seconds: Gauge<f64, AtomicU64>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix("forgettable");
        let r = &mut registry;
        let sizes = || Histogram::new(exponential_buckets(1.0, 4.0, 9));
        let counter = |r: &mut Registry, name, help| register(r, name, help, Counter::default());
        let gauge = |r: &mut Registry, name, help| register(r, name, help, Gauge::default());
        let help = "1 if a primary's maxmemory-policy is not noeviction, -1 if that is unknown";
        let redis_may_evict: Gauge = gauge(r, "redis_may_evict", help);
        redis_may_evict.set(-1);
        Self {
            events: counter(r, "events", "Events counted"),
            repeated_events: counter(r, "repeated_events", "Events that a retry sent again"),
            batch_requests: register(r, "batch_requests", "Requests in a group commit", sizes()),
            batch_events: register(r, "batch_events", "Events in a group commit", sizes()),
            evicted_bins: counter(r, "evicted_bins", "Bins dropped by max_bins"),
            rescales: counter(r, "rescales", "Whole distributions rescaled inside Redis"),
            fetches: counter(
                r,
                "fetches",
                "Fetches of a distribution, each shared by readers",
            ),
            write_back_commits: counter(r, "write_back_commits", "Draws that were stored"),
            write_back_aborts: counter(r, "write_back_aborts", "Draws dropped for a conflict"),
            write_back_refusals: counter(r, "write_back_refusals", "Draws that Redis did not take"),
            feeds: counter(r, "feeds", "Feeds drawn"),
            feedback: counter(r, "feedback", "Events of feedback taken in"),
            view_builds: counter(
                r,
                "view_builds",
                "Catalogs gone through for a new set of rules",
            ),
            catalog_loads: counter(r, "catalog_loads", "Catalogs fetched from Redis"),
            catalog_cache_bytes: gauge(r, "catalog_cache_bytes", "Size of the cached catalogs"),
            redis_seconds: register(
                r,
                "redis_seconds",
                "Round trips to Redis",
                latency_histogram(),
            ),
            redis_up: gauge(r, "redis_up", "1 while every primary takes writes"),
            redis_may_evict,
            redis_evicted_keys: counter(r, "redis_evicted_keys", "Keys that Redis has evicted"),
            alerts: AlertMetrics {
                delivered: counter(r, "alerts_delivered", "Alerts that a receiver took"),
                failures: counter(r, "alert_failures", "Failed tries to deliver an alert"),
                dropped: counter(r, "alerts_dropped", "Alerts given up, or without room"),
                pending: gauge(r, "alerts_pending", "Alerts that wait for delivery"),
            },
            watch: WatchMetrics {
                steps: counter(
                    r,
                    "watch_steps",
                    "Steps with events that watches have learned",
                ),
                visits: counter(
                    r,
                    "watch_visits",
                    "Watches that this instance brought up to date",
                ),
                failures: counter(
                    r,
                    "watch_failures",
                    "Visits to watches that failed, and are tried again",
                ),
                missed_events: counter(
                    r,
                    "watch_missed_events",
                    "Events that came after their step was learned",
                ),
                anomalies: counter(
                    r,
                    "watch_anomalies",
                    "Anomalies that this instance was the first to list",
                ),
                actor_repeats: counter(
                    r,
                    "once_per_dropped_events",
                    "Events that once_per did not count",
                ),
                actors_unremembered: counter(
                    r,
                    "once_per_unremembered_events",
                    "Events that once_per counted and had no room to remember",
                ),
                queued: gauge(
                    r,
                    "watch_queued",
                    "Watches that have a visit ahead, on any instance",
                ),
                lag_seconds: register(
                    r,
                    "watch_lag_seconds",
                    "How long the longest-waiting watch has been due",
                    Gauge::default(),
                ),
            },
            registry,
        }
    }

    pub(crate) fn encode(&self) -> String {
        encode(&self.registry)
    }
}
