//! A page that is kept for a while, so that a request with the same idempotency key gets it again.

use super::scripts;
use crate::error::Result;
use crate::feeds::model::learning::{PageId, Stamp};
use crate::feeds::model::{Catalog, Feed, Fingerprint, Why};
use crate::feeds::store::FeedStore;
use crate::redis::bytes::{Packer, Unpacker};
use crate::redis::keys::Kind;
use crate::redis::reply::malformed;

/// A page's stamp, its `remaining`, the fingerprints of its items and the JSON of its reasons, packed.
#[derive(Clone)]
pub(crate) struct KeptPage(pub(super) Vec<u8>);

impl KeptPage {
    pub(crate) fn of(feed: &Feed, stamp: Stamp) -> Self {
        let mut packed = Packer::default();
        packed.bytes(stamp.0).count(feed.remaining);
        packed.list(&feed.items, |packed, item| {
            packed.fingerprint(Fingerprint::of(&item.id));
        });
        packed.bytes(serde_json::to_vec(&feed.reasons).unwrap_or_default());
        Self(packed.0)
    }

    /// The page again, less the items that the catalog no longer has.
    pub(crate) fn feed(&self, catalog: &Catalog) -> Result<Feed> {
        let mut rest = Unpacker(&self.0);
        let stamp = Stamp(rest.take().ok_or_else(malformed)?);
        let remaining = rest.count().ok_or_else(malformed)?;
        let ids = rest.list(Unpacker::fingerprint).ok_or_else(malformed)?;
        let reasons: Vec<Why> = serde_json::from_slice(rest.0).map_err(|_| malformed())?;
        let mut feed = Feed::new(catalog, Vec::new(), remaining);
        feed.page = Some(PageId::new(stamp, ids.iter().copied()));
        for (index, id) in ids.into_iter().enumerate() {
            if let Some(item) = catalog.find(id) {
                feed.items.push(item.clone());
                feed.reasons.extend(reasons.get(index));
            }
        }
        Ok(feed)
    }
}

impl FeedStore {
    /// Keeps the page of a request that is not recorded for a viewer. Returns the page that
    /// was kept before, if any.
    pub(crate) async fn keep_page(
        &self,
        catalog: &str,
        request: u128,
        page: KeptPage,
    ) -> Result<Option<KeptPage>> {
        let key = self.db.keys.numbered(Kind::Idempotency, catalog, request);
        let call = self.db.call(&scripts::KEEP_PAGE).key(key).arg(page.0);
        match self.db.run(call, catalog).await? {
            Some(mut earlier) => Ok(Some(KeptPage(earlier.bytes()?))),
            None => Ok(None),
        }
    }
}
