//! The script that goes before each WAIT.

scripts! {
    FENCE: Deletes = "fence";
}
