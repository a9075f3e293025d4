//! The cache entry for a viewer.

use std::sync::Arc;

use foldhash::HashMap;

use super::StoredProfile;
use super::log::ViewerLog;
use crate::error::Result;
use crate::feeds::model::learning::Preferences;
use crate::feeds::model::{Fingerprint, Key, Served};
use crate::support::memory::Charge;

/// It holds no text, so that memory has no name that outlives an erasure.
pub(crate) struct CachedViewer {
    pub(super) log: ViewerLog,
    /// By catalog, their profile with its stamp.
    profiles: HashMap<Fingerprint, (Vec<u8>, CachedProfile)>,
    /// Whether Redis has ever been asked about them.
    pub is_read: bool,
    charge: Arc<Charge>,
}

/// What a feed needs of a profile.
#[derive(Clone)]
pub(crate) struct CachedProfile {
    pub generation: u64,
    pub preferences: Arc<Preferences>,
}

impl CachedViewer {
    pub(crate) fn new(charge: Arc<Charge>) -> Self {
        Self {
            log: ViewerLog::default(),
            profiles: HashMap::default(),
            is_read: false,
            charge,
        }
    }

    /// What was served from one catalog.
    pub(crate) fn served(&mut self, catalog: Key) -> &mut Served {
        self.log.served(catalog)
    }

    pub(crate) fn profile(&self, catalog: Key) -> Option<&CachedProfile> {
        Some(&self.profiles.get(&catalog.fingerprint())?.1)
    }

    pub(super) fn profile_stamp(&self, catalog: Fingerprint) -> &[u8] {
        self.profiles.get(&catalog).map_or(&[], |(stamp, _)| stamp)
    }

    pub(super) fn set_profile(&mut self, catalog: Fingerprint, stored: StoredProfile) {
        if stored.stamp.is_empty() {
            self.profiles.remove(&catalog);
            return;
        }
        let cached = CachedProfile {
            generation: stored.generation,
            preferences: Arc::new(Preferences::of(&stored.profile)),
        };
        self.profiles.insert(catalog, (stored.stamp, cached));
    }

    /// Counts the entry at its present size. It fails if the entry is large and has no room.
    pub(crate) fn recount(&self) -> Result<()> {
        let table = self.profiles.capacity() * size_of::<(Fingerprint, (Vec<u8>, CachedProfile))>();
        let profiles = self.profiles.values();
        let profiles = profiles.map(|(_, cached)| 64 + cached.preferences.heap_bytes());
        self.charge
            .resize(self.log.heap_bytes() + table + profiles.sum::<usize>())
    }
}
