//! Feeds: items, catalogs of them, what is learned from feedback, and the weighted draw.
//!
//! A plain feed is drawn by `page` straight from the catalog. One that has rules, or uses what was
//! learned, is drawn by `ranking` from a view of the catalog that is prepared for those rules.
//!
//! Nothing here does I/O. The time and the random generator are arguments.

mod answer;
mod attributes;
mod blend;
mod catalog;
mod filter;
mod fingerprint;
mod item;
pub(crate) mod learning;
mod mask;
mod options;
mod page;
pub(crate) mod ranking;
mod request;
mod rules;
mod served;
mod spelling;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod weight;

pub use answer::{Chosen, Feed, Reason, Sources, Warning, Why};
pub use attributes::Attributes;
pub(crate) use attributes::{listed, text_of};
pub(crate) use blend::SourceWeights;
pub(crate) use catalog::{Catalog, ItemChange};
pub use catalog::{CatalogSummary, CategorySummary};
pub use filter::Filter;
pub(crate) use fingerprint::{Fingerprint, IdMap, Key};
pub(crate) use item::{HeldItem, distinct};
pub use item::{Item, ItemDetails};
pub(crate) use page::PageRequest;
pub(crate) use request::Fields;
pub use request::{FeedOptions, Mix};
pub use rules::Order;
pub(crate) use rules::{Rules, plain_text};
pub(crate) use served::Served;
pub(crate) use spelling::parse_weight;
pub use text::ItemText;
