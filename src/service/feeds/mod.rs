//! Catalogs, feeds, feedback and viewers.

mod catalogs;
mod copies;
mod counted;
mod drawing;
mod feedback;
mod learned;
mod reports;
mod rules;
mod transfer;
mod viewers;
mod views;

pub(super) use copies::CatalogCache;
pub(super) use feedback::UpdateQueues;
pub(super) use learned::LearnedCache;
pub use reports::{ItemReport, Muted, RelatedItem, TimedItem, ViewerReport};
pub(super) use rules::RulesCache;
pub(crate) use transfer::{LearnedPart, LearnedStart};
pub(super) use viewers::Viewers;
pub(super) use views::Views;
