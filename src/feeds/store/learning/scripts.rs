//! The Lua scripts that work on what a catalog has learned, and on its policy and blocks.

scripts! {
    STATE: Reads = state, read_state;
    READ: Reads = state, read;
    LEARN: Writes = state, write, fields, items, stats, tally, learn;
    SHOW: Writes = state, write, fields, items, stats, show;
    SET_RANKER: Writes = state, write, set_ranker;
    SWEEP: Deletes = state, write, fields, sweep;
    UPGRADE: Writes = state, write, fields, items, upgrade;
    CLAIM: Writes = claim;
    SET_POLICY: Writes = state, write, set_policy;
    BLOCK: Writes = state, write, block;
    UNBLOCK: Deletes = state, write, block;
    RESTORE: Writes = state, write, fields, items, restore;
}
