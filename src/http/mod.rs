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

mod body;
mod dashboard;
mod guard;
mod holding;
mod json_list;
mod legacy;
mod openapi;
mod operations;
mod options;
mod query;
mod request;
mod response;
mod routes;
mod server;
mod stall;
mod traffic;
mod v1;

pub(crate) use legacy::Dialect;
pub use options::Options;
pub use server::serve;

use crate::Service;

/// What all requests share.
struct App {
    service: Service,
    options: Options,
    body_memory: body::Memory,
    traffic: traffic::Traffic,
}
