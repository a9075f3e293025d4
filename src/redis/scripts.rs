//! Putting Lua scripts together from their parts, and the scripts that every subject uses.

/// The start of every script.
pub(crate) const PRELUDE: &str = include_str!("lua/prelude.lua");

/// Declares scripts, each as `NAME: Effect = part, part;`. A part is a file in the `lua` folder beside
/// the file that declares it, or as `watch::head` one of another store. `scripts/lint-lua` reads
/// these lines too.
macro_rules! scripts {
    ($($name:ident: $effect:ident = $($($part:ident)::+),+;)+) => {$(
        pub(crate) static $name: std::sync::LazyLock<$crate::redis::routing::Script> =
            std::sync::LazyLock::new(|| {
                use $crate::redis::routing::{Effect, Script};
                let parts = [$crate::redis::scripts::PRELUDE, $(lua_part!($($part)+)),+];
                Script::new(Effect::$effect, &parts)
            });
    )+};
}

macro_rules! lua_part {
    ($file:ident) => {
        include_str!(concat!("lua/", stringify!($file), ".lua"))
    };
    ($subject:ident $file:ident) => {
        lua_part!(in concat!(stringify!($subject), "/store"), $file)
    };
    ($subject:ident $store:ident $file:ident) => {
        lua_part!(in concat!(stringify!($subject), "/store/", stringify!($store)), $file)
    };
    (in $folder:expr, $file:ident) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/", $folder, "/lua/", stringify!($file), ".lua"))
    };
}

scripts! {
    PROBE: Writes = probe;
    PROBE_READS: Reads = probe;
    EXISTS: Reads = exists;
    STAGE: Stages = stage;
    ABANDONED: Reads = abandoned;
    LIST_UPLOAD: Stages = list_upload;
    UNLIST_UPLOAD: Deletes = unlist_upload;
    DISCARD: Deletes = discard;
}
