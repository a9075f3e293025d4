//! What the commands share: reaching the server, printing, showing progress and failing.

pub(crate) mod connection;
pub(crate) mod error;
pub(crate) mod names;
pub(crate) mod print;
pub(crate) mod progress;
