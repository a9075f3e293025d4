//! The table of routes, and what happens around every handler.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_REQUEST_METHOD, EXPECT};
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, any, on};

use super::App;
use super::body::Incoming;
use super::guard::Access::{self, Open, Read, Write};
use super::operations;
use super::request::Request;
use super::response::{Answer, Refusal, Response};
use super::v1::{catalogs, comparisons, distributions, feeds, increments, reads, transfer};
use crate::error::{Error, quoted};

/// A method, with its name for metrics.
#[derive(Clone, Copy)]
pub(super) struct Verb(Option<MethodFilter>, &'static str);

pub(super) const GET: Verb = Verb(Some(MethodFilter::GET), "GET");
pub(super) const ANY: Verb = Verb(None, "ANY");
const POST: Verb = Verb(Some(MethodFilter::POST), "POST");
const PUT: Verb = Verb(Some(MethodFilter::PUT), "PUT");
const DELETE: Verb = Verb(Some(MethodFilter::DELETE), "DELETE");

pub(super) struct Routes {
    app: Arc<App>,
    router: Router,
}

#[rustfmt::skip]
pub(super) fn router(app: &Arc<App>) -> Router {
    let routes = Routes { app: app.clone(), router: Router::new() }
        .add(POST,   "/v1/increments",                      Write, increments::add_to_any)
        .add(POST,   "/v1/distributions/{name}/increments", Write, increments::add_to_one)
        .add(GET,    "/v1/distributions/{name}",            Read,  reads::read)
        .add(GET,    "/v1/distributions/{name}/sample",     Read,  reads::sample)
        .add(GET,    "/v1/snapshot",                        Read,  reads::snapshot)
        .add(GET,    "/v1/distributions/{name}/compare",    Read,  comparisons::compare)
        .add(GET,    "/v1/distributions/{name}/trending",   Read,  comparisons::trending)
        .add(GET,    "/v1/distributions",                   Read,  distributions::list_distributions)
        .add(GET,    "/v1/distributions/{name}/policy",     Read,  distributions::get_policy)
        .add(PUT,    "/v1/distributions/{name}/policy",     Write, distributions::put_policy)
        .add(DELETE, "/v1/distributions/{name}",            Write, distributions::delete_distribution)
        .add(DELETE, "/v1/distributions/{name}/bins/{bin}", Write, distributions::delete_bin)
        .add(GET,    "/v1/catalogs",                        Read,  catalogs::list_catalogs)
        .add(GET,    "/v1/catalogs/{name}",                 Read,  catalogs::summarize_catalog)
        .add(PUT,    "/v1/catalogs/{name}",                 Write, catalogs::replace_catalog)
        .add(DELETE, "/v1/catalogs/{name}",                 Write, catalogs::delete_catalog)
        .add(POST,   "/v1/catalogs/{name}/items",           Write, catalogs::update_items)
        .add(DELETE, "/v1/catalogs/{name}/items/{id}",      Write, catalogs::delete_item)
        .add(GET,    "/v1/catalogs/{name}/feed",            Read,  feeds::get_feed)
        .add(POST,   "/v1/catalogs/{name}/feed",            Read,  feeds::post_feed)
        .add(DELETE, "/v1/viewers/{id}",                    Write, feeds::forget_viewer)
        .add(GET,    "/v1/export",                          Read,  transfer::export)
        .add(POST,   "/v1/import",                          Write, transfer::import)
        .add(GET,    "/healthz",                            Open,  operations::health)
        .add(GET,    "/readyz",                             Open,  operations::readiness)
        .add(GET,    "/metrics",                            Read,  operations::metrics)
        .add(GET,    "/openapi.json",                       Open,  operations::openapi);
    super::dashboard::add_routes(routes).finish()
}

impl Routes {
    pub(super) fn add<Handling>(
        mut self,
        Verb(filter, method): Verb,
        pattern: &'static str,
        access: Access,
        handler: impl Fn(Request) -> Handling + Copy + Send + Sync + 'static,
    ) -> Self
    where
        Handling: Future<Output = Answer> + Send + 'static,
    {
        let app = self.app.clone();
        let handle = move |request| answer(app, (method, pattern), access, handler, request);
        let handle = match filter {
            Some(filter) => on(filter, handle),
            None => any(handle),
        };
        self.router = self.router.route(pattern, handle);
        self
    }

    fn finish(mut self) -> Router {
        if let Some(dialect) = self.app.options.dialect.clone() {
            self = dialect.add_routes(self);
        }
        let (app, same_app) = (self.app.clone(), self.app);
        let label = ("ANY", "unmatched");
        self.router
            .fallback(move |request| answer(app, label, Open, no_route, request))
            .method_not_allowed_fallback(move |request| {
                answer(same_app, label, Open, no_method, request)
            })
            // Done once here, or axum would build each route anew for every request.
            .with_state(())
    }
}

async fn answer<Handling: Future<Output = Answer>>(
    app: Arc<App>,
    (method, pattern): (&'static str, &'static str),
    access: Access,
    handler: impl Fn(Request) -> Handling,
    request: axum::extract::Request,
) -> Response {
    let started = Instant::now();
    let (head, body) = request.into_parts();
    let body = Incoming::new(body, head.headers.contains_key(EXPECT));
    let origin = app.options.allowed_origin(&head.headers);
    let handling = async {
        if head.method == Method::OPTIONS
            && head.headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD)
        {
            return app.options.preflight(&head.headers);
        }
        app.options.admit(access, &head.headers)?;
        let request = Request::new(app.clone(), head, body).await?;
        let handling = { handler }(request);
        handling.await
    };
    let mut response = handling.await.unwrap_or_else(Refusal::into_response);
    app.options.mark_for_browsers(origin, &mut response);

    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    app.traffic.observe(method, pattern, status, seconds);
    tracing::debug!(method, route = pattern, status, seconds, "answered");
    response
}

async fn no_route(request: Request) -> Answer {
    let dialect = request.app.options.dialect.as_ref();
    if let Some(response) = dialect.and_then(|dialect| dialect.no_route(&request)) {
        return Ok(response);
    }
    let path = quoted(request.head.uri.path());
    let message = format!(
        "there is no route {path}; /openapi.json lists them, and a / in a name is written %2F"
    );
    Err(Error::not_found(message).into())
}

async fn no_method(request: Request) -> Answer {
    let method = quoted(request.head.method.as_str());
    let message = format!(
        "this route does not take {method}; the Allow header, which curl -i shows, says what it takes"
    );
    Err(Refusal::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "method_not_allowed",
        message,
    ))
}
