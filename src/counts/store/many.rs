//! Sizing up and fetching the many distributions of a merge.

use super::fetch::{Fetched, parse_many};
use super::scripts;
use crate::counts::store::CountStore;
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::redis::reply::Fields;

/// The policy and the state are members too.
const HEADER_MEMBERS: usize = 2;

impl CountStore {
    /// How many bins these distributions store between them. None is fetched.
    pub(crate) async fn stored_bins(&self, names: &[String]) -> Result<usize> {
        let replies = self
            .db
            .run_for_each(&scripts::SIZES, names, &[Kind::Distribution]);
        let mut bins = 0;
        for reply in replies.await? {
            let mut sizes = Fields::of(reply)?;
            while sizes.remaining() > 0 {
                bins += sizes.count()?.saturating_sub(HEADER_MEMBERS);
            }
        }
        Ok(bins)
    }

    /// Fetches small distributions, on a cluster too. One that must be fetched alone gives `None`.
    pub(crate) async fn fetch_small(&self, names: &[String]) -> Result<Vec<Option<Fetched>>> {
        let replies = self
            .db
            .run_for_each(&scripts::FETCH_MANY, names, &[Kind::Distribution]);
        let mut fetched = Vec::with_capacity(names.len());
        for reply in replies.await? {
            fetched.extend(parse_many(reply)?);
        }
        Ok(fetched)
    }
}
