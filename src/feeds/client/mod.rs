//! The client's calls for catalogs, feeds and viewers.

mod catalogs;
pub(crate) mod feeds;
