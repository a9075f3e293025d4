//! Comparing and trending.

use std::sync::Arc;

use serde::Deserialize;

use crate::counts::model::{CompareOptions, Comparison};
use crate::counts::service::Counts;
use crate::time::json::DurationValue;
use crate::web::parameters::maybe;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, large_json};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct CompareParameters {
    /// Only this many of the greatest rises
    top: Option<usize>,
    /// Only, or also, this many of the greatest falls
    bottom: Option<usize>,
    /// The count that a bin must have, or be expected to have; 5 if left out
    #[param(minimum = 0)]
    min_count: Option<f64>,
    /// An answer that lacks the writes of this long will do
    #[param(value_type = Option<String>, example = "0")]
    max_age: Option<DurationValue>,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Normal {
    /// The one that counts as normal
    #[param(example = "country")]
    to: String,
}

/// Compares with the distribution `to`, or else with the baseline.
async fn answer(
    counts: &Arc<Counts>,
    request: Request,
    to: Option<&str>,
    query: CompareParameters,
) -> HandlerResult {
    let options = maybe(CompareOptions::new(), query.top, CompareOptions::top);
    let options = maybe(options, query.bottom, CompareOptions::bottom);
    let options = maybe(options, query.min_count, CompareOptions::min_count);
    let options = maybe(
        options,
        query.max_age.map(|age| age.0),
        CompareOptions::max_age,
    );
    let memory = request.reservation();
    let comparison = counts
        .comparisons
        .compare(request.name(), to, &options, &memory)
        .await?;
    large_json(memory, comparison.bins.len(), comparison).await
}

/// How far a distribution departs from another
#[utoipa::path(get, path = "/v1/distributions/{name}/compare", tag = "distributions",
    params(("name" = String, Path, example = "country"), Normal, CompareParameters),
    responses((status = 200, description = "The most surprising rise first", body = Comparison)))]
pub(super) async fn compare(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let (query, Normal { to }) = request.query()?;
    answer(&counts, request, Some(&to), query).await
}

/// How far a distribution departs from its own slower baseline
#[utoipa::path(get, path = "/v1/distributions/{name}/trending", tag = "distributions",
    params(("name" = String, Path, example = "country"), CompareParameters),
    responses((status = 200, description = "The most surprising rise first", body = Comparison)))]
pub(super) async fn trending(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let query = request.query()?;
    answer(&counts, request, None, query).await
}
