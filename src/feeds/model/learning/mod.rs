//! What a catalog learns from feedback.
//!
//! One event changes the viewer's [`Profile`], which gives the [`ClickUpdate`] that the catalog is to
//! count. That adds to the [`ItemCounts`] of an item and to a few bounded lists, each a [`Tally`].
//! The [`Ranker`] turns those into weights, and the [`Trainer`] improves it with each click.

mod clocks;
pub(crate) mod constants;
mod evidence;
mod export;
pub(crate) mod features;
mod feedback;
pub(crate) mod formulas;
mod habit;
mod impressions;
pub(crate) mod item_counts;
mod page_id;
mod policy;
mod preferences;
mod profile;
mod ranker;
mod simulation;
mod tally;
mod trainer;
mod update;

pub(crate) use clocks::{Clock, Clocks};
pub(crate) use evidence::{Evidence, SharedEvidence};
pub(crate) use export::{ExportedList, ExportedViewer, LearnedPart, LearnedStart};
pub(crate) use feedback::Action;
pub use feedback::Feedback;
pub(crate) use impressions::{Impressions, StatsRow};
pub(crate) use item_counts::ItemCounts;
pub(crate) use page_id::{PageId, Stamp};
pub use policy::{CatalogPolicy, CatalogPolicyChange};
pub(crate) use preferences::Preferences;
pub use profile::Taste;
pub(crate) use profile::{EventContext, Profile};
pub(crate) use ranker::{Ranker, Scorer, Weights, attention};
pub(crate) use simulation::Simulation;
pub(crate) use tally::{Count, Tally};
pub(crate) use trainer::{Lesson, Offsets, Trainer};
pub(crate) use update::{Click, ClickUpdate, ListId};
