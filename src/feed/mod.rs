//! Feeds: items, catalogs of them, category weights, and the weighted draw.
//!
//! Nothing here does I/O. The random generator is an argument.

mod blend;
mod catalog;
mod item;
mod mask;
mod options;
mod page;
pub mod sampling;
mod served;
#[cfg(test)]
mod tests;
mod tree;
mod weight;

pub(crate) use blend::SourceWeights;
pub(crate) use catalog::{Catalog, ItemChange};
pub use catalog::{CatalogSummary, CategorySummary};
pub use item::Item;
pub(crate) use item::{HeldItem, distinct};
pub use options::{FeedOptions, Mix};
pub use page::Feed;
pub(crate) use page::PageRequest;
pub(crate) use served::Served;
pub(crate) use tree::Key;
