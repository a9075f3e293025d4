//! Anomalies and histories.

mod gauges;

use std::sync::Arc;

use serde::Deserialize;

use self::gauges::write_anomaly_gauges;
use super::api::Anomalies;
use super::detector::{AnomalyKind, History};
use super::service::{AnomalyOptions, HistoryOptions};
use crate::error::Result;
use crate::time::Since;
use crate::watch::service::Watches;
use crate::web::auth::Access::Read;
use crate::web::auth::Reach::{Handler, Path};
use crate::web::gauges::PROMETHEUS;
use crate::web::parameters::{FormatParameter, maybe};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, large_json, written};
use crate::web::routes::routes;

routes! {
    Arc<Watches>;
    list_anomalies      => Read.on(Handler),
    anomalies_as_gauges => Read.on(Handler),
    history             => Read.on(Path),
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct AnomalyParameters {
    /// A glob for the names of distributions
    #[param(example = "link:*")]
    r#match: Option<String>,
    /// Those that lasted until this time, or until this long ago; `1h` if left out. A number under
    /// a billion is seconds ago, and 0 or a larger one is Unix seconds
    #[param(value_type = Option<String>, example = "1h")]
    since: Option<Since>,
    /// Any of these
    #[serde(default)]
    #[param(value_type = Vec<AnomalyKind>)]
    kind: Vec<String>,
    /// 1 if left out
    #[param(minimum = 0)]
    min_score: Option<f64>,
    /// 100 if left out
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10_000)]
    limit: Option<usize>,
}

impl AnomalyParameters {
    fn into_options(self) -> Result<AnomalyOptions> {
        let options = maybe(
            AnomalyOptions::new(),
            self.r#match,
            AnomalyOptions::matching,
        );
        let options = maybe(options, self.min_score, AnomalyOptions::min_score);
        let mut options = maybe(options, self.limit, AnomalyOptions::limit);
        options.since = self.since.unwrap_or(options.since);
        for kind in self.kind.iter().flat_map(|kinds| kinds.split(',')) {
            options = options.kind(kind.parse()?);
        }
        Ok(options)
    }
}

async fn answer(
    watches: &Watches,
    request: Request,
    query: AnomalyParameters,
    as_gauges: bool,
) -> HandlerResult {
    let mut options = query.into_options()?;
    let memory = request.reservation();
    options.scope = request.scope().clone();
    let anomalies = watches.anomalies(&options, &memory).await?;
    if as_gauges {
        Ok(written(PROMETHEUS, memory, |out| {
            write_anomaly_gauges(out, anomalies)
        })?)
    } else {
        large_json(memory, 8 * anomalies.len(), Anomalies { anomalies }).await
    }
}

/// List the anomalies of all watched distributions
///
/// With `format=prometheus` it answers as `/v1/anomalies/prometheus` does. Generated clients should
/// call that operation, since they expect one media type of each.
#[utoipa::path(get, path = "/v1/anomalies", tag = "watching",
    params(AnomalyParameters),
    responses((status = 200, description = "The highest score first", body = Anomalies)))]
async fn list_anomalies(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let (query, format): (_, FormatParameter) = request.query()?;
    answer(&watches, request, query, format.wants_gauges()).await
}

/// List anomalies as gauges for Prometheus
///
/// The same as `/v1/anomalies?format=prometheus`.
#[utoipa::path(get, path = "/v1/anomalies/prometheus", tag = "watching",
    params(AnomalyParameters),
    responses((status = 200, description = "The gauges", body = String, content_type = "text/plain")))]
async fn anomalies_as_gauges(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let query = request.query()?;
    answer(&watches, request, query, true).await
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct HistoryParameters {
    /// A time, or how long ago; all that `keep_history` keeps if left out
    #[param(value_type = Option<String>, example = "1h")]
    since: Option<Since>,
    /// A time, or how long ago
    #[param(value_type = Option<String>, example = "0s")]
    until: Option<Since>,
}

/// Read a watched distribution's recent steps, each beside what was expected
#[utoipa::path(get, path = "/v1/distributions/{name}/history", tag = "watching",
    params(("name" = String, Path, example = "country"), HistoryParameters),
    responses((status = 200, description = "The oldest step first; the last may still be open", body = History)))]
async fn history(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let HistoryParameters { since, until } = request.query()?;
    let options = HistoryOptions { since, until };
    let memory = request.reservation();
    let history = watches.history(request.name(), &options, &memory).await?;
    large_json(memory, 4 * history.steps.len(), history).await
}
