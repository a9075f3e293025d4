//! The Lua scripts that work on what a catalog has learned, and on its policy and blocks.

scripts! {
    STATE: Reads = state, read_state;
    READ: Reads = state, read;
    LEARN: Writes = state, write, tally, learn;
    CLAIM: Writes = claim;
    SET_POLICY: Writes = state, write, set_policy;
    BLOCK: Writes = state, write, block;
    UNBLOCK: Deletes = state, write, block;
    RESTORE: Writes = state, write, restore;
}
