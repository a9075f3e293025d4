//! The metrics of distributions.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::support::metrics::{counter, register, registry};

pub(crate) struct Metrics {
    pub registry: Registry,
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
    pub actor_repeats: Counter,
    pub actors_unremembered: Counter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = registry();
        let r = &mut registry;
        let sizes = || Histogram::new(exponential_buckets(1.0, 4.0, 9));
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
            registry,
        }
    }
}
