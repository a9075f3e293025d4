//! Reading the log of what a viewer was served.

use super::log::{LogSegment, pages_of};
use super::{ViewerCopy, scripts};
use crate::error::Result;
use crate::feeds::store::FeedStore;
use crate::redis::reply;
use crate::support::memory::Reservation;

impl FeedStore {
    /// Every serving in a viewer's log, oldest first: its catalog, its item and its time.
    pub(crate) async fn servings(
        &self,
        viewer: &str,
        memory: &Reservation,
    ) -> Result<Vec<(String, String, f64)>> {
        let (mut servings, mut position) = (Vec::new(), 0);
        loop {
            let call = self
                .viewer_call(&scripts::READ, viewer)
                .arg(position.to_string());
            let mut fields = self
                .db
                .run(call, viewer)
                .await?
                .ok_or_else(reply::malformed)?;
            if fields.bytes()? != b"log" {
                self.db.upgrade_viewer(viewer).await?;
                continue;
            }
            let mut blocks = fields.list()?;
            let (_log_start, log_end) = (blocks.count()?, blocks.count()? as u64);
            while blocks.remaining() > 0 {
                let (block, from) = (blocks.bytes()?, position);
                for page in pages_of(&block)?
                    .iter()
                    .filter(|page| page.position >= from)
                {
                    memory.grow(2 * block.len() + page.items.len() * (page.catalog.len() + 128))?;
                    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                    servings.extend(
                        page.items
                            .iter()
                            .map(|id| (text(page.catalog), text(id), page.time)),
                    );
                    position = page.position + page.items.len() as u64;
                }
            }
            if position >= log_end {
                return Ok(servings);
            }
        }
    }

    /// Reads until the copy is complete, starting with an excerpt that Redis has already given, if
    /// any. Gives the position from which the copy has changed.
    pub(super) async fn read_log(
        &self,
        viewer: &str,
        copy: &mut ViewerCopy,
        mut next: Option<LogSegment>,
    ) -> Result<u64> {
        let mut changed_from = copy.log.end;
        loop {
            if let Some(excerpt) = next {
                let log_end = excerpt.log_end;
                changed_from = changed_from.min(copy.log.absorb(excerpt));
                copy.recount()?;
                if copy.log.end >= log_end {
                    return Ok(changed_from);
                }
            }
            let call = self.viewer_call(&scripts::READ, viewer);
            let fields = self
                .db
                .run(call.arg(copy.log.end.to_string()), viewer)
                .await?;
            let mut fields = fields.ok_or_else(reply::malformed)?;
            next = self.excerpt(viewer, &fields.bytes()?, fields).await?;
        }
    }

    /// The excerpt in a reply. If the reply says instead that the key is in format 1, this
    /// migrates it and gives `None`.
    pub(super) async fn excerpt(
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
