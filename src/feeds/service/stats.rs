//! How a catalog's feeds are doing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Feeds;
use crate::error::Result;
use crate::time::Since;

/// Enough for the rows of 30 days with the most variants.
const STATS_BYTES_PER_HOUR: usize = 2 * 32 * 640;

/// The pages of a catalog's feeds, and the clicks that were credited to them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct CatalogStats {
    /// In order of label.
    pub variants: Vec<VariantStats>,
    /// How many different items were shown. It is too low if an instance showed over 2,048 in a second.
    pub items_shown: usize,
}

/// The pages that had one label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct VariantStats {
    /// The label, which is `default` for pages that had none.
    pub variant: String,
    /// How many pages there were.
    pub pages: u64,
    /// The items on those pages.
    pub shown: u64,
    /// The shown items that were clicked.
    pub clicked: u64,
    /// `clicked` over `shown`.
    pub click_rate: f64,
    /// How far the rate is from the further end of Wilson's 95% interval, which takes the clicks to be independent.
    pub margin: f64,
}

impl VariantStats {
    fn finished(self, variant: &str) -> Self {
        const Z: f64 = 1.96;
        // A click may be counted a second before its page is.
        let clicked = self.clicked.min(self.shown);
        let shown = self.shown.max(1) as f64;
        let click_rate = clicked as f64 / shown;
        let spread = Z * (shown * click_rate * (1.0 - click_rate) + Z * Z / 4.0).sqrt();
        let margin = (spread + Z * Z * (0.5 - click_rate).abs()) / (shown + Z * Z);
        Self {
            variant: variant.to_owned(),
            clicked,
            click_rate,
            margin,
            ..self
        }
    }
}

impl Feeds {
    pub(crate) async fn stats(&self, name: &str, since: Since) -> Result<CatalogStats> {
        let since = since.resolve("since", self.now())?;
        self.require_catalog(name).await?;
        self.flush(name).await;
        let hours = ((self.now() - since) / 3_600.0).clamp(1.0, 30.0 * 24.0) as usize;
        let _memory = self.memory.reserve(hours * STATS_BYTES_PER_HOUR / 8)?;
        let (items_shown, rows) = self.store.stats(name, (since / 3_600.0) as u32).await?;
        let mut variants: BTreeMap<&str, VariantStats> = BTreeMap::new();
        for row in rows.iter().filter(|row| row.pages > 0) {
            let sums = variants.entry(&row.variant).or_default();
            sums.pages = sums.pages.saturating_add(row.pages);
            sums.shown = sums.shown.saturating_add(row.shown);
            sums.clicked = sums.clicked.saturating_add(row.clicked);
        }
        let variants = variants
            .into_iter()
            .map(|(label, sums)| sums.finished(label));
        Ok(CatalogStats {
            variants: variants.collect(),
            items_shown,
        })
    }
}
