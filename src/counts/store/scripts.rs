//! The Lua scripts that work on distributions.

scripts! {
    FETCH: Reads = header, linear, luck, fetch;
    FETCH_MANY: Reads = luck, fetch_many;
    HEADERS: Reads = header, linear, headers;
    LARGEST: Reads = header, linear, largest;
    PROBE: Reads = header, linear, probe;
    SIZES: Reads = sizes;
    SCAN: Reads = header, linear, scan;
    INCREMENT_WATCHED: Writes = watch::head, watch::journal, watch::actors, shortcut, header, linear, saving, paging, exponential, linear_writes, increment;
    INCREMENT: Writes = no_watch, shortcut, header, linear, saving, paging, exponential, linear_writes, increment;
    SET_POLICY: Writes = header, linear, saving, paging, exponential, linear_writes, watch::head, set_policy;
    RESTORE: Writes = header, linear, saving, paging, exponential, linear_writes, watch::head, replacing, restore;
    RESTORE_SMALL: Writes = header, linear, saving, paging, exponential, linear_writes, watch::head, replacing, restore_small;
    DELETE: Deletes = header, linear, saving, paging, watch::head, delete;
    ADVANCE: Stages = header, linear, saving, paging, advance;
}
