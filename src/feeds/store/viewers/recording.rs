//! Recording a page as served, provided that the copy of the viewer it was drawn from was complete.

use std::sync::Arc;
use std::time::Duration;

use redis::Value;

use super::log::{Page, Stamp};
use super::{KeptPage, StoredProfile, ViewerCopy, scripts};
use crate::error::{Error, Result};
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

/// A call that records a page, ready to be sent with those of other viewers.
pub(crate) struct RecordCall {
    call: Call,
    /// A number for the primary that it will go to.
    pub primary: usize,
}

/// Redis's answer to a [`RecordCall`].
pub(crate) enum RecordReply {
    Answer(Value),
    /// A cluster is moving the viewer's slot, so the call has to wait, without holding up the others.
    Held(Call),
}

/// What came of recording a page.
pub(crate) enum Recorded {
    /// The copy was complete, and the items were recorded.
    Yes,
    /// The copy was not complete, and has been improved. Nothing was recorded.
    No,
    /// The items were recorded after those at these positions, which the copy had lacked.
    After(std::ops::Range<u64>),
    /// The request is a repeat of one that got this page. Nothing was recorded.
    Before(KeptPage),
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
    /// Records a page, and brings the copy up to date. `send` must pass the call to
    /// [`FeedStore::send_records`], and is free to wait for others to go with it.
    pub(crate) async fn record<Sending: Future<Output = Result<RecordReply>>>(
        &self,
        page: &ServedPage<'_>,
        copy: &mut ViewerCopy,
        send: impl FnOnce(RecordCall) -> Sending,
    ) -> Result<Recorded> {
        let (viewer, stamp) = (page.viewer, rand::random::<Stamp>());
        let call = (self.expecting(&scripts::RECORD, page, copy))
            .arg(copy.log.stamp.map_or_else(Vec::new, Vec::from))
            .arg(page.seen_for.as_secs_f64().to_string())
            .arg(if page.anyway { "anyway" } else { "" })
            .arg(stamp)
            .arg(page.kept.map_or_else(Vec::new, |kept| kept.0.clone()))
            .args(page.pages());
        let primary = self
            .db
            .redis
            .owner(|| self.db.keys.of(Kind::Viewer, viewer));
        let answer = match send(RecordCall { call, primary }).await? {
            RecordReply::Answer(answer) => answer,
            RecordReply::Held(call) => Box::pin(self.db.redis.run(&call)).await?,
        };
        let mut fields = reply::found(answer, viewer)?.ok_or_else(reply::malformed)?;
        copy.is_read = true;
        let log = &mut copy.log;
        match fields.bytes()?.as_slice() {
            b"recorded" => {
                let log_start = fields.count()? as u64;
                log.push(&Page {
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
                let missed_from = self.read_log(viewer, copy, None).await;
                let missed_from = missed_from.map_err(Error::after_partial_write)?;
                Ok(Recorded::After(missed_from..position))
            }
            status => Ok(self
                .catch_up(page, copy, status, fields)
                .await?
                .unwrap_or(Recorded::No)),
        }
    }

    /// Sends calls together, and gives the answer to each.
    pub(crate) async fn send_records(&self, calls: Vec<RecordCall>) -> Vec<Result<RecordReply>> {
        let calls: Vec<Call> = calls.into_iter().map(|record| record.call).collect();
        let replies = self.db.redis.run_all(&calls).await.into_iter().zip(calls);
        let reply = |(reply, call): (Option<Result<Value>>, Call)| match reply {
            Some(answer) => answer.map(RecordReply::Answer),
            None => Ok(RecordReply::Held(call)),
        };
        replies.map(reply).collect()
    }

    /// As [`FeedStore::record`], but it only checks the copy, and never writes.
    pub(crate) async fn confirm(
        &self,
        page: &ServedPage<'_>,
        copy: &mut ViewerCopy,
    ) -> Result<Recorded> {
        let (call, before) = (
            self.expecting(&scripts::CONFIRM, page, copy),
            copy.log.stamp,
        );
        let mut fields = self
            .db
            .run(call, page.viewer)
            .await?
            .ok_or_else(reply::malformed)?;
        copy.is_read = true;
        Ok(
            match self.catch_up(page, copy, &fields.bytes()?, fields).await? {
                Some(outcome) => outcome,
                None if copy.log.stamp == before => Recorded::Yes,
                None => Recorded::No,
            },
        )
    }

    /// A call with the keys and the arguments of `expect.lua`.
    fn expecting(&self, script: &'static Script, page: &ServedPage, copy: &ViewerCopy) -> Call {
        let catalog = Fingerprint::of(page.catalog);
        let mut call = (self.viewer_call(script, page.viewer))
            .key(self.db.keys.of(Kind::Profile, page.viewer));
        if page.request.is_some() {
            call = call.key(self.kept_pages_key(page.viewer));
        }
        (call.arg(copy.log.end.to_string()))
            .arg(catalog.to_bytes())
            .arg(copy.profile_stamp(catalog))
            .arg(
                page.request
                    .map_or_else(Vec::new, |id| id.to_le_bytes().into()),
            )
    }

    /// Takes in a reply that recorded nothing. Gives `None` if that was about the log.
    async fn catch_up(
        &self,
        page: &ServedPage<'_>,
        copy: &mut ViewerCopy,
        status: &[u8],
        mut fields: reply::Fields,
    ) -> Result<Option<Recorded>> {
        match status {
            b"repeat" => Ok(Some(Recorded::Before(KeptPage(fields.bytes()?)))),
            b"profile" => {
                let stored = StoredProfile::parse(&mut fields, page.viewer)?;
                copy.set_profile(Fingerprint::of(page.catalog), stored);
                Ok(Some(Recorded::No))
            }
            _ => {
                let first = self.excerpt(page.viewer, status, fields).await?;
                self.read_log(page.viewer, copy, first).await?;
                Ok(None)
            }
        }
    }
}
