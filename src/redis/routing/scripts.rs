//! The scripts that this layer runs for itself.

scripts! {
    DENIES: Reads = denies;
    FENCE: Deletes = fence;
}
