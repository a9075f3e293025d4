//! Anomalies and histories.

use super::gauges::{PROMETHEUS, write_anomaly_gauges};
use super::maybe;
use crate::api::Anomalies;
use crate::error::Result;
use crate::http::query::Query;
use crate::http::request::Request;
use crate::http::response::{HandlerResult, large_json, written};
use crate::service::{AnomalyOptions, HistoryOptions, Since};
use crate::watch::History;

fn time(query: &Query, name: &str) -> Result<Option<Since>> {
    let parse = |text| Since::parse(text).map_err(|error| error.at(name));
    query.text(name)?.map(parse).transpose()
}

fn anomaly_options(query: &Query) -> Result<AnomalyOptions> {
    let options = maybe(
        AnomalyOptions::new(),
        query.text("match")?,
        AnomalyOptions::matching,
    );
    let options = maybe(
        options,
        query.amount("min_score")?,
        AnomalyOptions::min_score,
    );
    let mut options = maybe(options, query.whole("limit")?, AnomalyOptions::limit);
    options.since = time(query, "since")?.unwrap_or(options.since);
    for kind in query.all("kind").flat_map(|kinds| kinds.split(',')) {
        options = options.kind(kind.parse()?);
    }
    Ok(options)
}

async fn answer(request: Request, query: Query, as_gauges: bool) -> HandlerResult {
    let (mut options, memory) = (anomaly_options(&query)?, request.reservation());
    options.scope = request.scope().clone();
    let anomalies = request.service().anomalies_into(&options, &memory).await?;
    match as_gauges {
        true => Ok(written(PROMETHEUS, memory, |out| {
            write_anomaly_gauges(out, anomalies)
        })?),
        false => large_json(memory, 8 * anomalies.len(), Anomalies { anomalies }).await,
    }
}

/// List the anomalies of all watched distributions
///
/// With `format=prometheus` it answers as `/v1/anomalies/prometheus` does. Generated clients should
/// call that operation, since they expect one media type of each.
#[utoipa::path(get, path = "/v1/anomalies", tag = "watching",
    params(
        ("match" = Option<String>, Query, example = "link:*", description = "A glob for the names of distributions"),
        ("since" = Option<String>, Query, example = "1h",
            description = "Those that lasted until this time, or until this long ago; `1h` if left out. \
                A number under a billion is seconds ago, and 0 or a larger one is Unix seconds"),
        ("kind" = Option<Vec<crate::watch::AnomalyKind>>, Query, description = "Any of these"),
        ("min_score" = Option<f64>, Query, minimum = 0, description = "1 if left out"),
        ("limit" = Option<u32>, Query, minimum = 1, maximum = 10_000, description = "100 if left out"),
    ),
    responses((status = 200, description = "The highest score first", body = Anomalies)))]
pub(in crate::http) async fn list_anomalies(request: Request) -> HandlerResult {
    let query = request.query(&["match", "since", "kind", "min_score", "limit", "format"])?;
    let as_gauges = query.choice("format", [("json", false), ("prometheus", true)])?;
    answer(request, query, as_gauges).await
}

/// List anomalies as gauges for Prometheus
///
/// The same as `/v1/anomalies?format=prometheus`.
#[utoipa::path(get, path = "/v1/anomalies/prometheus", tag = "watching",
    params(
        ("match" = Option<String>, Query, example = "link:*"),
        ("since" = Option<String>, Query, example = "1h"),
        ("kind" = Option<Vec<crate::watch::AnomalyKind>>, Query),
        ("min_score" = Option<f64>, Query, minimum = 0),
        ("limit" = Option<u32>, Query, minimum = 1, maximum = 10_000),
    ),
    responses((status = 200, description = "The gauges", body = String, content_type = "text/plain")))]
pub(in crate::http) async fn anomalies_as_gauges(request: Request) -> HandlerResult {
    let query = request.query(&["match", "since", "kind", "min_score", "limit"])?;
    answer(request, query, true).await
}

/// Read a watched distribution's recent steps, each beside what was expected
#[utoipa::path(get, path = "/v1/distributions/{name}/history", tag = "watching",
    params(
        ("name" = String, Path, example = "country"),
        ("since" = Option<String>, Query, example = "1h",
            description = "A time, or how long ago; all that `keep_history` keeps if left out"),
        ("until" = Option<String>, Query, example = "0s", description = "A time, or how long ago"),
    ),
    responses((status = 200, description = "The oldest step first; the last may still be open", body = History)))]
pub(in crate::http) async fn history(request: Request) -> HandlerResult {
    let query = request.query(&["since", "until"])?;
    let options = HistoryOptions {
        since: time(&query, "since")?,
        until: time(&query, "until")?,
    };
    let memory = request.reservation();
    let history = request
        .service()
        .history_into(request.name(), &options, &memory)
        .await?;
    large_json(memory, 4 * history.steps.len(), history).await
}
