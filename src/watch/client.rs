//! Anomalies, incidents, silences and histories.

use ureq::http::Method;

use super::api::{SilenceList, VerdictRequest};
use super::detector::{Anomaly, History};
use super::incidents::{Incident, Silence, SilenceRequest, Verdict};
use super::live::Window;
use super::service::{AnomalyList, AnomalyOptions, HistoryOptions, IncidentList};
use crate::api::json::to_json;
use crate::transport::route::Route;
use crate::transport::{Client, Result};

impl Client {
    /// The anomalies of all watched distributions, the highest score first.
    pub fn anomalies(&self, options: &AnomalyOptions) -> Result<Vec<Anomaly>> {
        Ok(self.anomaly_list(options)?.anomalies)
    }

    /// The same, with how many there are in all.
    pub fn anomaly_list(&self, options: &AnomalyOptions) -> Result<AnomalyList> {
        self.get(&selecting(Route::new("anomalies"), options))
    }

    /// The same as gauges, in Prometheus's text format.
    pub fn anomaly_gauges(&self, options: &AnomalyOptions) -> Result<String> {
        let route = Route::new("anomalies").then("prometheus");
        self.get_text(&selecting(route, options))
    }

    /// The anomalies by their causes, the highest score first.
    pub fn incidents(&self, options: &AnomalyOptions) -> Result<IncidentList> {
        self.get(&selecting(Route::new("incidents"), options))
    }

    /// One incident. If there is none, the error's code is `not_found`.
    pub fn incident(&self, id: &str) -> Result<Incident> {
        self.get(&Route::new("incidents").name("id", id))
    }

    /// Says what an incident is, and returns it as it is then.
    pub fn give_verdict(
        &self,
        id: &str,
        verdict: Verdict,
        comment: Option<&str>,
    ) -> Result<Incident> {
        let route = Route::new("incidents").name("id", id).then("verdict");
        let comment = comment.map(str::to_owned);
        let body = to_json(&VerdictRequest { verdict, comment });
        self.send(Method::POST, &route.repeatable(), None, &body)
    }

    /// The silences, those of the last 30 days too.
    pub fn silences(&self) -> Result<Vec<Silence>> {
        Ok(self.get::<SilenceList>(&Route::new("silences"))?.silences)
    }

    /// Sets a silence, in place of any with this id.
    pub fn set_silence(&self, id: &str, silence: &SilenceRequest) -> Result<Silence> {
        let route = Route::new("silences").name("id", id);
        self.send(Method::PUT, &route, None, &to_json(silence))
    }

    /// Lifts a silence. If there is none, the error's code is `not_found`.
    pub fn delete_silence(&self, id: &str) -> Result<()> {
        self.delete_at(&Route::new("silences").name("id", id))
            .map(drop)
    }

    /// The recent steps of a watched distribution. If it is not watched, the error's code is
    /// `not_watched`.
    pub fn history(&self, name: &str, options: &HistoryOptions) -> Result<History> {
        self.get(&stretch(name, "history", options))
    }

    /// What each bin of a watched distribution counted in a stretch of time, beside what was
    /// expected. If its history has none of that time, the error's code is `outside_history`.
    pub fn window(&self, name: &str, options: &HistoryOptions) -> Result<Window> {
        self.get(&stretch(name, "window", options))
    }
}

fn stretch(name: &str, what: &str, options: &HistoryOptions) -> Route {
    let route = Route::new("distributions").name("name", name).then(what);
    route
        .query("since", options.since)
        .query("until", options.until)
}

fn selecting(route: Route, options: &AnomalyOptions) -> Route {
    route
        .query("match", &options.glob)
        .query("since", options.since)
        .query("under_way", options.under_way.then_some(true))
        .query("incident", &options.incident)
        .query("bin", &options.bin)
        .query("kind", &options.kinds)
        .query("min_score", [options.min_score])
        .query("limit", [options.limit])
}
