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

pub(crate) mod openapi;
mod operations;
pub(crate) mod table;

pub use crate::web::listener::serve;
pub use crate::web::options::Options;
pub use crate::web::tokens::{Right, Token};
