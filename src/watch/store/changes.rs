//! The order in which incidents changed, which each destination of alerts follows at its own pace.
//!
//! `:changes` has the id of each incident that was ever under way, by the number of its last change.
//! `:withdrawn` has those that lost all their anomalies meanwhile, each id with a letter for why. It
//! is written only while it exists, and followers keep it alive by an empty member.

use std::time::Duration;

use super::WatchStore;
use super::anomalies::PAGE;
use super::index::{Commands, Key, number};
use crate::error::Result;
use crate::watch::detector::AnomalyEnd;

/// No alert is tried for longer.
const KEPT: Duration = Duration::from_secs(7 * 86_400);
const MOST_WITHDRAWN: usize = 100_000;

pub(crate) struct Change {
    pub id: String,
    /// Higher than that of any earlier change.
    pub sequence: u64,
    /// Why, if all its anomalies were taken back.
    pub withdrawn: Option<AnomalyEnd>,
}

pub(super) fn withdrawal(id: &str, why: AnomalyEnd) -> Vec<u8> {
    let letter = if why == AnomalyEnd::Unwatched {
        'u'
    } else {
        'r'
    };
    format!("{id}{letter}").into_bytes()
}

impl WatchStore {
    /// Has withdrawals recorded for another week, and forgets the old ones.
    pub(crate) async fn follow_changes(&self, now: f64) -> Result<()> {
        let oldest = (now - KEPT.as_secs_f64()) * 1e6;
        let commands = (Commands::default().cmd("ZADD", Key::Withdrawn, ["+inf", ""]))
            .cmd(
                "ZREMRANGEBYSCORE",
                Key::Withdrawn,
                [0.0, oldest].map(number),
            )
            .cmd(
                "ZREMRANGEBYRANK",
                Key::Withdrawn,
                ["0".to_owned(), format!("-{MOST_WITHDRAWN}")],
            )
            .cmd("PEXPIRE", Key::Withdrawn, [KEPT.as_millis().to_string()]);
        self.tidy_index(commands).await
    }

    /// Up to a page of the changes after this one, in order, and whether they are followed.
    pub(crate) async fn changes_after(&self, sequence: u64) -> Result<(Vec<Change>, bool)> {
        let bounds = || [format!("({sequence}"), "(+inf".to_owned()].map(String::into_bytes);
        let commands = (Commands::default().plain("EXISTS", Key::Withdrawn))
            .range(Key::Changes, bounds(), "BYSCORE WITHSCORES", PAGE)
            .range(Key::Withdrawn, bounds(), "BYSCORE WITHSCORES", PAGE);
        let (_, mut replies) = self.read_index(commands).await?;
        let is_followed = replies.count()? > 0;
        let mut changes = Vec::new();
        for is_withdrawn in [false, true] {
            let mut found = replies.list()?;
            while found.remaining() > 0 {
                let mut id = found.text()?;
                let withdrawn = is_withdrawn.then(|| match id.pop() {
                    Some('u') => AnomalyEnd::Unwatched,
                    _ => AnomalyEnd::Recovered,
                });
                changes.push(Change {
                    id,
                    sequence: found.float()? as u64,
                    withdrawn,
                });
            }
        }
        changes.sort_by_key(|change| change.sequence);
        changes.truncate(PAGE);
        Ok((changes, is_followed))
    }
}
