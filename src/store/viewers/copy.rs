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
    /// By catalog, the stamp of their profile and what a feed needs of it.
    profiles: HashMap<Fingerprint, (Vec<u8>, Arc<Preferences>)>,
    /// Whether Redis has ever been asked about them.
    pub is_read: bool,
}

impl ViewerCopy {
    /// What was served from one catalog.
    pub(crate) fn served(&mut self, catalog: Key) -> &mut Served {
        self.log.served(catalog)
    }

    pub(crate) fn preferences(&self, catalog: Key) -> Option<&Arc<Preferences>> {
        Some(&self.profiles.get(&catalog.fingerprint())?.1)
    }

    pub(super) fn profile_stamp(&self, catalog: Fingerprint) -> &[u8] {
        self.profiles.get(&catalog).map_or(&[], |(stamp, _)| stamp)
    }

    pub(super) fn set_profile(&mut self, catalog: Fingerprint, stored: StoredProfile) {
        match stored.stamp.is_empty() {
            true => self.profiles.remove(&catalog),
            false => (self.profiles).insert(
                catalog,
                (stored.stamp, Arc::new(Preferences::of(&stored.profile))),
            ),
        };
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let profiles = self
            .profiles
            .values()
            .map(|(_, viewer)| 64 + viewer.heap_bytes());
        self.log.heap_bytes() + profiles.sum::<usize>()
    }
}
