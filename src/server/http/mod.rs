//! The HTTP interface. `/openapi.json` describes its routes.
//!
//! ```no_run
//! use forgettable::{Config, Service, http};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let service = Service::connect(Config::new("redis://127.0.0.1")).await?;
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
//! let options = http::Options::new().write_token("secret");
//! http::serve(listener, service, options, std::future::pending()).await;
//! # Ok(())
//! # }
//! ```

mod openapi;
mod operations;

use std::sync::Arc;

use operations::Operations;
use tokio::net::TcpListener;

use crate::service::Service;
use crate::transfer::service::Transfer;
use crate::web::listener;
pub use crate::web::options::Options;
use crate::web::routes::Routes;
pub use crate::web::tokens::{Right, Token};
use crate::{counts, dashboard, feeds, transfer, watch};

/// Serves until `shutdown` completes, then lets the requests under way finish.
pub async fn serve(
    listener: TcpListener,
    service: Service,
    options: Options,
    shutdown: impl Future<Output = ()>,
) {
    listener::serve(listener, routes(&service, options), shutdown).await;
    service.feeds.flush_older_than(0.0).await;
}

/// The routes of every subject, and those of the server itself.
pub(super) fn routes(service: &Service, options: Options) -> Routes {
    let transfer = Transfer::new(
        service.counts.clone(),
        service.watches.clone(),
        service.feeds.clone(),
    );
    let operations = Arc::new(Operations::new(service.clone()));

    let mut routes = Routes::new(options, service.memory.clone());
    routes = counts::routes::add_routes(routes, &service.counts);
    routes = watch::routes::add_routes(routes, &service.watches);
    routes = feeds::routes::add_routes(routes, &service.feeds);
    routes = transfer::routes::add_routes(routes, &transfer);
    routes = operations::add_routes(routes, &operations);
    operations.describe(&routes);
    dashboard::add_routes(routes, &service.watches)
}
