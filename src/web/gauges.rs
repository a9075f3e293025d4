//! Writing users' data as gauges for Prometheus to scrape.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::MetricEncoder;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::registry::Registry;

use crate::limits::EXACT_COUNTS_END;
use crate::support::memory::Buffer;

pub(crate) const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A gauge's name, its help, and how to get its value.
pub(crate) type Family<Of> = (&'static str, &'static str, fn(&Of) -> f64);

pub(crate) fn write(out: &mut Buffer, gauges: impl Collector) {
    let mut registry = Registry::with_prefix("forgettable");
    registry.register_collector(Box::new(gauges));
    // Only the buffer can fail, and it keeps its error.
    let _ = encode_registry(out, &registry);
}

/// Writes a whole count as `30`, as the JSON answers do.
pub(crate) fn encode_value(mut series: MetricEncoder, value: f64) -> fmt::Result {
    if value.fract() == 0.0 && value <= EXACT_COUNTS_END {
        series.encode_gauge(&(value as i64))
    } else {
        series.encode_gauge(&value)
    }
}
