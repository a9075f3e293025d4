//! The Lua scripts that work on viewers.

scripts! {
    READ: Reads = head, log, read;
    CONFIRM: Reads = head, log, expect, read;
    RECORD: Writes = head, log, expect, recent, record;
    DELETE: Deletes = head, delete;
    DELETE_IF_UNCHANGED: Deletes = head, unchanged, delete;
    READ_PROFILE: Reads = read_profile;
    WRITE_PROFILE: Writes = recent, write_profile;
    KEEP_PAGE: Writes = keep_page;
}
