//! Anomalies and histories.

use super::api::{Anomalies, format_since};
use super::detector::{Anomaly, History};
use super::service::{AnomalyOptions, HistoryOptions};
use crate::transport::route::Route;
use crate::transport::{Client, Result};

impl Client {
    /// The anomalies of all watched distributions, the highest score first.
    pub fn anomalies(&self, options: &AnomalyOptions) -> Result<Vec<Anomaly>> {
        let route = selecting(Route::new("anomalies"), options);
        Ok(self.get::<Anomalies>(&route)?.anomalies)
    }

    /// The same as gauges, in Prometheus's text format.
    pub fn anomaly_gauges(&self, options: &AnomalyOptions) -> Result<String> {
        let route = Route::new("anomalies").then("prometheus");
        self.get_text(&selecting(route, options))
    }

    /// The recent steps of a watched distribution. If it is not watched, the error's code is
    /// `not_watched`.
    pub fn history(&self, name: &str, options: &HistoryOptions) -> Result<History> {
        let route = Route::new("distributions")
            .name("name", name)
            .then("history")
            .query("since", options.since.map(format_since))
            .query("until", options.until.map(format_since));
        self.get(&route)
    }
}

fn selecting(route: Route, options: &AnomalyOptions) -> Route {
    route
        .query("match", &options.glob)
        .query("since", [format_since(options.since)])
        .query("kind", &options.kinds)
        .query("min_score", [options.min_score])
        .query("limit", [options.limit])
}
