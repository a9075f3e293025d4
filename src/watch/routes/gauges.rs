//! Anomalies as gauges for Prometheus to scrape.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

use crate::support::memory::Buffer;
use crate::watch::detector::Anomaly;
use crate::web::gauges::{Family, encode_value, write};

/// Of a distribution's anomalies of one kind, only one is given: that under way, or else the highest.
pub(super) fn write_anomaly_gauges(out: &mut Buffer, mut anomalies: Vec<Anomaly>) {
    fn series(anomaly: &Anomaly) -> (&str, &str) {
        (&anomaly.distribution, anomaly.kind.as_str())
    }
    anomalies
        .sort_by(|a, b| (series(a), a.ended_at.is_some()).cmp(&(series(b), b.ended_at.is_some())));
    anomalies.dedup_by(|a, b| series(a) == series(b));
    write(out, AnomalyGauges(anomalies));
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
