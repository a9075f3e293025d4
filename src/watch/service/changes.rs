//! What alerts are made from: the incidents that have changed, each as one destination may see it.

use std::time::{Duration, Instant};

use super::Watches;
use crate::error::Result;
use crate::support::glob::Scope;
use crate::support::memory::Reservation;
use crate::support::sync::lock;
use crate::watch::incidents::{AlertFilter, Incident, Selection};
use crate::watch::store::{Change, PAGE};

const FOLLOW_AGAIN: Duration = Duration::from_secs(3_600);

/// A page of changes, in order. An incident is in it once.
pub(crate) struct Changes {
    /// Where the next page begins.
    pub cursor: u64,
    /// Whether there were no more.
    pub is_complete: bool,
    pub changed: Vec<Change>,
}

pub(crate) struct Alertable {
    /// Without the anomalies that are silenced, unless all are.
    pub incident: Incident,
    /// Whether it may begin an alert. That stays so after it has ended.
    pub is_news: bool,
}

impl Watches {
    /// The incidents that changed after a cursor, while they were under way or by ending. The cursor
    /// 0 gives all that ever were under way. One that lasts changes at least every six hours.
    pub(crate) async fn incident_changes(&self, after: u64) -> Result<Changes> {
        self.upgrade_index().await?;
        let (mut changed, is_followed) = self.store.changes_after(after).await?;
        if !is_followed || lock(&self.followed_at).is_none_or(|at| at.elapsed() > FOLLOW_AGAIN) {
            self.store.follow_changes(self.now()).await?;
            *lock(&self.followed_at) = Some(Instant::now());
        }
        let cursor = changed.last().map_or(after, |last| last.sequence);
        let is_complete = changed.len() < PAGE;
        // One that was withdrawn may have returned.
        let mut later = foldhash::HashSet::default();
        changed.reverse();
        changed.retain(|change| later.insert(change.id.clone()));
        changed.reverse();
        Ok(Changes {
            cursor,
            is_complete,
            changed,
        })
    }

    /// Each incident with only the names that some filter matches, or `None` if it has none of them.
    pub(crate) async fn incidents_for(
        &self,
        ids: &[&str],
        filters: &[AlertFilter],
        memory: &Reservation,
    ) -> Result<Vec<Option<Alertable>>> {
        let scopes = filters.iter().map(|one| Scope::matching(one.glob.clone()));
        let Some(scope) = scopes.reduce(|one, other| one.union(&other)) else {
            return Ok(ids.iter().map(|_| None).collect());
        };
        let selection = Selection::new(None, &scope);
        let (mut outlines, mut news) = (Vec::new(), Vec::new());
        for summary in self.store.summaries(ids).await?.1 {
            let Some(outline) = self.outline(&summary, &selection, true).await? else {
                continue;
            };
            let mut is_news = false;
            for filter in filters {
                let own = Selection::new(Some(filter.glob.clone()), &Scope::ALL);
                is_news = is_news
                    || match filters {
                        [_] => outline.is_news_to(filter),
                        _ => (self.outline(&summary, &own, true).await?)
                            .is_some_and(|own| own.is_news_to(filter)),
                    };
            }
            outlines.push(outline);
            news.extend(is_news.then_some(summary.id));
        }
        // It cannot be refused: requests that fill the budget must not silence the alerts about them.
        let incidents = self.complete(outlines).await?;
        memory.set(incidents.iter().map(Incident::heap_bytes).sum());
        let mut found = incidents.into_iter().peekable();
        let next_for = |id: &&str| {
            let incident = found.next_if(|incident| incident.id == *id)?;
            let is_news = news.contains(&incident.id);
            Some(Alertable { incident, is_news })
        };
        Ok(ids.iter().map(next_for).collect())
    }
}
