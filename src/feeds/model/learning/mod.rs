//! What a catalog learns from feedback, and how that becomes weights.
//!
//! One event changes the viewer's [`Profile`], which gives the [`ClickUpdate`] that the catalog is to
//! count. That adds to the [`Popularity`] of an item and to a few bounded lists, each a [`Tally`].
//! `formulas` turns all of those into weights.

mod clocks;
pub(crate) mod constants;
mod export;
mod feedback;
pub(crate) mod formulas;
mod policy;
mod popularity;
mod preferences;
mod profile;
mod simulation;
mod tally;
mod update;

pub(crate) use clocks::{Clock, Clocks};
pub(crate) use constants::Shares;
pub(crate) use export::{ExportedList, ExportedViewer, LearnedPart, LearnedStart};
pub(crate) use feedback::Action;
pub use feedback::Feedback;
pub use policy::{CatalogPolicy, CatalogPolicyChange};
pub(crate) use popularity::{Clicks, Popularity, TopList};
pub(crate) use preferences::{Personal, Preferences};
pub use profile::Taste;
pub(crate) use profile::{EventContext, Profile};
pub(crate) use simulation::Simulation;
pub(crate) use tally::{Count, Tally};
pub(crate) use update::{Click, ClickUpdate, ListId};
