//! The real binary on real Redis set-ups, through faults, overload and misconfiguration.

#[path = "../support/mod.rs"]
pub mod support;

mod access;
mod common;
mod connections;
mod faults;
mod foreign;
mod ledger;
mod limits;
mod outages;
mod private_redis;
mod settings;
mod setups;
mod tls;
mod tour;
