//! Giving each anomaly that 0.1.0 listed an incident of its own. That has the anomaly's id, under
//! which an outbox knows its alert.

use super::Watches;
use crate::error::Result;
use crate::redis::routing::Effect;
use crate::watch::incidents::Selection;
use crate::watch::store::IndexQuery;

impl Watches {
    /// It reads Redis only until it has once succeeded.
    pub(super) async fn upgrade_index(&self) -> Result<()> {
        let upgrading = self.is_upgraded.get_or_try_init(|| async {
            let mut left = usize::MAX;
            // A walk may miss some while others change. Records of a later release stay as they are.
            loop {
                let before = std::mem::replace(&mut left, self.store.count_unfiled().await?);
                if left == 0 || left >= before {
                    return Ok(());
                }
                let mut query = IndexQuery::new(f64::NEG_INFINITY, 0.0, &Selection::default());
                while let Some(page) = self.store.list_anomalies(&mut query).await? {
                    let unfiled = page.into_iter().filter(|member| !member.is_filed);
                    self.revisit(unfiled, Effect::Stages).await?;
                }
            }
        });
        upgrading.await.copied()
    }
}
