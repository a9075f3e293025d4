//! The Lua scripts that work on distributions.

scripts! {
    FETCH: Reads = "header" "linear" "fetch";
    FETCH_MANY: Reads = "fetch_many";
    EXISTS: Reads = "exists";
    SIZES: Reads = "sizes";
    SCAN: Reads = "header" "linear" "scan";
    INCREMENT: Writes = "shortcut" "header" "linear" "saving" "paging" "exponential" "linear_writes" "increment";
    SET_POLICY: Writes = "header" "linear" "saving" "paging" "exponential" "linear_writes" "set_policy";
    RESTORE: Writes = "header" "linear" "saving" "paging" "exponential" "linear_writes" "restore";
    DELETE: Deletes = "header" "linear" "saving" "paging" "delete";
    ADVANCE: Stages = "header" "linear" "saving" "paging" "advance";
}
