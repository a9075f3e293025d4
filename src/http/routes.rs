//! The table of routes, and what happens around every handler.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_REQUEST_METHOD, EXPECT};
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, any, on};

use super::App;
use super::auth::Access::{Feed, Open, Read, ReadOrFeed, Write};
use super::auth::Guard;
use super::auth::Reach::{Handler, Parameter, Path, PathAnd};
use super::body::RequestBody;
use super::operations;
use super::request::Request;
use super::response::{HandlerResult, HttpError, Response, count_until_sent};
use super::v1::{
    catalogs, comparisons, distributions, feeds, increments, learning, patterns, reads, transfer,
    viewers, watch,
};
use crate::error::{Error, quoted};

/// The methods that a route takes (`None` for all), and their label in the metrics.
#[derive(Clone, Copy)]
pub(crate) struct Verb(Option<MethodFilter>, &'static str);

pub(crate) const GET: Verb = Verb(Some(MethodFilter::GET), "GET");
pub(crate) const ANY: Verb = Verb(None, "ANY");
const POST: Verb = Verb(Some(MethodFilter::POST), "POST");
const PUT: Verb = Verb(Some(MethodFilter::PUT), "PUT");
const PATCH: Verb = Verb(Some(MethodFilter::PATCH), "PATCH");
const DELETE: Verb = Verb(Some(MethodFilter::DELETE), "DELETE");

pub(crate) struct Routes {
    app: Arc<App>,
    router: Router,
    /// axum cannot list its routes.
    added: Vec<Route>,
}

/// A row of the table, less its handler.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub method: &'static str,
    pub pattern: &'static str,
    pub guard: Guard,
}

/// Routes that a higher layer serves beside ours.
pub(crate) trait Extension: Send + Sync {
    fn add_routes(&self, routes: Routes) -> Routes;

    /// The answer to a request that matches no route, if it is not to be the usual one.
    fn no_route(&self, request: &Request) -> Option<Response>;
}

pub(super) fn router(app: &Arc<App>) -> Router {
    let routes = super::dashboard::add_routes(api_routes(app));
    match &app.extension {
        Some(extension) => extension.add_routes(routes).finish(),
        None => routes.finish(),
    }
}

/// The routes that the OpenAPI document describes.
pub(super) fn documented(app: &Arc<App>) -> Vec<Route> {
    api_routes(app).added
}

#[rustfmt::skip]
fn api_routes(app: &Arc<App>) -> Routes {
    Routes { app: app.clone(), router: Router::new(), added: Vec::new() }
        .add(POST,   "/v1/increments",                      Write.on(Handler),          increments::add_to_any)
        .add(POST,   "/v1/distributions/{name}/increments", Write.on(Path),             increments::add_to_one)
        .add(GET,    "/v1/distributions/{name}",            Read.on(Path),              reads::read)
        .add(GET,    "/v1/distributions/{name}/sample",     Read.on(Path),              reads::sample)
        .add(GET,    "/v1/snapshot",                        Read.on(Parameter("name")), reads::snapshot)
        .add(GET,    "/v1/snapshot/prometheus",             Read.on(Parameter("name")), reads::snapshot_as_gauges)
        .add(GET,    "/v1/distributions/{name}/compare",    Read.on(PathAnd("to")),     comparisons::compare)
        .add(GET,    "/v1/distributions/{name}/trending",   Read.on(Path),              comparisons::trending)
        .add(GET,    "/v1/distributions",                   Read.on(Handler),           distributions::list_distributions)
        .add(GET,    "/v1/distributions/{name}/policy",     Read.on(Path),              distributions::get_policy)
        .add(PUT,    "/v1/distributions/{name}/policy",     Write.on(Path),             distributions::put_policy)
        .add(DELETE, "/v1/distributions/{name}",            Write.on(Path),             distributions::delete_distribution)
        .add(DELETE, "/v1/distributions/{name}/bins/{bin}", Write.on(Path),             distributions::delete_bin)
        .add(PUT,    "/v1/policies",                        Write.on(Handler),          patterns::put_policies)
        .add(DELETE, "/v1/distributions",                   Write.on(Handler),          patterns::delete_distributions)
        .add(GET,    "/v1/merged",                          Read.on(Parameter("name")), patterns::merged)
        .add(GET,    "/v1/anomalies",                       Read.on(Handler),           watch::list_anomalies)
        .add(GET,    "/v1/anomalies/prometheus",            Read.on(Handler),           watch::anomalies_as_gauges)
        .add(GET,    "/v1/distributions/{name}/history",    Read.on(Path),              watch::history)
        .add(GET,    "/v1/catalogs",                        Read.on(Handler),           catalogs::list_catalogs)
        .add(GET,    "/v1/catalogs/{name}",                 Read.on(Path),              catalogs::summarize_catalog)
        .add(PUT,    "/v1/catalogs/{name}",                 Write.on(Path),             catalogs::replace_catalog)
        .add(DELETE, "/v1/catalogs/{name}",                 Write.on(Path),             catalogs::delete_catalog)
        .add(POST,   "/v1/catalogs/{name}/items",           Write.on(Path),             catalogs::update_items)
        .add(DELETE, "/v1/catalogs/{name}/items/{id}",      Write.on(Path),             catalogs::delete_item)
        .add(GET,    "/v1/catalogs/{name}/feed",            ReadOrFeed.on(Handler),     feeds::get_feed)
        .add(POST,   "/v1/catalogs/{name}/feed",            ReadOrFeed.on(Handler),     feeds::post_feed)
        .add(GET,    "/v1/catalogs/{name}/items/{id}",      Read.on(Path),              catalogs::get_item)
        .add(PATCH,  "/v1/catalogs/{name}/items/{id}",      Write.on(Path),             catalogs::patch_item)
        .add(POST,   "/v1/catalogs/{name}/feedback",        Feed.on(Path),              learning::feedback)
        .add(GET,    "/v1/catalogs/{name}/policy",          Read.on(Path),              learning::get_catalog_policy)
        .add(PUT,    "/v1/catalogs/{name}/policy",          Write.on(Path),             learning::put_catalog_policy)
        .add(GET,    "/v1/catalogs/{name}/blocks",          Read.on(Path),              learning::list_blocks)
        .add(PUT,    "/v1/catalogs/{name}/blocks/{id}",     Write.on(Path),             learning::block)
        .add(DELETE, "/v1/catalogs/{name}/blocks/{id}",     Write.on(Path),             learning::unblock)
        .add(GET,    "/v1/viewers/{id}",                    Write,                      viewers::get_viewer)
        .add(DELETE, "/v1/viewers/{id}",                    Write,                      viewers::forget_viewer)
        .add(GET,    "/v1/export",                          Write.on(Handler),          transfer::export)
        .add(POST,   "/v1/import",                          Write.on(Handler),          transfer::import)
        .add(GET,    "/healthz",                            Open,                       operations::health)
        .add(GET,    "/readyz",                             Open,                       operations::readiness)
        .add(GET,    "/metrics",                            Read,                       operations::metrics)
        .add(GET,    "/openapi.json",                       Open,                       operations::openapi)
}

impl Routes {
    pub(crate) fn add<Handling>(
        mut self,
        Verb(filter, method): Verb,
        pattern: &'static str,
        guard: impl Into<Guard>,
        handler: impl Fn(Request) -> Handling + Clone + Send + Sync + 'static,
    ) -> Self
    where
        Handling: Future<Output = HandlerResult> + Send + 'static,
    {
        let app = self.app.clone();
        let route = Route {
            method,
            pattern,
            guard: guard.into(),
        };
        let handle = move |request| answer(app, route, handler, request);
        let handle = match filter {
            Some(filter) => on(filter, handle),
            None => any(handle),
        };
        self.router = self.router.route(pattern, handle);
        self.added.push(route);
        self
    }

    fn finish(self) -> Router {
        // The test of access reads these lines, to find any route that it does not cover.
        for Route {
            method,
            pattern,
            guard,
        } in &self.added
        {
            tracing::debug!(method, route = pattern, ?guard, "serving");
        }
        let (app, same_app) = (self.app.clone(), self.app);
        let unmatched = Route {
            method: "ANY",
            pattern: "unmatched",
            guard: Open.into(),
        };
        self.router
            .fallback(move |request| answer(app, unmatched, no_route, request))
            .method_not_allowed_fallback(move |request| {
                answer(same_app, unmatched, no_method, request)
            })
            // Done once here, or axum would build each route anew for every request.
            .with_state(())
    }
}

async fn answer<Handling: Future<Output = HandlerResult>>(
    app: Arc<App>,
    Route {
        method,
        pattern,
        guard,
    }: Route,
    handler: impl Fn(Request) -> Handling,
    request: axum::extract::Request,
) -> Response {
    let started = Instant::now();
    let (head, body) = request.into_parts();
    let body = RequestBody::new(body, head.headers.contains_key(EXPECT));
    let origin = app.options.allowed_origin(&head.headers);
    let handling = async {
        if head.method == Method::OPTIONS
            && head.headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD)
        {
            return app.options.preflight(&head.headers);
        }
        if guard.access.is_sensitive() {
            app.options.check_origin(&head)?;
        }
        let scope = guard.admit(&app.options, &head.headers)?;
        let request = Request::new(app.clone(), head, body, scope).await?;
        guard.check_names(&request)?;
        let handling = { handler }(request);
        // A write has been carried out by now, and the metrics matter most when memory is short.
        let must_be_sent = guard.access.is_sensitive() || pattern == "/metrics";
        count_until_sent(handling.await?, app.service.memory(), must_be_sent)
    };
    let mut response = handling.await.unwrap_or_else(HttpError::into_response);
    app.options.add_cors_headers(origin, &mut response);

    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    app.metrics.observe(method, pattern, status, seconds);
    tracing::debug!(method, route = pattern, status, seconds, "answered");
    response
}

async fn no_route(request: Request) -> HandlerResult {
    let extension = request.app.extension.as_ref();
    if let Some(response) = extension.and_then(|extension| extension.no_route(&request)) {
        return Ok(response);
    }
    let path = quoted(request.head.uri.path());
    let message = format!(
        "there is no route {path}; /openapi.json lists them. A name with a / goes in the query, \
         with - in its place: /v1/distributions/-?name=a/b"
    );
    Err(Error::not_found(message).into())
}

async fn no_method(request: Request) -> HandlerResult {
    let method = quoted(request.head.method.as_str());
    let message = format!(
        "this route does not take {method}; the Allow header, which curl -i shows, says what it takes"
    );
    Err(HttpError::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "method_not_allowed",
        message,
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::http::Options;
    use crate::service::{Config, Service};

    #[tokio::test]
    async fn the_routes_that_are_served_are_those_that_are_documented() {
        let no_redis = tempfile::tempdir().unwrap();
        let config = Config::new(format!("unix://{}/none", no_redis.path().display()));
        let app = App::new(Service::open(config).unwrap(), Options::new(), None);
        let routes = documented(&app);
        let served: BTreeSet<_> = routes
            .iter()
            .map(|route| (route.method.to_lowercase(), route.pattern))
            .collect();

        let document = serde_json::to_value(crate::http::openapi::document(&routes)).unwrap();
        let mut documented = BTreeSet::new();
        for (path, item) in document["paths"].as_object().unwrap() {
            let methods = item.as_object().unwrap().keys();
            documented.extend(methods.map(|method| (method.clone(), path.as_str())));
        }
        assert_eq!(served, documented);
    }
}
