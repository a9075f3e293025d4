//! The Lua scripts that work on catalogs.

scripts! {
    READ: Reads = head, read;
    PUBLISH: Writes = head, save, publish;
    UPDATE: Writes = head, save, update;
    UPDATE_IF_UNCHANGED: Writes = head, save, unchanged, update;
    PIECE: Stages = head, save, piece;
    DELETE: Deletes = head, save, delete;
    SWEEP: Deletes = head, save, sweep;
    ENTER: Writes = revision, enter;
    STRIKE_OFF: Deletes = revision, strike_off;
    LIST: Reads = list;
}
