//! The real binary on real Redis set-ups, through faults, overload and misconfiguration.

#[path = "../support/mod.rs"]
pub mod support;

mod access;
mod alerts;
mod common;
mod connections;
mod doctor;
mod eviction;
mod exposure;
mod faults;
mod feedback_ledger;
mod feeds;
mod foreign;
mod hosted;
mod incident_ledger;
mod largest_calls;
mod ledger;
mod limits;
mod outages;
mod partitions;
mod private_redis;
mod readiness;
mod reloading;
mod rights;
mod settings;
mod setups;
mod spread;
mod tls;
mod tour;
