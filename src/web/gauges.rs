//! Distributions and anomalies as gauges for Prometheus to scrape.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use crate::counts::model::decay::EXACT_COUNTS_END;
use crate::counts::model::{Bin, Distribution};
use crate::support::memory::Buffer;
use crate::watch::detector::Anomaly;

pub(crate) const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(crate) fn write_gauges(out: &mut Buffer, mut distributions: Vec<Distribution>) {
    // Prometheus refuses a scrape that has a series twice.
    distributions.sort_by(|a, b| a.name.cmp(&b.name));
    distributions.dedup_by(|a, b| a.name == b.name);
    write(out, Gauges(distributions));
}

/// Of a distribution's anomalies of one kind, only one is given: that under way, or else the highest.
pub(crate) fn write_anomaly_gauges(out: &mut Buffer, mut anomalies: Vec<Anomaly>) {
    fn series(anomaly: &Anomaly) -> (&str, &str) {
        (&anomaly.distribution, anomaly.kind.as_str())
    }
    anomalies
        .sort_by(|a, b| (series(a), a.ended_at.is_some()).cmp(&(series(b), b.ended_at.is_some())));
    anomalies.dedup_by(|a, b| series(a) == series(b));
    write(out, AnomalyGauges(anomalies));
}

fn write(out: &mut Buffer, gauges: impl Collector) {
    let mut registry = Registry::with_prefix("forgettable");
    registry.register_collector(Box::new(gauges));
    // Only the buffer can fail, and it keeps its error.
    let _ = encode_registry(out, &registry);
}

#[derive(Debug)]
struct Gauges(Vec<Distribution>);

/// A gauge's name, its help, and how to get its value.
type Family<Of> = (&'static str, &'static str, fn(&Of) -> f64);

const BY_DISTRIBUTION: [Family<Distribution>; 3] = [
    (
        "distribution_z",
        "The decayed total of a distribution.",
        |read| read.z,
    ),
    (
        "distribution_bins",
        "The number of bins of a distribution.",
        |read| read.bin_count as f64,
    ),
    (
        "distribution_forgotten",
        "1 if every observation is forgotten, so that each bin shows 1.",
        |read| read.forgotten.into(),
    ),
];
const BY_BIN: [Family<Bin>; 2] = [
    ("bin_decayed", "The decayed count of a bin.", |bin| {
        bin.count
    }),
    ("bin_p", "The share of a bin in its distribution.", |bin| {
        bin.p
    }),
];

impl Collector for Gauges {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        for (name, help, value) in BY_DISTRIBUTION {
            let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for read in &self.0 {
                let labels = [("distribution", &*read.name)];
                encode_value(family.encode_family(&labels)?, value(read))?;
            }
        }
        for (name, help, value) in BY_BIN {
            let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for read in &self.0 {
                for bin in &read.bins {
                    let labels = [("distribution", &*read.name), ("bin", &*bin.bin)];
                    encode_value(family.encode_family(&labels)?, value(bin))?;
                }
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
struct AnomalyGauges(Vec<Anomaly>);

const BY_ANOMALY: [Family<Anomaly>; 4] = [
    (
        "anomaly_score",
        "An anomaly's score; 1 is the alarm line.",
        |anomaly| anomaly.score,
    ),
    (
        "anomaly_active",
        "1 while an anomaly is under way, and then 0.",
        |anomaly| anomaly.ended_at.is_none().into(),
    ),
    (
        "anomaly_observed",
        "The events in an anomaly's steps.",
        |anomaly| anomaly.observed,
    ),
    (
        "anomaly_expected",
        "The events that were expected in those steps.",
        |anomaly| anomaly.expected,
    ),
];

impl Collector for AnomalyGauges {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        for (name, help, value) in BY_ANOMALY {
            let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for anomaly in &self.0 {
                let labels = [
                    ("distribution", &*anomaly.distribution),
                    ("kind", anomaly.kind.as_str()),
                ];
                encode_value(family.encode_family(&labels)?, value(anomaly))?;
            }
        }
        Ok(())
    }
}

/// Writes a whole count as `30`, as the JSON answers do.
fn encode_value(mut series: MetricEncoder, value: f64) -> fmt::Result {
    match value.fract() == 0.0 && value <= EXACT_COUNTS_END {
        true => series.encode_gauge(&(value as i64)),
        false => series.encode_gauge(&value),
    }
}
