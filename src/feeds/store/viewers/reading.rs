//! Reading the log of what a viewer was served.

use super::log::{LogSegment, pages_of};
use super::{CachedViewer, scripts};
use crate::error::Result;
use crate::feeds::model::learning::Stamp;
use crate::feeds::store::FeedStore;
use crate::redis::reply;
use crate::support::memory::Reservation;

/// An item that a viewer was served.
pub(crate) struct Serving {
    pub catalog: String,
    pub item: String,
    pub at: f64,
    pub stamp: Stamp,
}

impl FeedStore {
    /// Every serving in a viewer's log, oldest first.
    pub(crate) async fn servings(
        &self,
        viewer: &str,
        memory: &Reservation,
    ) -> Result<Vec<Serving>> {
        let mut servings = Vec::new();
        let mut position = 0;
        loop {
            let mut fields = self.read_log_from(viewer, position).await?;
            if fields.bytes()? != b"log" {
                self.db.upgrade_viewer(viewer).await?;
                continue;
            }
            let mut blocks = fields.list()?;
            let _log_start = blocks.count()?;
            let log_end = blocks.count()? as u64;
            while blocks.remaining() > 0 {
                let block = blocks.bytes()?;
                for page in pages_of(&block)? {
                    if page.position < position {
                        continue;
                    }
                    memory.grow(2 * block.len() + page.items.len() * (page.catalog.len() + 128))?;
                    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                    for id in &page.items {
                        servings.push(Serving {
                            catalog: text(page.catalog),
                            item: text(id),
                            at: page.time,
                            stamp: page.stamp,
                        });
                    }
                    position = page.position + page.items.len() as u64;
                }
            }
            if position >= log_end {
                return Ok(servings);
            }
        }
    }

    /// Reads until the cached log is complete, starting with a segment that Redis has already
    /// returned, if any. Returns the position from which the cached log has changed.
    pub(super) async fn read_log(
        &self,
        viewer: &str,
        cached: &mut CachedViewer,
        mut next: Option<LogSegment>,
    ) -> Result<u64> {
        let mut changed_from = cached.log.end;
        loop {
            if let Some(segment) = next {
                let log_end = segment.log_end;
                changed_from = changed_from.min(cached.log.absorb(segment));
                cached.recount()?;
                if cached.log.end >= log_end {
                    return Ok(changed_from);
                }
            }
            let mut fields = self.read_log_from(viewer, cached.log.end).await?;
            next = self.segment_of(viewer, &fields.bytes()?, fields).await?;
        }
    }

    async fn read_log_from(&self, viewer: &str, position: u64) -> Result<reply::Fields> {
        let call = self.viewer_call(&scripts::READ, viewer);
        self.query(call.arg(position.to_string()), viewer).await
    }

    /// The segment in a reply. If the reply says instead that the key is in format 1, this
    /// migrates it and returns `None`.
    pub(super) async fn segment_of(
        &self,
        viewer: &str,
        status: &[u8],
        mut fields: reply::Fields,
    ) -> Result<Option<LogSegment>> {
        if status == b"log" {
            return LogSegment::parse(fields.list()?).map(Some);
        }
        self.db.upgrade_viewer(viewer).await.map(|()| None)
    }
}
