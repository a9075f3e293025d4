//! Metrics of the HTTP server itself.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::support::metrics::{counter, encode, gauge, latency_histogram, register};

#[derive(Clone, Debug, PartialEq, Eq, Hash, prometheus_client::encoding::EncodeLabelSet)]
struct Labels {
    method: &'static str,
    /// The pattern, never the path, which holds users' names.
    route: &'static str,
    status: u16,
}

pub(crate) struct HttpMetrics {
    registry: Registry,
    requests: Family<Labels, Histogram, fn() -> Histogram>,
    pub connections: Gauge,
    pub refused_connections: Counter,
}

impl HttpMetrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix("forgettable_http");
        let r = &mut registry;
        let requests = Family::new_with_constructor(latency_histogram as fn() -> Histogram);
        Self {
            requests: register(r, "request_seconds", "Time taken to answer", requests),
            connections: gauge(r, "connections", "Open connections"),
            refused_connections: counter(r, "refused_connections", "Connections over the cap"),
            registry,
        }
    }

    pub(crate) fn observe(
        &self,
        method: &'static str,
        route: &'static str,
        status: u16,
        seconds: f64,
    ) {
        let labels = Labels {
            method,
            route,
            status,
        };
        self.requests.get_or_create(&labels).observe(seconds);
    }

    pub(crate) fn encode(&self) -> String {
        encode(&self.registry)
    }
}
