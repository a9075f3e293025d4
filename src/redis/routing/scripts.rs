//! The scripts that this layer runs for itself.

scripts! {
    DENIES: Reads = denies;
    REACH: Reads = reach;
    FENCE: Deletes = fence;
}
