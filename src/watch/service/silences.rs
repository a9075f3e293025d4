//! Setting, listing and lifting silences.

use std::sync::Arc;

use super::Watches;
use crate::error::{Error, Result};
use crate::limits;
use crate::redis::routing::Effect;
use crate::support::glob::{Glob, Scope};
use crate::support::sync::uninterrupted;
use crate::watch::incidents::{Selection, Silence};
use crate::watch::store::IndexQuery;

/// What was under an id before a change.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Replaced {
    Nothing,
    Silence,
    /// One that reaches beyond the caller's scope, so nothing was changed.
    Foreign,
}

impl Watches {
    /// Those that lie wholly within a scope, by their starts.
    pub(crate) async fn silences(&self, scope: &Scope) -> Result<Vec<Silence>> {
        let mut silences = self.store.read_silences().await?.kept;
        silences.retain(|silence| scope.covers(&silence.glob));
        Ok(silences)
    }

    /// Sets the silence with an id, or lifts it. The anomalies that are listed follow at once.
    pub(crate) async fn set_silence(
        self: &Arc<Self>,
        id: &str,
        new: Option<Silence>,
        scope: &Scope,
    ) -> Result<Replaced> {
        limits::check_name("id", id)?;
        new.iter().try_for_each(Silence::check)?;
        let (watches, id, scope) = (self.clone(), id.to_owned(), scope.clone());
        uninterrupted(async move {
            let attempt = || watches.attempt_to_set(&id, new.as_ref(), &scope);
            let (replaced, old) = watches.store.in_turn(attempt).await?;
            if replaced != Replaced::Foreign {
                for silence in old.iter().chain(&new) {
                    watches.apply_silences_under(silence).await?;
                }
            }
            Ok(replaced)
        })
        .await
    }

    async fn attempt_to_set(
        &self,
        id: &str,
        new: Option<&Silence>,
        scope: &Scope,
    ) -> Result<Option<(Replaced, Option<Silence>)>> {
        let stored = self.store.read_silences().await?;
        let old = stored.kept.iter().find(|one| one.id == id).cloned();
        let replaced = match &old {
            Some(old) if !scope.covers(&old.glob) => return Ok(Some((Replaced::Foreign, None))),
            Some(_) => Replaced::Silence,
            None if new.is_none() => return Ok(Some((Replaced::Nothing, None))),
            None if stored.kept.len() >= limits::SILENCES => {
                return Err(Error::too_large(format!(
                    "there are {} silences, which is the limit; delete some that are over",
                    limits::SILENCES
                )));
            }
            None => Replaced::Nothing,
        };
        let is_made = self.store.write_silence(&stored, id, new).await?;
        Ok(is_made.then_some((replaced, old)))
    }

    /// Brings up to date the anomalies that a silence concerns, or did.
    async fn apply_silences_under(&self, silence: &Silence) -> Result<()> {
        let silences = self.store.read_silences().await?.ready();
        let selection = Selection::new(Some(Glob::new(&silence.glob)?), &Scope::ALL);
        let mut query = IndexQuery::new(silence.from, 0.0, &selection);
        while let Some(mut page) = self.store.list_anomalies(&mut query).await? {
            let now = self.now();
            page.retain(|one| one.anomaly.silenced != one.is_in(&silences, now));
            self.revisit(page.into_iter(), Effect::Writes).await?;
        }
        Ok(())
    }
}
