//! Recording a page as served, provided that the cached viewer that it was drawn from was complete.

use std::sync::Arc;
use std::time::Duration;

use super::log::LogPage;
use super::{CachedViewer, KeptPage, StoredProfile, scripts};
use crate::error::{Error, Result};
use crate::feeds::model::learning::Stamp;
use crate::feeds::model::{Fingerprint, HeldItem, Key};
use crate::feeds::store::FeedStore;
use crate::redis::keys::Kind;
use crate::redis::routing::{Call, Script};
use crate::redis::{RESERVED_BYTE, reply};

/// The most items in one page of the log, which bounds the size of a block.
const PAGE_ITEMS: usize = 64;
/// The most bytes of ids that one call records.
const CALL_BYTES: usize = 128 << 10;

/// Items that are to be recorded as served.
#[derive(Clone, Copy)]
pub(crate) struct ServedPage<'a> {
    pub viewer: &'a str,
    pub catalog: &'a str,
    pub stamp: Stamp,
    pub seen_for: Duration,
    /// No more than [`ServedPage::fitting`] allows.
    pub items: &'a [Arc<HeldItem>],
    /// Whether to record them even if the log has grown since they were drawn.
    pub anyway: bool,
    /// The id of the request, if it has an idempotency key.
    pub request: Option<u128>,
    /// What a repeat of that request is to get, if these items complete the page.
    pub kept: Option<&'a KeptPage>,
}

/// What came of recording a page.
pub(crate) enum Recorded {
    /// The cached viewer was complete, and the items were recorded.
    Yes,
    /// The cached viewer was not complete, and has been improved. Nothing was recorded.
    No,
    /// The items were recorded after those at these positions, which the cached viewer had lacked.
    Late(std::ops::Range<u64>),
    /// The request is a repeat of one that got this page. Nothing was recorded.
    Repeat(KeptPage),
}

impl ServedPage<'_> {
    /// The first of the items, as many as one call may record.
    pub(crate) fn fitting(items: &[Arc<HeldItem>]) -> &[Arc<HeldItem>] {
        let mut bytes = 0;
        let fits = |item: &&Arc<HeldItem>| {
            bytes += 1 + item.id.len();
            bytes <= CALL_BYTES
        };
        &items[..items.iter().take_while(fits).count()]
    }

    /// For each page, its number of items and its text.
    fn pages(&self) -> impl Iterator<Item = Vec<u8>> {
        self.items.chunks(PAGE_ITEMS).flat_map(|items| {
            let ids = items.iter().map(|item| item.id.as_bytes());
            let names: Vec<&[u8]> = [self.catalog.as_bytes()].into_iter().chain(ids).collect();
            [items.len().to_string().into(), names.join(&RESERVED_BYTE)]
        })
    }
}

impl FeedStore {
    /// Records a page, and brings the cached viewer up to date.
    pub(crate) async fn record(
        &self,
        page: &ServedPage<'_>,
        cached: &mut CachedViewer,
    ) -> Result<Recorded> {
        let viewer = page.viewer;
        let stamp = page.stamp;
        let call = self
            .expecting(&scripts::RECORD, page, cached)
            .arg(cached.log.stamp.map_or_else(Vec::new, |last| last.0.into()))
            .arg(page.seen_for.as_secs_f64().to_string())
            .arg(if page.anyway { "anyway" } else { "" })
            .arg(stamp.0)
            .arg(page.kept.map_or_else(Vec::new, |kept| kept.0.clone()))
            .args(page.pages());
        let answer = self.page_records.run(call).await?;
        let mut fields = reply::found(answer, viewer)?.ok_or_else(reply::malformed)?;
        cached.is_read = true;
        let log = &mut cached.log;
        match fields.bytes()?.as_slice() {
            b"recorded" => {
                let log_start = fields.count()? as u64;
                log.push(&LogPage {
                    position: log.end,
                    time: fields.float()?,
                    stamp,
                    catalog: Key::of(page.catalog),
                    items: page.items.iter().map(|item| Key::of(&item.id)).collect(),
                });
                log.trim(log_start);
                Ok(Recorded::Yes)
            }
            b"late" => {
                let position = fields.count()? as u64;
                let missed_from = self.read_log(viewer, cached, None).await;
                let missed_from = missed_from.map_err(Error::after_partial_write)?;
                Ok(Recorded::Late(missed_from..position))
            }
            status => {
                let outcome = self.catch_up(page, cached, status, fields).await?;
                Ok(outcome.unwrap_or(Recorded::No))
            }
        }
    }

    /// As [`FeedStore::record`], but it only checks the cached viewer, and never writes.
    pub(crate) async fn confirm(
        &self,
        page: &ServedPage<'_>,
        cached: &mut CachedViewer,
    ) -> Result<Recorded> {
        let call = self.expecting(&scripts::CONFIRM, page, cached);
        let before = cached.log.stamp;
        let mut fields = self.query(call, page.viewer).await?;
        cached.is_read = true;
        let status = fields.bytes()?;
        Ok(match self.catch_up(page, cached, &status, fields).await? {
            Some(outcome) => outcome,
            None if cached.log.stamp == before => Recorded::Yes,
            None => Recorded::No,
        })
    }

    /// A call with the keys and the arguments of `expect.lua`.
    fn expecting(&self, script: &'static Script, page: &ServedPage, cached: &CachedViewer) -> Call {
        let catalog = Fingerprint::of(page.catalog);
        let mut call = self
            .viewer_call(script, page.viewer)
            .key(self.db.keys.of(Kind::Profile, page.viewer));
        if page.request.is_some() {
            call = call.key(self.kept_pages_key(page.viewer));
        }
        let request = page.request.map(|id| id.to_le_bytes().to_vec());
        call.arg(cached.log.end.to_string())
            .arg(catalog.to_bytes())
            .arg(cached.profile_stamp(catalog))
            .arg(request.unwrap_or_default())
    }

    /// Applies a reply that recorded nothing. Returns `None` if that was about the log.
    async fn catch_up(
        &self,
        page: &ServedPage<'_>,
        cached: &mut CachedViewer,
        status: &[u8],
        mut fields: reply::Fields,
    ) -> Result<Option<Recorded>> {
        match status {
            b"repeat" => Ok(Some(Recorded::Repeat(KeptPage(fields.bytes()?)))),
            b"profile" => {
                let stored = StoredProfile::parse(&mut fields, page.viewer)?;
                cached.set_profile(Fingerprint::of(page.catalog), stored);
                Ok(Some(Recorded::No))
            }
            _ => {
                let first = self.segment_of(page.viewer, status, fields).await?;
                self.read_log(page.viewer, cached, first).await?;
                Ok(None)
            }
        }
    }
}
