//! Watches in Redis: a hash for each, queues that say when each is due, and the index of anomalies.
//!
//! An increment only appends to the journal in a watch's hash (`lua/journal.lua`). A worker leases
//! the watch from its queue, fetches it, and saves what it made of the journal if the watch's token
//! is unchanged. The token is what makes each event count once; a lease only spares double work.
//!
//! # Stored layout
//!
//! | Field | Value |
//! |---|---|
//! | `h` | the head, below |
//! | a number | an entry of the journal: a byte that is 1 if it ends its request, the time of the write, and bins. A bin is 2 bytes of length, its name, a float for the events that have no time, 4 bytes for the number of the others, and `by` and `at` for each |
//! | `A`, `B`, … | the state. One of up to 1,008 bytes that has no pages is cut into pieces of 63, which keeps the hash in Redis's compact encoding |
//! | `p` NUMBER | a page of history: the blocks of rows whose last step, divided by 32, gives that number. Those of coarse rows are numbered from 2^40, and span four rows |
//!
//! | Bytes of the head | Hold |
//! |---|---|
//! | 1, 6, 1 | the format, 1; a token that a worker renews whenever it writes; the number of pieces of the state |
//! | 5 | the time before which events come too late |
//! | 4, 4, 5 | as 32-bit floats, the events that could make a spike in a later step and in the open one; the end of that one |
//! | 1, 5 | flags (1 urgent, 2 known to be queued, 4 busy); when a worker is due |
//! | 5, 3, 3, 4 | the journal: its first number, its entries, those of whole requests, its bytes |
//!
//! Zeros at the end of the head may be left out. The state is a version byte, 2, and then the
//! detector, the open steps, the watermark, the latest steps and coarse rows with the ranges of their pages, and the
//! anomalies that are provisional or not yet listed. The `Stored` implementations in `live/` and `detector/`
//! give each field. A higher format or version gives `newer_format`. A state that cannot be read is
//! logged, and the watch learns afresh.

mod anomalies;
mod backfills;
mod batching;
mod changes;
mod draft;
mod fetch;
mod heartbeat;
mod incidents;
mod index;
mod known;
mod metrics;
mod pages;
mod queue;
mod rulings;
mod save;
mod scripts;
mod silences;

use std::sync::{Arc, Mutex};

pub(crate) use anomalies::{IndexQuery, MemberQuery, PAGE};
pub(crate) use changes::Change;
pub(crate) use draft::Draft;
pub(crate) use fetch::{FetchedWatch, StoredWatch};
use heartbeat::Heartbeat;
use known::KnownWatches;
use metrics::Metrics;
pub(crate) use pages::imported_fields;
use queue::Queues;
pub(crate) use queue::{Due, Lease};
pub(crate) use rulings::Told;
pub(crate) use save::WatchChange;

use super::incidents::Silences;
use crate::redis::Database;

pub(crate) struct WatchStore {
    pub db: Arc<Database>,
    pub metrics: Metrics,
    pub known: KnownWatches,
    pub heartbeat: Heartbeat,
    pub queues: Queues,
    /// Held for a change of the index, so that those of one instance do not defeat each other.
    index_turn: tokio::sync::Mutex<()>,
    /// The silences as they were last read, with their stamp.
    silences: Mutex<(Vec<u8>, Arc<Silences>)>,
}

impl WatchStore {
    pub(crate) fn new(db: Arc<Database>) -> Arc<Self> {
        Arc::new(Self {
            metrics: Metrics::new(),
            known: KnownWatches::default(),
            heartbeat: Heartbeat::new(db.clone()),
            queues: Queues::new(db.clone()),
            index_turn: Default::default(),
            silences: Mutex::default(),
            db,
        })
    }
}
