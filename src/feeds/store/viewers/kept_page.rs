//! A page that is kept for a while, so that a request with the same idempotency key gets it again.

use super::scripts;
use crate::error::Result;
use crate::feeds::model::{Catalog, Chosen, Feed, Fingerprint, Sources, Why};
use crate::feeds::store::FeedStore;
use crate::redis::bytes::{Packer, Unpacker};
use crate::redis::keys::Kind;
use crate::redis::reply::malformed;

const CHOSEN_BY_CODE: [Chosen; 5] = [
    Chosen::Draw,
    Chosen::Top,
    Chosen::Explore,
    Chosen::Pin,
    Chosen::Recycle,
];

/// The fingerprints of a page's items, its `remaining` and its reasons, packed.
#[derive(Clone)]
pub(crate) struct KeptPage(pub(super) Vec<u8>);

impl KeptPage {
    pub(crate) fn of(feed: &Feed) -> Self {
        let mut packed = Packer::default();
        packed.count(feed.remaining);
        packed.list(&feed.items, |packed, item| {
            packed.fingerprint(Fingerprint::of(&item.id));
        });
        for why in &feed.reasons {
            let code = CHOSEN_BY_CODE.iter().position(|way| *way == why.chosen);
            let sources = why.sources;
            packed.bytes([code.unwrap_or(0) as u8]).float(why.weight);
            packed.float(sources.score).float(sources.popularity);
            packed.float(sources.segment).float(sources.related);
            packed.float(why.taste).float(why.age);
        }
        Self(packed.0)
    }

    /// The page again, less the items that the catalog no longer has.
    pub(crate) fn feed(&self, catalog: &Catalog) -> Result<Feed> {
        let mut rest = Unpacker(&self.0);
        let remaining = rest.count().ok_or_else(malformed)?;
        let ids = rest.list(Unpacker::fingerprint).ok_or_else(malformed)?;
        let reasons = rest.rest(unpack_why).ok_or_else(malformed)?;
        let mut feed = Feed::new(catalog, Vec::new(), remaining);
        for (index, id) in ids.into_iter().enumerate() {
            if let Some(item) = catalog.find(id) {
                feed.items.push(item.clone());
                feed.reasons.extend(reasons.get(index));
            }
        }
        Ok(feed)
    }
}

fn unpack_why(rest: &mut Unpacker) -> Option<Why> {
    let [way] = rest.take()?;
    Some(Why {
        chosen: *CHOSEN_BY_CODE.get(usize::from(way))?,
        weight: rest.float()?,
        sources: Sources {
            score: rest.float()?,
            popularity: rest.float()?,
            segment: rest.float()?,
            related: rest.float()?,
        },
        taste: rest.float()?,
        age: rest.float()?,
    })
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
