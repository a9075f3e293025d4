//! What is held on one item, or on one viewer.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::error::{Error, Result, quoted};
use crate::feed::learning::{Clock, Profile};
use crate::feed::{Fingerprint, Item};
use crate::limits::{MIB, check_name};
use crate::service::Service;
use crate::support::memory::Reservation;

/// Enough for a viewer's profiles in as many catalogs as are kept, and for their JSON.
const PROFILES_BYTES: usize = 8 * MIB;

/// An item, with what has been learned of it. The counts are decayed to the present.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ItemReport {
    /// The item.
    pub item: Item,
    /// Whether it is kept out of every feed.
    pub blocked: bool,
    /// Everyone's clicks on it.
    pub clicks: f64,
    /// Their part of the clicks on all items.
    pub share: f64,
    /// The items of the catalog that are linked with it, each with its count, highest first.
    pub related: Vec<(String, f64)>,
}

/// All that is held on a viewer for one catalog.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ViewerReport {
    /// The catalog's name.
    pub catalog: String,
    /// Their feedback.
    pub profile: Profile,
    /// The ids that they were served lately, each with the Unix time, oldest first.
    pub served: Vec<(String, f64)>,
}

pub(super) fn no_item(catalog: &str, id: &str) -> Error {
    Error::not_found(format!(
        "there is no item {} in {}",
        quoted(id),
        quoted(catalog)
    ))
}

impl Service {
    /// One item, with what has been learned of it.
    ///
    /// # Errors
    /// If there is no such catalog or item.
    pub async fn item(&self, catalog: &str, id: &str) -> Result<ItemReport> {
        check_name("id", id)?;
        let (copy, fingerprint) = (self.catalog(catalog).await?, Fingerprint::of(id));
        let found = self
            .0
            .store
            .load_item(catalog, id, &self.memory().reservation())
            .await?;
        let rules = self.catalog_rules(catalog, Duration::ZERO).await?;
        let mut report = ItemReport {
            item: found.ok_or_else(|| no_item(catalog, id))?.0,
            blocked: rules.blocks.contains(&fingerprint),
            clicks: 0.0,
            share: 0.0,
            related: Vec::new(),
        };
        let learned = self.0.store.learned_of(catalog, fingerprint).await?;
        if let Some((state, log_clicks, related)) = learned.filter(|(state, ..)| state.has_clicks) {
            let exponent = |clock| state.clocks.exponent(clock, self.now().max(state.latest));
            report.clicks = (log_clicks - exponent(Clock::Popularity)).exp();
            report.share = (log_clicks - state.log_totals[0]).exp().min(1.0);
            let counts = related.counts_at(exponent(Clock::Related));
            report.related = (counts
                .filter_map(|(id, count)| Some((copy.find(id)?.id.clone(), count))))
            .collect();
            (report.related).sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        }
        Ok(report)
    }

    /// All that is held on a viewer, in order of catalog.
    ///
    /// # Errors
    /// If nothing is.
    pub async fn viewer(&self, viewer: &str) -> Result<Vec<ViewerReport>> {
        self.viewer_within(viewer, &self.memory().reservation())
            .await
    }

    pub(crate) async fn viewer_within(
        &self,
        viewer: &str,
        memory: &Reservation,
    ) -> Result<Vec<ViewerReport>> {
        check_name("viewer", viewer)?;
        memory.grow(PROFILES_BYTES)?;
        let mut reports: BTreeMap<String, ViewerReport> = BTreeMap::new();
        for stored in self.0.store.profiles(viewer).await? {
            reports.entry(stored.catalog).or_default().profile = stored.profile;
        }
        for (catalog, id, time) in self.0.store.servings(viewer, memory).await? {
            reports.entry(catalog).or_default().served.push((id, time));
        }
        if reports.is_empty() {
            return Err(Error::not_found(format!(
                "nothing is held on the viewer {}",
                quoted(viewer)
            )));
        }
        let named = |(catalog, report)| ViewerReport { catalog, ..report };
        Ok(reports.into_iter().map(named).collect())
    }
}
