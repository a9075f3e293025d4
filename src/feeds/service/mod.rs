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

pub(crate) use copies::CatalogCache;
pub(crate) use feedback::UpdateQueues;
pub(crate) use learned::LearnedCache;
pub use reports::{ItemReport, Muted, RelatedItem, TimedItem, ViewerReport};
pub(crate) use rules::RulesCache;
pub(crate) use transfer::{LearnedPart, LearnedStart};
pub(crate) use viewers::Viewers;
pub(crate) use views::Views;
