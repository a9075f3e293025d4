//! Taking a verdict on an incident, and passing it on to the watches of its anomalies.

use std::sync::Arc;

use super::Watches;
use super::incidents::no_incident;
use crate::error::Result;
use crate::limits::check_comment;
use crate::redis::routing::Effect;
use crate::support::glob::Scope;
use crate::support::sync::uninterrupted;
use crate::watch::incidents::{Incident, Judgement, Selection, Verdict};
use crate::watch::store::MemberQuery;

impl Watches {
    /// Whether an incident has no name outside a scope. One that has none inside it is not found.
    pub(crate) async fn is_within(&self, id: &str, scope: &Scope) -> Result<bool> {
        let summary = self.store.summaries(&[id]).await?.1.pop();
        let summary = summary.ok_or_else(|| no_incident(id))?;
        let part = self
            .outline(&summary, &Selection::new(None, scope), false)
            .await?;
        Ok(part.ok_or_else(|| no_incident(id))?.anomalies() >= summary.anomalies())
    }

    /// Returns the incident as `scope` sees it afterwards.
    pub(crate) async fn give_verdict(
        self: &Arc<Self>,
        id: &str,
        verdict: Verdict,
        comment: Option<&str>,
        scope: &Scope,
    ) -> Result<Incident> {
        check_comment(comment)?;
        self.upgrade_index().await?;
        let judgement = Judgement {
            verdict,
            comment: comment.filter(|text| !text.is_empty()).map(str::to_owned),
            at: (self.now() * 1e3).floor() / 1e3,
        };
        let (watches, own_id) = (self.clone(), id.to_owned());
        uninterrupted(async move { watches.judge_incident(&own_id, &judgement).await }).await?;
        self.incident(id, scope).await
    }

    pub(super) async fn judge_incident(&self, id: &str, judgement: &Judgement) -> Result<()> {
        let store = &self.store;
        let attempt = || async {
            let mut draft = store.draft(&[]).await?;
            let summary = store.summaries(&[id]).await?.1.pop();
            draft.know(vec![summary.ok_or_else(|| no_incident(id))?]);
            (draft.filing).edit(id, |summary| summary.judgement = Some(judgement.clone()));
            draft.touch_incident(id);
            let is_made = store.commit(&draft, Effect::Writes, self.now()).await?;
            Ok(is_made.then_some(()))
        };
        store.in_turn(attempt).await?;
        if judgement.verdict != Verdict::Seen {
            let mut query = MemberQuery::new(id, &Selection::default());
            while let Some(page) = store.list_members(&mut query).await? {
                self.revisit(page.into_iter(), Effect::Writes).await?;
            }
        }
        Ok(())
    }
}
