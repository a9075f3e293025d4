//! The Lua scripts that work on an outbox. Delivery frees memory, so it goes on when Redis is full.

scripts! {
    QUEUE: Stages = outbox, queue;
    LEASE: Deletes = outbox, lease;
    SETTLE: Deletes = outbox, settle;
    SHARE_ROUTES: Stages = share_routes;
    SHARED_ROUTES: Reads = shared_routes;
}
