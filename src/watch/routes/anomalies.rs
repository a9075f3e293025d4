//! Listing anomalies, and the parameters that select them or incidents.

use std::sync::Arc;

use serde::Deserialize;

use super::gauges::write_anomaly_gauges;
use crate::error::Result;
use crate::time::Since;
use crate::watch::detector::AnomalyKind;
use crate::watch::service::{AnomalyList, AnomalyOptions, Watches};
use crate::web::gauges::PROMETHEUS;
use crate::web::parameters::{FormatParameter, maybe};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, large_json, written};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AnomalyParameters {
    /// A glob for the names of distributions
    #[param(example = "link:*")]
    r#match: Option<String>,
    /// Those that lasted until this time, or until this long ago; `1h` if left out, or all time with
    /// `incident`. A number under a billion is seconds ago, and 0 or a larger one is Unix seconds
    #[param(value_type = Option<String>, example = "1h")]
    since: Option<Since>,
    /// Any of these
    #[serde(default)]
    #[param(value_type = Vec<AnomalyKind>)]
    kind: Vec<String>,
    /// 1 if left out, which leaves out routine incidents
    #[param(minimum = 0)]
    min_score: Option<f64>,
    /// 100 if left out
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10_000)]
    limit: Option<usize>,
    /// Only those that are under way
    under_way: Option<bool>,
    /// Only those of the incident with this id
    incident: Option<String>,
    /// Only those that name this bin
    bin: Option<String>,
}

impl AnomalyParameters {
    pub(super) fn into_options(self, request: &Request) -> Result<AnomalyOptions> {
        let kinds = self.kind.iter().flat_map(|kinds| kinds.split(','));
        let options = AnomalyOptions {
            glob: self.r#match,
            scope: request.scope().clone(),
            since: self.since,
            under_way: self.under_way.unwrap_or(false),
            incident: self.incident,
            bin: self.bin,
            kinds: kinds.map(str::parse).collect::<Result<_>>()?,
            ..AnomalyOptions::new()
        };
        let options = maybe(options, self.min_score, AnomalyOptions::min_score);
        Ok(maybe(options, self.limit, AnomalyOptions::limit))
    }
}

/// Those under way come first, however many higher ones have ended.
async fn as_gauges(watches: &Watches, request: Request, options: AnomalyOptions) -> HandlerResult {
    let (memory, more_memory) = (request.reservation(), request.reservation());
    let under_way = options.clone().under_way();
    let mut anomalies = watches.anomalies(&under_way, &memory).await?.anomalies;
    let others = watches.anomalies(&options, &more_memory).await?.anomalies;
    anomalies.extend(others.into_iter().filter(|one| !one.is_under_way()));
    anomalies.truncate(options.limit);
    Ok(written(PROMETHEUS, memory, |out| {
        write_anomaly_gauges(out, anomalies)
    })?)
}

/// List the anomalies of all watched distributions
///
/// With `format=prometheus` it answers as `/v1/anomalies/prometheus` does. Generated clients should
/// call that operation, since they expect one media type of each.
#[utoipa::path(get, path = "/v1/anomalies", tag = "watching",
    params(AnomalyParameters),
    responses((status = 200, description = "The highest score first", body = AnomalyList)))]
pub(super) async fn list_anomalies(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let (query, format): (AnomalyParameters, FormatParameter) = request.query()?;
    let options = query.into_options(&request)?;
    if format.wants_gauges() {
        return as_gauges(&watches, request, options).await;
    }
    let memory = request.reservation();
    let list = watches.anomalies(&options, &memory).await?;
    large_json(memory, 8 * list.anomalies.len(), list).await
}

/// List anomalies as gauges for Prometheus
///
/// The same as `/v1/anomalies?format=prometheus`. Those under way come before any that have ended.
#[utoipa::path(get, path = "/v1/anomalies/prometheus", tag = "watching",
    params(AnomalyParameters),
    responses((status = 200, description = "The gauges", body = String, content_type = "text/plain")))]
pub(super) async fn anomalies_as_gauges(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let options = request
        .query::<AnomalyParameters>()?
        .into_options(&request)?;
    as_gauges(&watches, request, options).await
}
