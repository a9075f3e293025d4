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
            _ = packed.fingerprint(Fingerprint::of(&item.id))
        });
        for why in &feed.reasons {
            let Sources {
                score,
                popularity,
                segment,
                related,
            } = why.sources;
            packed.bytes([CHOSEN_BY_CODE
                .iter()
                .position(|way| *way == why.chosen)
                .unwrap_or(0) as u8]);
            for number in [
                why.weight, score, popularity, segment, related, why.taste, why.age,
            ] {
                packed.float(number);
            }
        }
        Self(packed.0)
    }

    /// The page again, less the items that the catalog no longer has.
    pub(crate) fn feed(&self, catalog: &Catalog) -> Result<Feed> {
        let mut rest = Unpacker(&self.0);
        let mut parts = || {
            Some((
                rest.count()?,
                rest.list(Unpacker::fingerprint)?,
                rest.rest(unpack_why)?,
            ))
        };
        let (remaining, ids, reasons) = parts().ok_or_else(malformed)?;
        let found = ids.iter().map(|id| catalog.find(*id));
        let mut feed = Feed::new(
            catalog,
            found.clone().flatten().cloned().collect(),
            remaining,
        );
        feed.reasons = (found
            .zip(reasons)
            .filter_map(|(item, why)| item.map(|_| why)))
        .collect();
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
    /// Keeps the page of a request that is not recorded for a viewer. Gives the page that was kept before, if any.
    pub(crate) async fn keep_page(
        &self,
        catalog: &str,
        request: u128,
        page: KeptPage,
    ) -> Result<Option<KeptPage>> {
        let call = (self.db.call(&scripts::KEEP_PAGE)).key(self.db.keys.numbered(
            Kind::Idempotency,
            catalog,
            request,
        ));
        let earlier = self.db.run(call.arg(page.0), catalog).await?;
        earlier
            .map(|mut fields| fields.bytes().map(KeptPage))
            .transpose()
    }
}
