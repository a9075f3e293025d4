//! Adding routes to the router, and what happens around every handler.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_REQUEST_METHOD, EXPECT};
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, any, on};

use super::App;
use super::auth::Access::Open;
use super::auth::Guard;
use super::body::RequestBody;
use super::request::Request;
use super::response::{HandlerResult, HttpError, Response, count_until_sent};
use crate::error::{Error, quoted};
use crate::server::http::{openapi, table};

/// The methods that a route takes (`None` for all), and their label in the metrics.
#[derive(Clone, Copy)]
pub(crate) struct Verb(Option<MethodFilter>, pub(crate) &'static str);

pub(crate) const GET: Verb = Verb(Some(MethodFilter::GET), "GET");
pub(crate) const ANY: Verb = Verb(None, "ANY");
pub(crate) const POST: Verb = Verb(Some(MethodFilter::POST), "POST");
pub(crate) const PUT: Verb = Verb(Some(MethodFilter::PUT), "PUT");
pub(crate) const PATCH: Verb = Verb(Some(MethodFilter::PATCH), "PATCH");
pub(crate) const DELETE: Verb = Verb(Some(MethodFilter::DELETE), "DELETE");

pub(crate) struct Routes {
    app: Arc<App>,
    router: Router,
    /// axum cannot list its routes.
    added: Vec<Route>,
}

/// A row of the table, less its handler.
#[derive(Clone, Copy)]
pub(crate) struct Route {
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

pub(crate) fn router(app: &Arc<App>) -> Router {
    let routes = crate::dashboard::add_routes(api_routes(app));
    match &app.extension {
        Some(extension) => extension.add_routes(routes).finish(),
        None => routes.finish(),
    }
}

/// The routes that the OpenAPI document describes.
pub(crate) fn documented(app: &Arc<App>) -> Vec<Route> {
    api_routes(app).added
}

fn api_routes(app: &Arc<App>) -> Routes {
    table::add_routes(Routes {
        app: app.clone(),
        router: Router::new(),
        added: Vec::new(),
    })
}

impl Routes {
    /// Adds a handler under the method and the path that the OpenAPI document gives it.
    pub(crate) fn add_documented<Handling>(
        self,
        operation_id: &str,
        guard: impl Into<Guard>,
        handler: impl Fn(Request) -> Handling + Clone + Send + Sync + 'static,
    ) -> Self
    where
        Handling: Future<Output = HandlerResult> + Send + 'static,
    {
        let (verb, pattern) =
            openapi::route_of(operation_id).expect("an operation's id is its handler's name");
        self.add(verb, pattern, guard, handler)
    }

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
