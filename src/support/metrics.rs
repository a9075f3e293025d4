//! Registering and encoding Prometheus metrics.

use std::sync::atomic::{AtomicI64, Ordering};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

/// From 100 µs to 6.5 s.
pub(crate) fn latency_histogram() -> Histogram {
    Histogram::new(exponential_buckets(0.0001, 2.0, 17))
}

/// Registers a metric and returns a handle to it.
pub(crate) fn register<M: Metric + Clone>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    metric: M,
) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// A registry's metrics in the OpenMetrics text format, without the closing line.
pub(crate) fn encode(registry: &Registry) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = prometheus_client::encoding::text::encode_registry(&mut text, registry);
    text
}

pub(crate) fn counter(registry: &mut Registry, name: &str, help: &str) -> Counter {
    register(registry, name, help, Counter::default())
}

pub(crate) fn gauge(registry: &mut Registry, name: &str, help: &str) -> Gauge {
    register(registry, name, help, Gauge::default())
}

/// An empty registry for the product's metrics. No label holds a user's text, so their number is fixed.
pub(crate) fn registry() -> Registry {
    Registry::with_prefix("forgettable")
}

/// One owner's part of a gauge that is a sum. It is taken out when it is dropped.
pub(crate) struct GaugePart {
    sum: Gauge,
    own: AtomicI64,
}

impl GaugePart {
    pub(crate) fn of(sum: &Gauge) -> Self {
        Self {
            sum: sum.clone(),
            own: AtomicI64::new(0),
        }
    }

    pub(crate) fn set(&self, value: usize) {
        let before = self.own.swap(value as i64, Ordering::Relaxed);
        self.sum.inc_by(value as i64 - before);
    }
}

impl Drop for GaugePart {
    fn drop(&mut self) {
        self.set(0);
    }
}
