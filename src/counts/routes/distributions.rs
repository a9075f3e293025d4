//! Listing, policies and deletion.

use std::sync::Arc;

use serde::Deserialize;

use crate::api::common::Deleted;
use crate::api::json::parse_object;
use crate::counts::model::{Policy, PolicyChange};
use crate::counts::service::Counts;
use crate::error::quoted;
use crate::limits::MIB;
use crate::redis::listing::NamePage;
use crate::web::json_list;
use crate::web::parameters::{ListParameters, Whole, list_options};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, deletion, json};

/// List distributions
#[utoipa::path(get, path = "/v1/distributions", tag = "distributions",
    params(ListParameters),
    responses((status = 200, description = "A page of names", body = NamePage)))]
pub(super) async fn list_distributions(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let options = list_options(&request)?;
    Ok(json(&counts.list(&options).await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct PolicyParameters {
    /// `default`: if there is no such distribution, answer with the policy that it would get
    #[param(value_type = Option<String>, pattern = "^(error|default)$")]
    if_missing: Option<IfMissing>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum IfMissing {
    Error,
    Default,
}

/// Read a distribution's policy
#[utoipa::path(get, path = "/v1/distributions/{name}/policy", tag = "distributions",
    params(("name" = String, Path, example = "country"), PolicyParameters),
    responses((status = 200, description = "Its policy", body = Policy)))]
pub(super) async fn get_policy(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let name = request.name();
    let PolicyParameters { if_missing } = request.query()?;
    let policy = match if_missing {
        Some(IfMissing::Default) => counts.policy_or_default(name).await?,
        Some(IfMissing::Error) | None => counts.policy(name).await?,
    };
    Ok(json(&policy))
}

/// Change a distribution's policy, creating the distribution if need be
#[utoipa::path(put, path = "/v1/distributions/{name}/policy", tag = "distributions",
    params(("name" = String, Path, example = "country")),
    request_body = PolicyChange,
    responses((status = 200, description = "Its whole policy", body = Policy)))]
pub(super) async fn put_policy(counts: Arc<Counts>, mut request: Request) -> HandlerResult {
    request.query::<()>()?;
    let parsing = request.parse_body(MIB, |body, _| parse_object(json_list::text(body)?));
    let change: PolicyChange = parsing.await?;
    Ok(json(&counts.set_policy(request.name(), change).await?))
}

/// Delete a distribution and its baseline
#[utoipa::path(delete, path = "/v1/distributions/{name}", tag = "distributions",
    params(("name" = String, Path), Whole),
    responses((status = 200, description = "It is gone", body = Deleted)))]
pub(super) async fn delete_distribution(counts: Arc<Counts>, request: Request) -> HandlerResult {
    Whole::check(&request, "distribution")?;
    let deleted = counts.delete(request.name()).await?;
    deletion(deleted, || {
        format!("distribution {}", quoted(request.name()))
    })
}

/// Delete a bin from a distribution and its baseline, and erase its name from a watch
#[utoipa::path(delete, path = "/v1/distributions/{name}/bins/{bin}", tag = "distributions",
    params(("name" = String, Path), ("bin" = String, Path)),
    responses((status = 200, description = "It is gone", body = Deleted)))]
pub(super) async fn delete_bin(counts: Arc<Counts>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let name = request.name();
    let bin = request.member();
    let deleted = counts.delete_bin(name, bin).await?;
    deletion(deleted, || {
        format!("bin {} in {}", quoted(bin), quoted(name))
    })
}
