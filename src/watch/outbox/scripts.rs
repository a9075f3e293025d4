//! The Lua scripts that work on an outbox. Its size is bounded, and they run when Redis is full,
//! since that is when alerts matter.

scripts! {
    PEEK: Reads = outbox, peek;
    LEASE: Deletes = outbox, lease;
    READ: Reads = outbox, read;
    SAVE: Deletes = outbox, save;
    LIST: Reads = list;
    ENTER: Deletes = enter;
}
