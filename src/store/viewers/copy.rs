//! What an instance knows of a viewer.

use std::sync::Arc;

use foldhash::HashMap;

use super::StoredProfile;
use super::log::ViewerLog;
use crate::feed::learning::Preferences;
use crate::feed::{Fingerprint, Key, Served};

/// It holds no text, so that memory has no name that outlives an erasure.
#[derive(Default)]
pub(crate) struct ViewerCopy {
    pub(super) log: ViewerLog,
    /// By catalog, their profile with its stamp.
    profiles: HashMap<Fingerprint, (Vec<u8>, KnownProfile)>,
    /// Whether Redis has ever been asked about them.
    pub is_read: bool,
}

/// What a feed needs of a profile.
#[derive(Clone)]
pub(crate) struct KnownProfile {
    pub generation: u64,
    pub preferences: Arc<Preferences>,
}

impl ViewerCopy {
    /// What was served from one catalog.
    pub(crate) fn served(&mut self, catalog: Key) -> &mut Served {
        self.log.served(catalog)
    }

    pub(crate) fn profile(&self, catalog: Key) -> Option<&KnownProfile> {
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
        let known = KnownProfile {
            generation: stored.generation,
            preferences: Arc::new(Preferences::of(&stored.profile)),
        };
        self.profiles.insert(catalog, (stored.stamp, known));
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let profiles = self
            .profiles
            .values()
            .map(|(_, known)| 64 + known.preferences.heap_bytes());
        self.log.heap_bytes() + profiles.sum::<usize>()
    }
}
