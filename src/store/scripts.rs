//! The Lua scripts, each put together from the parts it needs.

use std::sync::LazyLock;

use super::redis::{Effect, Script};

macro_rules! scripts {
    ($($name:ident: $effect:ident = $($part:literal)+;)+) => {$(
        pub(super) static $name: LazyLock<Script> = LazyLock::new(|| {
            let parts = [include_str!("lua/clock.lua"), $(include_str!(concat!("lua/", $part, ".lua"))),+];
            Script::new(Effect::$effect, &parts)
        });
    )+};
}

scripts! {
    PROBE: Writes = "probe";
    INCREMENT: Writes = "header" "upkeep" "increment";
    FETCH: Reads = "header" "fetch";
    SCAN: Reads = "header" "scan";
    SET_POLICY: Writes = "header" "upkeep" "set_policy";
    DELETE: Deletes = "header" "upkeep" "delete";
    RESTORE: Writes = "header" "upkeep" "restore";
    STAGE: Stages = "stage";
    DISCARD: Deletes = "discard";
    CATALOG_READ: Reads = "catalog_head" "catalog_read";
    CATALOG_PUBLISH: Writes = "catalog_head" "catalog_publish";
    CATALOG_UPDATE: Writes = "catalog_head" "catalog_update";
    CATALOG_DELETE: Deletes = "catalog_head" "catalog_delete";
    VIEWER_READ: Reads = "viewer_head" "viewer_read";
    VIEWER_CLAIM: Writes = "viewer_head" "viewer_claim";
    VIEWER_DELETE: Deletes = "viewer_head" "viewer_delete";
}
