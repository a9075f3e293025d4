//! Feeds that have rules, or that use what was learned.
//!
//! A request and the catalog's policy make a [`Plan`]. The plan's [`Scope`] says which [`View`] of
//! the catalog it needs: the items that qualify, in lanes by weight, shared by all feeds with that
//! scope. One page is then a race over those lanes and the viewer's own candidates.

mod base;
mod caps;
mod contenders;
mod exploring;
mod lane;
mod page;
mod plan;
mod race;
mod request;
mod scope;
mod view;
mod weights;

pub(crate) use base::{Blocks, ViewInputs};
pub(crate) use plan::Plan;
pub(crate) use request::RankedRequest;
pub(crate) use scope::{Scope, ScopeKey};
pub(crate) use view::View;
