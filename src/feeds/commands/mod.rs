//! The commands for catalogs, feeds and viewers.

pub(crate) mod catalog;
mod catalog_args;
mod catalog_policy;
mod clicks;
mod curation;
pub(crate) mod evaluate;
pub(crate) mod feed;
pub(crate) mod feedback;
mod items;
mod rules;
pub(crate) mod sample;
mod stats;
pub(crate) mod viewer;
