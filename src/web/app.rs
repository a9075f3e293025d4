//! What all requests share.

use std::sync::{Arc, PoisonError, RwLock};

use super::metrics::HttpMetrics;
use super::options::Options;
use crate::support::memory::Budget;

pub(crate) struct App {
    options: RwLock<Arc<Options>>,
    pub memory: Budget,
    pub metrics: HttpMetrics,
}

impl App {
    pub(super) fn new(options: Options, memory: Budget) -> Arc<Self> {
        Arc::new(Self {
            options: RwLock::new(Arc::new(options)),
            memory,
            metrics: HttpMetrics::new(),
        })
    }

    /// The options in force. A request is judged by one set of them, whatever is reloaded meanwhile.
    pub(crate) fn options(&self) -> Arc<Options> {
        self.options
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Takes the tokens of `fresh`, and nothing else of it.
    #[cfg(feature = "cli")]
    pub(crate) fn replace_tokens(&self, fresh: Options) {
        let mut options = self.options.write().unwrap_or_else(PoisonError::into_inner);
        Arc::make_mut(&mut options).tokens = fresh.tokens;
    }
}
