//! Reaching Redis: one server, a cluster, or a primary found through Sentinel.
//!
//! The `redis` crate's own cluster and reconnecting clients resend after a timeout, which counts
//! an increment twice, and reconnect under a WATCH, which commits unguarded. So this layer uses
//! its plain connection, one borrower at a time, and resends only what Redis says it did not run.

mod attempt;
mod call;
mod certificates;
mod connection;
mod crossing;
mod endpoint;
mod errors;
mod eviction;
mod health;
mod info;
mod node;
mod placement;
mod pool;
mod probe;
mod replication;
mod router;
mod scripts;
mod setting;
mod survey;
mod topology;
mod verifier;
mod watch;

pub(crate) use call::{Call, Effect, Script, slot_of};
pub(crate) use connection::is_too_old;
pub(crate) use endpoint::{RedisSettings, is_local};
pub(crate) use placement::Placement;
pub(crate) use router::Redis;
pub(crate) use setting::Setting;
pub(crate) use survey::{Arrangement, Primary, Survey};
pub(crate) use watch::{Watch, WriteBack};
