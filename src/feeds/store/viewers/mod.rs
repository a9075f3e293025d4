//! What is kept of a viewer: a log of what they were served, their profile in each catalog, and
//! their latest pages that had an idempotency key. The three keys share a slot, and go together.
//!
//! An instance draws a page from its cache entry for the viewer, and Redis records the page only if
//! that entry was complete, so one short call both checks and records it.

mod cached;
mod kept_page;
mod log;
mod profiles;
mod reading;
mod recording;
mod scripts;

pub(crate) use cached::{CachedProfile, CachedViewer};
pub(crate) use kept_page::KeptPage;
pub(crate) use log::RecentPage;
pub(crate) use profiles::StoredProfile;
pub(crate) use reading::Serving;
pub(crate) use recording::{Recorded, ServedPage};

use crate::error::Result;
use crate::feeds::store::FeedStore;
use crate::redis::keys::Kind;
use crate::redis::routing::{Call, Script};

/// What came of an attempt to erase a viewer who must not have changed.
pub(crate) enum Erasure {
    /// Whether anything was held on them.
    Done(bool),
    /// They have this version, and were left alone.
    Changed(Vec<u8>),
}

impl FeedStore {
    pub(crate) async fn forget_viewer(&self, viewer: &str) -> Result<bool> {
        let call = self.erasing_call(&scripts::DELETE, viewer);
        Ok(self.db.run(call, viewer).await?.is_some())
    }

    /// A viewer who has no feedback and no pages has the empty version.
    pub(crate) async fn forget_unchanged_viewer(
        &self,
        viewer: &str,
        version: &[u8],
    ) -> Result<Erasure> {
        let call = self.erasing_call(&scripts::DELETE_IF_UNCHANGED, viewer);
        Ok(match self.db.run(call.arg(version), viewer).await? {
            Some(mut reply) if reply.remaining() > 0 => Erasure::Changed(reply.bytes()?),
            reply => Erasure::Done(reply.is_some()),
        })
    }

    fn erasing_call(&self, script: &'static Script, viewer: &str) -> Call {
        self.viewer_call(script, viewer)
            .key(self.db.keys.of(Kind::Profile, viewer))
            .key(self.kept_pages_key(viewer))
    }

    fn kept_pages_key(&self, viewer: &str) -> Vec<u8> {
        self.db.keys.part(Kind::Viewer, viewer, "pages")
    }

    fn viewer_call(&self, script: &'static Script, viewer: &str) -> Call {
        self.db
            .call(script)
            .key(self.db.keys.of(Kind::Viewer, viewer))
    }
}
