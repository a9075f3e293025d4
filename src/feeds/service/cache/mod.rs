//! What this instance keeps in memory so that a feed seldom waits for Redis. All of it counts
//! against the memory budget.

mod catalogs;
mod counted_catalog;
mod counted_view;
mod learned;
mod retire;
mod rules;
mod token_bucket;
mod viewers;
mod views;

pub(super) use catalogs::CatalogCache;
pub(super) use counted_catalog::CountedCatalog;
pub(super) use counted_view::{CountedView, ViewTable};
pub(super) use learned::LearnedCache;
pub(super) use rules::{CatalogRules, RulesCache};
pub(super) use token_bucket::TokenBucket;
pub(super) use viewers::{LockedViewer, ViewerCache};
pub(super) use views::ViewCache;
