//! The Lua scripts that convert old data.

scripts! {
    VIEWER: Writes = "../../viewers/lua/head" "../../viewers/lua/log" "viewer";
}
