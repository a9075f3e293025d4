//! Listing, policies and deletion.

use serde::Deserialize;

use crate::api::common::Deleted;
use crate::api::json::parse_object;
use crate::counts::model::{Policy, PolicyChange};
use crate::error::{Error, Result, quoted};
use crate::limits::MIB;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::web::json_list;
use crate::web::parameters::maybe;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, deletion, json};

/// The parameters of every route that lists names.
#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ListParameters {
    prefix: Option<String>,
    /// A pattern for whole names: `*` is any text, and `?` one character
    r#match: Option<String>,
    /// 1,000 if left out
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10_000)]
    limit: Option<usize>,
    /// From the page before
    #[param(example = "")]
    cursor: Option<String>,
}

pub(crate) fn list_options(request: &Request) -> Result<ListOptions> {
    let query: ListParameters = request.query()?;
    let mut options = ListOptions::new().prefix(query.prefix.unwrap_or_default());
    options.scope = request.scope().clone();
    let options = maybe(options, query.r#match, ListOptions::matching);
    let options = maybe(options, query.limit, ListOptions::limit);
    let cursor = query.cursor.filter(|cursor| !cursor.is_empty());
    Ok(maybe(options, cursor, ListOptions::cursor))
}

/// List distributions
#[utoipa::path(get, path = "/v1/distributions", tag = "distributions",
    params(ListParameters),
    responses((status = 200, description = "A page of names", body = NamePage)))]
pub(crate) async fn list_distributions(request: Request) -> HandlerResult {
    let options = list_options(&request)?;
    Ok(json(&request.service().list(&options).await?))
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
pub(crate) async fn get_policy(request: Request) -> HandlerResult {
    let (service, name) = (request.service(), request.name());
    let PolicyParameters { if_missing } = request.query()?;
    let policy = match if_missing {
        Some(IfMissing::Default) => service.policy_or_default(name).await?,
        Some(IfMissing::Error) | None => service.policy(name).await?,
    };
    Ok(json(&policy))
}

/// Change a distribution's policy, creating the distribution if need be
#[utoipa::path(put, path = "/v1/distributions/{name}/policy", tag = "distributions",
    params(("name" = String, Path, example = "country")),
    request_body = PolicyChange,
    responses((status = 200, description = "Its whole policy", body = Policy)))]
pub(crate) async fn put_policy(mut request: Request) -> HandlerResult {
    request.query::<()>()?;
    let parsing = request.parse_body(MIB, |body, _| parse_object(json_list::text(body)?));
    let change: PolicyChange = parsing.await?;
    Ok(json(
        &request.service().set_policy(request.name(), change).await?,
    ))
}

/// The confirmation that deleting all of something takes. Clients rewrite `…/bins/..` to the path of
/// the distribution itself, and `…/items/..` to the catalog's.
#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Whole {
    /// Must be `true`, so that a path that was rewritten deletes nothing.
    #[serde(default)]
    #[param(example = true, required = true)]
    whole: bool,
}

impl Whole {
    pub(crate) fn check(request: &Request, what: &str) -> Result<(), Error> {
        if request.query::<Self>()?.whole {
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
pub(crate) async fn delete_distribution(request: Request) -> HandlerResult {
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
pub(crate) async fn delete_bin(request: Request) -> HandlerResult {
    request.query::<()>()?;
    let (name, bin) = (request.name(), request.member());
    let deleted = request.service().delete_bin(name, bin).await?;
    deletion(deleted, || {
        format!("bin {} in {}", quoted(bin), quoted(name))
    })
}
