//! The Lua scripts that work on watches, their queues and the index of anomalies.
//!
//! `journal.lua` and `actors.lua` are parts of the increment script.

scripts! {
    FETCH: Reads = counts::header, counts::linear, head, fetch;
    SAVE: Stages = counts::header, counts::linear, counts::saving, counts::paging, counts::exponential, counts::linear_writes, head, save;
    WRITE_PAGES: Stages = head, write_pages;
    READ_PAGES: Reads = read_pages;
    QUEUES: Reads = head, queues;
    QUEUED: Reads = queued;
    LEASE: Stages = head, lease;
    SCHEDULE: Stages = schedule;
    HEARTBEAT: Stages = heartbeat;
    BACKFILLS: Stages = backfills;
    READ: Reads = commands, read;
    STAGE: Stages = commands, write;
    WRITE: Writes = commands, write;
    DELETE: Deletes = commands, write;
    TIDY: Deletes = commands, tidy;
    LOOK_UP: Reads = index, look_up;
    LIST: Reads = index, list;
}
