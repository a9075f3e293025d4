//! What all requests share.

use std::sync::Arc;

use super::metrics::HttpMetrics;
use super::options::Options;
use crate::support::memory::Budget;

pub(crate) struct App {
    pub options: Options,
    pub memory: Budget,
    pub metrics: HttpMetrics,
}

impl App {
    pub(super) fn new(options: Options, memory: Budget) -> Arc<Self> {
        Arc::new(Self {
            options,
            memory,
            metrics: HttpMetrics::new(),
        })
    }
}
