//! The script that the checks use.

scripts! {
    PERMISSIONS: Reads = permissions;
}
