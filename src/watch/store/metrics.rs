//! The metrics of watches and alerts.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::support::metrics::{counter, gauge, register, registry};

pub(crate) struct Metrics {
    pub registry: Registry,
    pub steps: Counter,
    pub visits: Counter,
    pub failures: Counter,
    pub missed_events: Counter,
    pub anomalies: Counter,
    pub queued: Gauge,
    pub lag_seconds: Gauge<f64, AtomicU64>,
    pub alerts_delivered: Counter,
    pub alert_failures: Counter,
    pub alerts_dropped: Counter,
    pub alerts_pending: Gauge,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = registry();
        let r = &mut registry;
        Self {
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
            alerts_delivered: counter(r, "alerts_delivered", "Alerts that a receiver took"),
            alert_failures: counter(r, "alert_failures", "Failed tries to deliver an alert"),
            alerts_dropped: counter(
                r,
                "alerts_dropped",
                "Alerts given up, refused, abandoned or without room",
            ),
            alerts_pending: gauge(r, "alerts_pending", "Alerts that wait for delivery"),
            registry,
        }
    }
}
