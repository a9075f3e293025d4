//! The outboxes: for each destination, what it has been told of incidents, and what it is owed.
//!
//! An outbox follows the changes of incidents with a cursor of its own. One instance at a time holds
//! it, so that an alert is sent once when nothing fails, and so that the rules can be plain Rust, in
//! `record.rs`, `sending.rs` and `progress.rs`. The scripts only store what those decide.
//!
//! # Stored layout
//!
//! `directory.rs` gives each outbox an id, under which it has numbered keys:
//!
//! - 0 is a hash with a record under each incident's id. Fields that begin with `!` hold the lease,
//!   the [`Progress`] and the number of alerts that wait.
//! - 1 sorts those ids by when each must next be looked at.
//! - 2 lists the records of version 1, until `upgrade.rs` has converted them.
//! - 3 sorts the ids that may be sent now by their priority.
//!
//! A record is a version byte, a byte for what it waits for, and the [`Record`] as JSON.

mod alert;
mod directory;
mod lease;
mod progress;
mod record;
mod report;
mod scripts;
mod sending;
#[cfg(test)]
mod tests;
mod upgrade;

#[cfg(test)]
pub(crate) use alert::Identity;
pub(crate) use alert::{Alert, Notice, Outcome};
pub(crate) use directory::{Claim, Directory};
pub(crate) use lease::{Entry, Lease, Outbox, Queue};
pub(crate) use progress::{Allowance, Progress};
pub(crate) use record::{Record, Rules};
pub(crate) use report::{Report, Sighting};
