//! Taking a verdict on an incident, and passing it on to the watches of its anomalies.

use std::sync::Arc;

use super::Watches;
use super::incidents::no_incident;
use crate::error::Result;
use crate::limits::{check_comment, check_name};
use crate::redis::routing::Effect;
use crate::support::glob::Scope;
use crate::support::sync::uninterrupted;
use crate::watch::incidents::{Incident, Judgement, Selection, Summary, Verdict};
use crate::watch::store::MemberQuery;

impl Watches {
    /// Whether an incident has no name outside a scope, or `None` if it has none inside.
    pub(super) async fn lies_within(
        &self,
        summary: &Summary,
        scope: &Scope,
    ) -> Result<Option<bool>> {
        let part = self
            .outline(summary, &Selection::new(None, scope), false)
            .await?;
        Ok(part.map(|part| part.anomalies() >= summary.anomalies()))
    }

    /// Returns the incident as it is afterwards, or `None` if it reaches beyond `scope`.
    pub(crate) async fn give_verdict(
        self: &Arc<Self>,
        id: &str,
        verdict: Verdict,
        comment: Option<&str>,
        scope: &Scope,
    ) -> Result<Option<Incident>> {
        if !id.is_empty() {
            check_name("id", id)?;
        }
        check_comment(comment)?;
        self.upgrade_index().await?;
        let judgement = Judgement {
            verdict,
            comment: comment.map(str::to_owned),
            at: (self.now() * 1e3).floor() / 1e3,
        };
        let (watches, id, scope) = (self.clone(), id.to_owned(), scope.clone());
        uninterrupted(async move {
            let attempt = || watches.attempt_to_judge(&id, &judgement, &scope);
            if !watches.store.in_turn(attempt).await? {
                return Ok(None);
            }
            let mut query = MemberQuery::new(&id, &Selection::default());
            while verdict != Verdict::Seen
                && let Some(page) = watches.store.list_members(&mut query).await?
            {
                watches.revisit(page.into_iter(), Effect::Writes).await?;
            }
            watches.incident(&id, &scope).await.map(Some)
        })
        .await
    }

    /// Gives whether the incident is within the scope. One that has no name there is not found.
    async fn attempt_to_judge(
        &self,
        id: &str,
        judgement: &Judgement,
        scope: &Scope,
    ) -> Result<Option<bool>> {
        let mut draft = self.store.draft(&[]).await?;
        let summary = self.store.summaries(&[id]).await?.1.pop();
        let summary = summary.ok_or_else(|| no_incident(id))?;
        if !self
            .lies_within(&summary, scope)
            .await?
            .ok_or_else(|| no_incident(id))?
        {
            return Ok(Some(false));
        }
        draft.know(vec![summary]);
        draft.filing.edit(id, |summary| {
            let earlier = summary.judgement.take().and_then(|earlier| earlier.comment);
            let comment = judgement
                .comment
                .clone()
                .or(earlier)
                .filter(|text| !text.is_empty());
            summary.judgement = Some(Judgement {
                comment,
                ..*judgement
            });
            summary.is_closed = !scope.covers("*");
        });
        draft.touch_incident(id);
        let is_made = self
            .store
            .commit(&draft, Effect::Writes, self.now())
            .await?;
        Ok(is_made.then_some(true))
    }
}
