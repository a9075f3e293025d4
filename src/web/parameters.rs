//! Helpers for the query parameters that several routes take.

use serde::Deserialize;

use super::request::Request;
use crate::error::{Error, Result, quoted};
use crate::redis::list_options::ListOptions;

/// Sets an option on a builder if a value was given for it.
pub(crate) fn maybe<Builder, T>(
    builder: Builder,
    value: Option<T>,
    set: fn(Builder, T) -> Builder,
) -> Builder {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

/// `format`. OpenAPI leaves it out, since generated clients expect one media type of an operation.
#[derive(Deserialize)]
pub(crate) struct FormatParameter {
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Prometheus,
}

impl FormatParameter {
    pub(crate) fn wants_gauges(&self) -> bool {
        self.format == Some(Format::Prometheus)
    }
}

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
    Ok(ListOptions {
        prefix: query.prefix.unwrap_or_default(),
        glob: query.r#match,
        scope: request.scope().clone(),
        limit: query.limit,
        cursor: query.cursor.filter(|cursor| !cursor.is_empty()),
    })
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
