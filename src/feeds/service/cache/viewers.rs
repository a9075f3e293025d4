//! The cache of viewers: what each was served, and their profiles.
//!
//! An entry does not age. The call that records a page also checks the entry against Redis.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::error::{Error, Result};
use crate::feeds::model::{Key, Served};
use crate::feeds::store::viewers::{CachedProfile, CachedViewer};
use crate::support::memory::{Budget, Cacheable, Charge, Lru};

/// What a viewer takes in the cache besides the items of their log.
const BYTES_PER_VIEWER: usize = size_of::<Mutex<ViewerState>>() + size_of::<Charge>() + 32;

pub(crate) struct ViewerCache {
    budget: Budget,
    /// By the hash of the viewer's id, so that memory holds no name that outlives an erasure.
    cache: Lru<Key, SharedViewer>,
}

#[derive(Clone)]
struct SharedViewer {
    /// One viewer's feeds take turns, so on one instance they never draw the same item.
    state: Arc<Mutex<ViewerState>>,
    charge: Arc<Charge>,
}

struct ViewerState {
    cached: CachedViewer,
    /// When a feed of theirs last found Redis away, and its error.
    outage: Option<(Instant, Error)>,
}

impl Cacheable for SharedViewer {
    fn charge(&self) -> Option<&Charge> {
        Some(&self.charge)
    }
}

impl ViewerCache {
    pub(crate) fn new(budget: &Budget) -> Self {
        Self {
            budget: budget.clone(),
            cache: Lru::new(budget),
        }
    }

    /// Waits for the viewer's earlier feeds, and locks them for a feed from `catalog`.
    pub(crate) async fn lock(&self, viewer: &str, catalog: &str) -> Result<LockedViewer> {
        let arrived = Instant::now();
        let shared = self
            .cache
            .get_or_insert(Key::of(viewer), BYTES_PER_VIEWER, || {
                let charge = Arc::new(self.budget.charge(0));
                let cached = CachedViewer::new(charge.clone());
                let state = Arc::new(Mutex::new(ViewerState {
                    cached,
                    outage: None,
                }));
                SharedViewer { state, charge }
            });
        let state = shared.state.lock_owned().await;
        // Feeds that queued behind an outage fail at once, instead of each waiting for a timeout.
        if let Some((time, error)) = &state.outage
            && *time > arrived
        {
            return Err(Error::unavailable(error.to_string()));
        }
        let catalog = Key::of(catalog);
        Ok(LockedViewer { state, catalog })
    }

    pub(crate) fn remove(&self, viewer: &str) {
        self.cache.remove(&Key::of(viewer));
    }
}

/// One feed's exclusive access to its viewer.
pub(crate) struct LockedViewer {
    state: OwnedMutexGuard<ViewerState>,
    catalog: Key,
}

impl LockedViewer {
    pub(crate) fn cached(&mut self) -> &mut CachedViewer {
        &mut self.state.cached
    }

    /// Their profile in the feed's catalog, unless it makes no difference to a feed.
    pub(crate) fn profile(&self) -> Option<CachedProfile> {
        let profile = self.state.cached.profile(self.catalog)?;
        (!profile.preferences.is_empty()).then(|| profile.clone())
    }

    /// Lets the viewer's next feed go on, and passes this one's outcome through.
    pub(crate) fn unlock<T>(mut self, outcome: Result<T>) -> Result<T> {
        let outage = outcome.as_ref().err().filter(|error| error.is_outage());
        self.state.outage = outage.map(|error| (Instant::now(), error.clone()));
        // With no room the viewer has been evicted, and is freed when this returns.
        let _ = self.state.cached.recount();
        outcome
    }
}

impl AsMut<Served> for LockedViewer {
    fn as_mut(&mut self) -> &mut Served {
        self.state.cached.served(self.catalog)
    }
}
