//! The Lua scripts that convert old data.

scripts! {
    VIEWER: Writes = feeds::viewers::head, feeds::viewers::log, viewer;
}
