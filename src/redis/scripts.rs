//! Putting Lua scripts together from their parts, and the scripts that every subject uses.

/// The start of every script.
pub(crate) const PRELUDE: &str = include_str!("lua/prelude.lua");

/// Declares scripts, each as `NAME: Effect = "part" "part";`. The parts are files in the `lua`
/// folder beside the file that declares them. `scripts/lint-lua` reads these lines too.
macro_rules! scripts {
    ($($name:ident: $effect:ident = $($part:literal)+;)+) => {$(
        pub(crate) static $name: std::sync::LazyLock<$crate::redis::routing::Script> =
            std::sync::LazyLock::new(|| {
                use $crate::redis::routing::{Effect, Script};
                let prelude = $crate::redis::scripts::PRELUDE;
                let parts = [prelude, $(include_str!(concat!("lua/", $part, ".lua"))),+];
                Script::new(Effect::$effect, &parts)
            });
    )+};
}

scripts! {
    PROBE: Writes = "probe";
    PROBE_READS: Reads = "probe";
    EXISTS: Reads = "exists";
    STAGE: Stages = "stage";
    ABANDONED: Reads = "abandoned";
    LIST_UPLOAD: Stages = "list_upload";
    UNLIST_UPLOAD: Deletes = "unlist_upload";
    DISCARD: Deletes = "discard";
}
