//! Naming a distribution's two sorted sets in a call.

use crate::redis::Database;
use crate::redis::keys::Kind;
use crate::redis::routing::Call;

/// Adds the keys of a distribution and of its baseline, in the order that the scripts take them.
pub(super) fn with_both_sets(db: &Database, call: Call, name: &str) -> Call {
    call.key(db.keys.of(Kind::Distribution, name))
        .key(db.keys.of(Kind::Baseline, name))
}
