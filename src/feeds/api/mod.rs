//! The requests and answers on catalogs, feeds and viewers whose shape on the wire differs from the model's.

#[cfg(feature = "server")]
mod catalog_policies;
pub(crate) mod catalogs;
pub(crate) mod feedback;
pub(crate) mod feeds;
pub(crate) mod items;
#[cfg(feature = "server")]
pub(crate) mod schemas;
pub(crate) mod viewers;
