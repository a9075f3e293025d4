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

pub(crate) mod auth;
mod body;
mod cors;
mod dashboard;
mod hosts;
mod json_list;
mod metrics;
mod names;
mod openapi;
mod operations;
mod options;
pub(crate) mod query;
pub(crate) mod request;
pub(crate) mod response;
pub(crate) mod routes;
mod server;
mod table;
mod tokens;
mod v1;

use std::sync::Arc;

pub use options::Options;
use routes::Extension;
pub use server::serve;
pub(crate) use server::serve_with;
pub use tokens::{Right, Token};

use crate::service::Service;

/// What all requests share.
struct App {
    service: Service,
    options: Options,
    extension: Option<Arc<dyn Extension>>,
    metrics: metrics::HttpMetrics,
}

impl App {
    fn new(service: Service, options: Options, extension: Option<Arc<dyn Extension>>) -> Arc<Self> {
        Arc::new(Self {
            metrics: metrics::HttpMetrics::new(),
            service,
            options,
            extension,
        })
    }
}
