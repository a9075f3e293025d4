//! Changing, deleting and merging the distributions that match a pattern.

use super::maybe;
use super::reads::read_options;
use crate::api::parse_object;
use crate::distribution::{Merged, PolicyChange};
use crate::error::{Error, Result};
use crate::http::json_list;
use crate::http::request::Request;
use crate::http::response::{HandlerResult, json, large_json};
use crate::limits::MIB;
use crate::service::{MatchOptions, MatchPage, MergeSources};

/// `match` has no default and `name` is unknown here. A client turns the deletion of the name `.`
/// into a DELETE of this path, and that must be refused.
fn match_options(request: &Request) -> Result<MatchOptions> {
    let query = request.query(&["match", "dry_run", "limit", "cursor"])?;
    let dry_run = query.choice("dry_run", [("false", false), ("true", true)])?;
    let mut options = MatchOptions::new(query.required("match")?).dry_run(dry_run);
    options.scope = request.scope().clone();
    let options = maybe(options, query.whole("limit")?, MatchOptions::limit);
    let cursor = query.text("cursor")?.filter(|cursor| !cursor.is_empty());
    Ok(maybe(options, cursor, MatchOptions::cursor))
}

#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it exists for its schema")]
struct MatchParameters {
    /// A pattern for whole names: `*` is any text, and `?` one character
    #[param(example = "link:*", min_length = 1)]
    r#match: String,
    /// Count the matches, and change nothing
    #[param(nullable = false)]
    dry_run: Option<bool>,
    /// 1,000 if left out
    #[param(nullable = false, minimum = 1, maximum = 10_000)]
    limit: Option<u32>,
    /// From the page before
    #[param(nullable = false, example = "")]
    cursor: Option<String>,
}

/// Change the policies of a page of the distributions that match
///
/// Repeat it with each answer's `cursor` until that is null. No distribution is created.
#[utoipa::path(put, path = "/v1/policies", tag = "distributions",
    params(MatchParameters),
    request_body = PolicyChange,
    responses((status = 200, description = "The page is done", body = MatchPage)))]
pub(in crate::http) async fn put_policies(mut request: Request) -> HandlerResult {
    let options = match_options(&request)?;
    let parsing = request.parse_body(MIB, |body, _| parse_object(json_list::text(body)?));
    let change: PolicyChange = parsing.await?;
    let changing = request.service().set_policy_matching(&options, change);
    Ok(json(&changing.await?))
}

/// Delete a page of the distributions that match, with all that is kept on them
///
/// Repeat it with each answer's `cursor` until that is null.
#[utoipa::path(delete, path = "/v1/distributions", tag = "distributions",
    params(MatchParameters),
    responses((status = 200, description = "The page is done", body = MatchPage)))]
pub(in crate::http) async fn delete_distributions(request: Request) -> HandlerResult {
    let options = match_options(&request)?;
    Ok(json(&request.service().delete_matching(&options).await?))
}

/// Read several distributions as one
///
/// Their expected counts are summed, with no floor. Give `match` or `name`.
#[utoipa::path(get, path = "/v1/merged", tag = "distributions",
    params(
        ("match" = Option<String>, Query, example = "c*",
            description = "A pattern that up to 10,000 whole names match: `*` is any text, and `?` one character"),
        ("name" = Option<Vec<String>>, Query, description = "Up to 1,000 names"),
        ("top" = Option<usize>, Query, description = "Only this many of the largest bins"),
        ("bin" = Option<Vec<String>>, Query, description = "These bins; an unknown one has count 0"),
        ("decay" = Option<String>, Query, pattern = "^expected$", description = "The only law that a merge has"),
    ),
    responses((status = 200, description = "The sum, largest bins first", body = Merged)))]
pub(in crate::http) async fn merged(request: Request) -> HandlerResult {
    let query = request.query(&["match", "name", "top", "bin", "decay"])?;
    let (options, names) = (read_options(&query)?, Vec::from_iter(query.all("name")));
    let sources = match (query.text("match")?, names.is_empty()) {
        (Some(glob), true) => MergeSources::Matching(glob, request.scope()),
        (None, false) => MergeSources::Named(&names),
        _ => {
            return Err(
                Error::invalid("give either match, or name once for each distribution").into(),
            );
        }
    };
    let memory = request.reservation();
    let merging = request.service().merge_into(sources, &options, &memory);
    let merged = merging.await?;
    large_json(memory, merged.distribution.bins.len(), merged).await
}
