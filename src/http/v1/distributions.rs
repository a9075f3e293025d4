//! Listing, policies and deletion.

use super::maybe;
use crate::api::{Deleted, parse_object};
use crate::distribution::Policy;
use crate::distribution::PolicyChange;
use crate::error::{Error, Result, quoted};
use crate::http::json_list;
use crate::http::request::Request;
use crate::http::response::{HandlerResult, deletion, json};
use crate::limits::MIB;
use crate::service::ListOptions;
use crate::service::NamePage;

/// The parameters of every route that lists names.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it exists for its schema")]
pub(super) struct ListParameters {
    #[param(nullable = false)]
    prefix: Option<String>,
    /// A pattern for whole names: `*` is any text, and `?` one character
    #[param(nullable = false)]
    r#match: Option<String>,
    /// 1,000 if left out
    #[param(nullable = false, minimum = 1, maximum = 10_000)]
    limit: Option<u32>,
    /// From the page before
    #[param(nullable = false, example = "")]
    cursor: Option<String>,
}

pub(super) fn list_options(request: &Request) -> Result<ListOptions> {
    let query = request.query(&["prefix", "match", "limit", "cursor"])?;
    let mut options = ListOptions::new().prefix(query.text("prefix")?.unwrap_or_default());
    options.scope = request.scope().clone();
    let options = maybe(options, query.text("match")?, ListOptions::matching);
    let options = maybe(options, query.whole("limit")?, ListOptions::limit);
    let cursor = query.text("cursor")?.filter(|cursor| !cursor.is_empty());
    Ok(maybe(options, cursor, ListOptions::cursor))
}

/// List distributions
#[utoipa::path(get, path = "/v1/distributions", tag = "distributions",
    params(ListParameters),
    responses((status = 200, description = "A page of names", body = NamePage)))]
pub(in crate::http) async fn list_distributions(request: Request) -> HandlerResult {
    let options = list_options(&request)?;
    Ok(json(&request.service().list(&options).await?))
}

/// Read a distribution's policy
#[utoipa::path(get, path = "/v1/distributions/{name}/policy", tag = "distributions",
    params(
        ("name" = String, Path, example = "country"),
        ("if_missing" = Option<String>, Query, pattern = "^(error|default)$",
            description = "`default`: if there is no such distribution, answer with the policy that it would get"),
    ),
    responses((status = 200, description = "Its policy", body = Policy)))]
pub(in crate::http) async fn get_policy(request: Request) -> HandlerResult {
    let (service, name) = (request.service(), request.name());
    let query = request.query(&["if_missing"])?;
    let policy = match query.choice("if_missing", [("error", false), ("default", true)])? {
        true => service.policy_or_default(name).await?,
        false => service.policy(name).await?,
    };
    Ok(json(&policy))
}

/// Change a distribution's policy, creating the distribution if need be
#[utoipa::path(put, path = "/v1/distributions/{name}/policy", tag = "distributions",
    params(("name" = String, Path, example = "country")),
    request_body = PolicyChange,
    responses((status = 200, description = "Its whole policy", body = Policy)))]
pub(in crate::http) async fn put_policy(mut request: Request) -> HandlerResult {
    request.query(&[])?;
    let parsing = request.parse_body(MIB, |body, _| parse_object(json_list::text(body)?));
    let change: PolicyChange = parsing.await?;
    Ok(json(
        &request.service().set_policy(request.name(), change).await?,
    ))
}

/// The confirmation that deleting all of something takes. Clients rewrite `…/bins/..` to the path of
/// the distribution itself, and `…/items/..` to the catalog's.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "the field only describes the parameter")]
pub(super) struct Whole {
    /// Must be `true`, so that a path that was rewritten deletes nothing.
    #[param(example = true)]
    whole: bool,
}

impl Whole {
    pub(super) fn check(request: &Request, what: &str) -> Result<(), Error> {
        let query = request.query(&["whole"])?;
        if query.choice("whole", [("false", false), ("true", true)])? {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "this would delete the whole {what} {}; add whole=true if that is meant. A name \
             such as .. goes in the query, with - in its place in the path",
            quoted(request.name())
        )))
    }
}

/// Delete a distribution and its baseline
#[utoipa::path(delete, path = "/v1/distributions/{name}", tag = "distributions",
    params(("name" = String, Path), Whole),
    responses((status = 200, description = "It is gone", body = Deleted)))]
pub(in crate::http) async fn delete_distribution(request: Request) -> HandlerResult {
    Whole::check(&request, "distribution")?;
    let deleted = request.service().delete(request.name()).await?;
    deletion(deleted, || {
        format!("distribution {}", quoted(request.name()))
    })
}

/// Delete a bin from a distribution and its baseline, and erase its name from a watch
#[utoipa::path(delete, path = "/v1/distributions/{name}/bins/{bin}", tag = "distributions",
    params(("name" = String, Path), ("bin" = String, Path)),
    responses((status = 200, description = "It is gone", body = Deleted)))]
pub(in crate::http) async fn delete_bin(request: Request) -> HandlerResult {
    request.query(&[])?;
    let (name, bin) = (request.name(), request.member());
    let deleted = request.service().delete_bin(name, bin).await?;
    deletion(deleted, || {
        format!("bin {} in {}", quoted(bin), quoted(name))
    })
}
