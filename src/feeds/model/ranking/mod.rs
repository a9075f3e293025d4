//! Feeds that have rules, or that use what was learned.
//!
//! A request and the catalog's policy make a [`Plan`]. The plan's [`Scope`] says which [`View`] of
//! the catalog it needs: the items that qualify, in lanes by weight, shared by all feeds with that
//! scope. One page is then a race over those lanes and the candidates that the ranker has
//! scored for the viewer.

mod arrivals;
mod base;
mod candidates;
mod caps;
mod describing;
mod explaining;
mod exploring;
mod finders;
mod lane;
mod lesson;
mod page;
mod plan;
mod race;
mod request;
mod scope;
mod scores;
mod sieve;
mod view;
mod weights;

pub(crate) use base::{Blocks, ViewInputs};
pub(crate) use plan::Plan;
pub(crate) use request::RankedRequest;
pub(crate) use scope::{Scope, ScopeKey};
pub(crate) use view::View;
