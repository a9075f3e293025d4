//! Everything that knows Redis: keys, scripts, connections and errors.

#[macro_use]
pub(crate) mod scripts;

mod background;
pub(crate) mod bytes;
pub(crate) mod checks;
mod clock;
mod database;
pub(crate) mod keys;
pub(crate) mod list_options;
pub(crate) mod listing;
pub(crate) mod many;
mod metrics;
pub(crate) mod reply;
pub(crate) mod routing;
pub(crate) mod staging;

pub(crate) use database::Database;
pub(crate) use keys::RESERVED_BYTE;
