//! How the owner of a buffer learns what became of its events.

use std::ops::ControlFlow;

use super::batch::Batch;
use crate::transport::{Error, Receipt, Result};

/// The sending thread calls it, with no lock held.
pub(crate) trait Listener: Send + Sync + 'static {
    type Tag: Copy + Send + Sync;

    /// `in_doubt` is true from just before a batch is sent, until it is known not to have been counted.
    fn set_doubt(&self, batch: &Batch<Self::Tag>, in_doubt: bool);

    /// A batch has failed for the first time, and will be tried again.
    fn retrying(&self, error: &Error);

    /// The batch was counted, or given up. `Break` ends all sending.
    fn settled(&self, batch: &Batch<Self::Tag>, outcome: Result<Receipt>) -> ControlFlow<()>;
}
