//! Naming a distribution's keys in a call.

use crate::redis::Database;
use crate::redis::keys::Kind;
use crate::redis::routing::Call;

/// Adds the keys of a distribution and of its baseline, in the order that the scripts take them.
pub(super) fn with_both_sets(db: &Database, call: Call, name: &str) -> Call {
    call.key(db.keys.of(Kind::Distribution, name))
        .key(db.keys.of(Kind::Baseline, name))
}

/// The keys of a distribution and of all that goes with it, in the order that the scripts take them.
pub(super) fn all_keys(db: &Database, name: &str) -> [Vec<u8>; 5] {
    use Kind::{Actors, Baseline, Distribution, Luck, Watch};
    [Distribution, Baseline, Watch, Actors, Luck].map(|kind| db.keys.of(kind, name))
}
