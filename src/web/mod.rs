//! What every route shares: the listener, access, bodies, queries and answers. It knows no subject.

pub(crate) mod auth;
mod body;
mod cors;
pub(crate) mod events;
pub(crate) mod gauges;
mod hosts;
pub(crate) mod idempotency;
pub(crate) mod json_list;
pub(crate) mod listener;
mod metrics;
mod names;
pub(crate) mod options;
pub(crate) mod parameters;
pub(crate) mod query;
pub(crate) mod request;
pub(crate) mod response;
pub(crate) mod routes;
pub(crate) mod tokens;

use std::sync::Arc;

use options::Options;
use routes::Extension;

use crate::service::Service;

/// What all requests share.
pub(crate) struct App {
    service: Service,
    pub(crate) options: Options,
    extension: Option<Arc<dyn Extension>>,
    pub(crate) metrics: metrics::HttpMetrics,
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
