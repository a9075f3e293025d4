//! What the commands share: reaching the server, sending events, printing and failing.

pub(crate) mod connection;
pub(crate) mod error;
pub(crate) mod names;
pub(crate) mod print;
pub(crate) mod progress;
