//! The HTTP routes for catalogs, feeds and viewers.

pub(crate) mod catalogs;
pub(crate) mod feeds;
pub(crate) mod learning;
pub(crate) mod viewers;
