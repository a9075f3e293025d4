//! A watch's history: a row for each recent step, and coarse rows that reach back eight days.
//!
//! Counts are exact, and forecasts are rounded (`packed.rs`). Runs of rows are stored as blocks of
//! differences (`block.rs`), the latest in the watch's state and the others in pages (`log.rs`).
//! A step is added to its coarse row as it leaves the state, so a worker never reads a page.

mod bits;
mod block;
mod log;
mod packed;
mod reading;
mod retention;
mod summing;
#[cfg(test)]
mod tests;
mod tiers;
mod upgrade;
mod window;

pub(crate) use block::Block;
pub(crate) use log::{Log, PageChanges, PageWrite};
pub(crate) use reading::Reading;
pub(crate) use retention::Retention;
pub(crate) use tiers::{HistoryLog, SavedHistory};
pub use window::{OtherBins, Window, WindowBin};
