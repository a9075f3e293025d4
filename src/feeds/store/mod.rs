//! Catalogs, what they have learned, and viewers, as Redis holds them.

mod bytes;
pub(crate) mod catalogs;
pub(crate) mod learning;
pub(crate) mod viewers;
