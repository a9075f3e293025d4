//! Keeping acknowledged writes through a failover.
//!
//! Any replica may be promoted, so a write waits for all of them. When one stops confirming, the
//! primary cannot tell whether it died or was promoted behind a partition. Writes are then held
//! and refused, and go on without that replica only for as long as the side that would do the
//! failover says that it still reaches this primary.
//!
//! A [review] takes a [census] of the primary, asks the [sentinels] or the [cluster] if
//! it must, and updates the [gate], which is all that a write looks at.

mod admission;
mod census;
mod cluster;
mod gate;
mod hellos;
mod review;
mod sentinels;
mod state;
mod wait;
mod witness;

pub(super) use admission::{required_wait, required_wait_after_first_review};
pub(super) use review::start_reviews;
pub(super) use state::{Protection, Replication};
pub(super) use wait::Wait;
