//! Adding routes to the router, and what happens around every handler.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_REQUEST_METHOD, EXPECT};
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, any, on};
use utoipa::openapi::OpenApi;

use super::app::App;
use super::auth::Access::Open;
use super::auth::Guard;
use super::body::RequestBody;
use super::options::Options;
use super::request::Request;
use super::response::{HandlerResult, HttpError, Response, count_until_sent};
use crate::error::{Error, quoted};
use crate::support::memory::Budget;

/// The methods that a route takes (`None` for all), and their label in the metrics.
#[derive(Clone, Copy)]
pub(crate) struct Verb(Option<MethodFilter>, pub(crate) &'static str);

pub(crate) const GET: Verb = Verb(Some(MethodFilter::GET), "GET");
pub(crate) const ANY: Verb = Verb(None, "ANY");
pub(crate) const POST: Verb = Verb(Some(MethodFilter::POST), "POST");
pub(crate) const PUT: Verb = Verb(Some(MethodFilter::PUT), "PUT");
pub(crate) const PATCH: Verb = Verb(Some(MethodFilter::PATCH), "PATCH");
pub(crate) const DELETE: Verb = Verb(Some(MethodFilter::DELETE), "DELETE");

/// The answer to a request that matches no route, if it is not to be the usual one.
type Fallback = Arc<dyn Fn(&Request) -> Option<Response> + Send + Sync>;

/// Declares a subject's routes, each with the right that it needs and the names that it touches.
/// Its method and its path are those in the `utoipa::path` above its handler, so the OpenAPI
/// document and the routes that are served cannot differ. Each handler is given the state.
macro_rules! routes {
    ($state:ty; $($($handler:ident)::+ => $guard:expr,)+) => {
        pub(crate) fn add_routes(
            mut routes: $crate::web::routes::Routes,
            state: &$state,
        ) -> $crate::web::routes::Routes {
            #[derive(utoipa::OpenApi)]
            #[openapi(paths($($($handler)::+),+))]
            struct Document;
            static DOCUMENT: std::sync::LazyLock<utoipa::openapi::OpenApi> =
                std::sync::LazyLock::new(<Document as utoipa::OpenApi>::openapi);

            routes.documents.push(&DOCUMENT);
            routes$(.add_documented(
                &DOCUMENT,
                stringify!($($handler)+),
                $guard,
                $crate::web::routes::with(state, $($handler)::+),
            ))+
        }
    };
}
pub(crate) use routes;

/// Binds a handler's first argument to its state.
pub(crate) fn with<State: Clone + Send + Sync + 'static, Handling>(
    state: &State,
    handler: impl Fn(State, Request) -> Handling + Clone + Send + Sync + 'static,
) -> impl Fn(Request) -> Handling + Clone + Send + Sync + 'static {
    let state = state.clone();
    move |request| handler(state.clone(), request)
}

pub(crate) struct Routes {
    pub app: Arc<App>,
    router: Router,
    /// axum cannot list its routes.
    pub added: Vec<Route>,
    /// The parts of the OpenAPI document, one for each subject.
    pub documents: Vec<&'static OpenApi>,
    pub(super) fallback: Option<Fallback>,
}

/// A row of a table of routes, less its handler.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub method: &'static str,
    pub pattern: &'static str,
    pub guard: Guard,
}

impl Routes {
    pub(crate) fn new(options: Options, memory: Budget) -> Self {
        Self {
            app: App::new(options, memory),
            router: Router::new(),
            added: Vec::new(),
            documents: Vec::new(),
            fallback: None,
        }
    }

    pub(crate) fn otherwise(
        mut self,
        fallback: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
    ) -> Self {
        self.fallback = Some(Arc::new(fallback));
        self
    }

    /// Adds a handler under the method and the path that `document` gives it. The last word of
    /// `handler_path` is its name, which is the id of its operation.
    pub(crate) fn add_documented<Handling>(
        self,
        document: &'static OpenApi,
        handler_path: &str,
        guard: impl Into<Guard>,
        handler: impl Fn(Request) -> Handling + Clone + Send + Sync + 'static,
    ) -> Self
    where
        Handling: Future<Output = HandlerResult> + Send + 'static,
    {
        let id = handler_path.split_whitespace().next_back();
        let route = document.paths.paths.iter().find_map(|(path, item)| {
            let operations = [
                (GET, &item.get),
                (PUT, &item.put),
                (POST, &item.post),
                (PATCH, &item.patch),
                (DELETE, &item.delete),
            ];
            operations.into_iter().find_map(|(verb, operation)| {
                (operation.as_ref()?.operation_id.as_deref() == id).then_some((verb, path))
            })
        });
        let (verb, path) = route.expect("an operation's id is its handler's name");
        self.add(verb, path, guard, handler)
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

    pub(super) fn finish(self) -> Router {
        // The test of access reads these lines, to find any route that it does not cover.
        for Route {
            method,
            pattern,
            guard,
        } in &self.added
        {
            tracing::debug!(method, route = pattern, ?guard, "serving");
        }
        let app = self.app.clone();
        let unmatched = Route {
            method: "ANY",
            pattern: "unmatched",
            guard: Open.into(),
        };
        let no_route = with(&self.fallback, no_route);
        self.router
            .fallback(move |request| answer(app, unmatched, no_route, request))
            .method_not_allowed_fallback(move |request| {
                answer(self.app, unmatched, no_method, request)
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
    let options = app.options();
    let origin = options.allowed_origin(&head.headers);
    let handling = async {
        if head.method == Method::OPTIONS
            && head.headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD)
        {
            return options.preflight(&head.headers);
        }
        if guard.access.is_sensitive() {
            options.check_origin(&head)?;
        }
        let scope = guard.admit(&options, &head.headers)?;
        let request = Request::new(app.clone(), head, body, scope).await?;
        guard.check_names(&request)?;
        let handling = { handler }(request);
        // A write has been carried out by now, and the metrics matter most when memory is short.
        let must_be_sent = guard.access.is_sensitive() || pattern == "/metrics";
        count_until_sent(handling.await?, &app.memory, must_be_sent)
    };
    let mut response = handling.await.unwrap_or_else(HttpError::into_response);
    options.add_cors_headers(origin, &mut response);

    let status = response.status().as_u16();
    let seconds = started.elapsed().as_secs_f64();
    app.metrics.observe(method, pattern, status, seconds);
    tracing::debug!(method, route = pattern, status, seconds, "answered");
    response
}

async fn no_route(fallback: Option<Fallback>, request: Request) -> HandlerResult {
    if let Some(response) = fallback.and_then(|fallback| fallback(&request)) {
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
