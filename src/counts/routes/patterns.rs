//! Changing, deleting and merging the distributions that match a pattern.

use std::sync::Arc;

use serde::Deserialize;

use super::reads::{Law, ReadParameters};
use crate::api::json::parse_object;
use crate::counts::model::{Merged, PolicyChange};
use crate::counts::service::{Counts, MatchOptions, MatchPage, MergeSources};
use crate::error::{Error, Result};
use crate::limits::MIB;
use crate::web::json_list;
use crate::web::parameters::maybe;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, json, large_json};

/// `match` has no default and `name` is unknown here. A client turns the deletion of the name `.`
/// into a DELETE of this path, and that must be refused.
fn match_options(request: &Request) -> Result<MatchOptions> {
    let query: MatchParameters = request.query()?;
    let mut options = MatchOptions::new(query.r#match).dry_run(query.dry_run);
    options.scope = request.scope().clone();
    let options = maybe(options, query.limit, MatchOptions::limit);
    let cursor = query.cursor.filter(|cursor| !cursor.is_empty());
    Ok(maybe(options, cursor, MatchOptions::cursor))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct MatchParameters {
    /// A pattern for whole names: `*` is any text, and `?` one character
    #[param(example = "link:*", min_length = 1)]
    r#match: String,
    /// Count the matches, and change nothing
    #[serde(default)]
    dry_run: bool,
    /// 1,000 if left out
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10_000)]
    limit: Option<usize>,
    /// From the page before
    #[param(example = "")]
    cursor: Option<String>,
}

/// Change the policies of a page of the distributions that match
///
/// Repeat it with each answer's `cursor` until that is null. No distribution is created.
#[utoipa::path(put, path = "/v1/policies", tag = "distributions",
    params(MatchParameters),
    request_body = PolicyChange,
    responses((status = 200, description = "The page is done", body = MatchPage)))]
pub(super) async fn put_policies(counts: Arc<Counts>, mut request: Request) -> HandlerResult {
    let options = match_options(&request)?;
    let parsing = request.parse_body(MIB, |body, _| parse_object(json_list::text(body)?));
    let change: PolicyChange = parsing.await?;
    let changing = counts.set_policy_matching(&options, change);
    Ok(json(&changing.await?))
}

/// Delete a page of the distributions that match, with all that is kept on them
///
/// Repeat it with each answer's `cursor` until that is null.
#[utoipa::path(delete, path = "/v1/distributions", tag = "distributions",
    params(MatchParameters),
    responses((status = 200, description = "The page is done", body = MatchPage)))]
pub(super) async fn delete_distributions(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let options = match_options(&request)?;
    Ok(json(&counts.delete_matching(&options).await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct MergeParameters {
    /// A pattern that up to 10,000 whole names match: `*` is any text, and `?` one character
    #[param(example = "c*")]
    r#match: Option<String>,
    /// Up to 1,000 names
    #[serde(default)]
    name: Vec<String>,
    /// Only this many of the largest bins
    top: Option<usize>,
    /// These bins; an unknown one has count 0
    #[serde(default)]
    bin: Vec<String>,
    /// The only law that a merge has
    #[param(value_type = Option<String>, pattern = "^expected$")]
    decay: Option<Law>,
}

/// Read several distributions as one
///
/// Their expected counts are summed, with no floor. Give `match` or `name`.
#[utoipa::path(get, path = "/v1/merged", tag = "distributions",
    params(MergeParameters),
    responses((status = 200, description = "The sum, largest bins first", body = Merged)))]
pub(super) async fn merged(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let query: MergeParameters = request.query()?;
    let reading = ReadParameters {
        top: query.top,
        bin: query.bin,
        decay: query.decay,
        ..ReadParameters::default()
    };
    let options = reading.into_options();
    let names: Vec<&str> = query.name.iter().map(String::as_str).collect();
    let sources = match (query.r#match.as_deref(), names.is_empty()) {
        (Some(glob), true) => MergeSources::Matching(glob, request.scope()),
        (None, false) => MergeSources::Named(&names),
        _ => {
            return Err(
                Error::invalid("give either match, or name once for each distribution").into(),
            );
        }
    };
    let memory = request.reservation();
    let merging = counts.merge(sources, &options, &memory);
    let merged = merging.await?;
    large_json(memory, merged.distribution.bins.len(), merged).await
}
