//! What a handler is given.

use std::sync::Arc;

use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::app::App;
use super::body::{RequestBody, inflate, is_gzipped};
use super::names::Names;
use super::query::Query;
use super::response::HttpError;
use super::tokens::Right;
use crate::error::Result;
use crate::support::glob::Scope;
use crate::support::memory::Reservation;
use crate::support::sync::compute;

/// Roughly how many bytes of JSON take as long to parse as one bin takes to process.
const BYTES_PER_ELEMENT: usize = 16;

/// A request that has passed the checks of its host, its origin and its token.
pub(crate) struct Request {
    pub(crate) app: Arc<App>,
    pub head: Parts,
    names: Names,
    scope: Scope,
    body: RequestBody,
    /// The memory of the parsed body, which is held until the request has been answered.
    parsed_memory: Option<Reservation>,
}

impl Request {
    pub(crate) async fn new(
        app: Arc<App>,
        mut head: Parts,
        body: RequestBody,
        scope: Scope,
    ) -> Result<Self> {
        let names = Names::of(&mut head).await?;
        Ok(Self {
            app,
            head,
            names,
            scope,
            body,
            parsed_memory: None,
        })
    }

    /// The distributions and catalogs on which the caller holds the route's right.
    pub(crate) fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Refuses a caller who lacks `right`, and returns the names on which they hold it.
    pub(crate) fn require(&self, right: Right) -> Result<Scope, HttpError> {
        self.app.options().authorize(right, &self.head.headers)
    }

    /// The first name in the path: that of a distribution, a catalog or a viewer.
    pub(crate) fn name(&self) -> &str {
        self.names.values.first().map_or("", String::as_str)
    }

    /// The second name in the path: that of a bin or an item.
    pub(crate) fn member(&self) -> &str {
        self.names.values.get(1).map_or("", String::as_str)
    }

    pub(crate) fn raw_query(&self) -> &str {
        self.head.uri.query().unwrap_or_default()
    }

    /// Reads the query as a struct, a tuple of structs or `()`. It may hold only their fields.
    pub(crate) fn query<T: DeserializeOwned>(&self) -> Result<T> {
        self.unread_query()?.read()
    }

    pub(crate) fn unread_query(&self) -> Result<Query<'_>> {
        Query::parse(self.raw_query(), &self.names.parameters)
    }

    /// A new, empty reservation of the memory budget.
    pub(crate) fn reservation(&self) -> Reservation {
        self.app.memory.reservation()
    }

    /// Reads the body, inflates it if it is gzipped, and hands it to `parse`, off the async threads
    /// if it is large. `parse` must grow the reservation by the size of what it builds.
    pub(crate) async fn parse_body<T: Send + 'static>(
        &mut self,
        most_bytes: usize,
        parse: impl FnOnce(&[u8], &Reservation) -> Result<T> + Send + 'static,
    ) -> Result<T, HttpError> {
        let timeout = self.app.options().request_timeout;
        let memory = self.reservation();
        let mut body = self.body.read(most_bytes, &memory, timeout).await?;
        let gzipped = is_gzipped(&body);
        let length = if gzipped { most_bytes } else { body.len() };
        let parsing = compute(length / BYTES_PER_ELEMENT, move || -> Result<_> {
            if gzipped {
                body = inflate(body, most_bytes, &memory)?;
            }
            let parsed = parse(&body, &memory)?;
            memory.shrink(body.capacity());
            Ok((parsed, memory))
        });
        let (parsed, memory) = parsing.await??;
        self.parsed_memory = Some(memory);
        Ok(parsed)
    }
}
