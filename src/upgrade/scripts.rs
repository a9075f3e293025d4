//! The Lua scripts that convert old data.

scripts! {
    VIEWER: Writes = "../../feeds/store/viewers/lua/head" "../../feeds/store/viewers/lua/log" "viewer";
}
