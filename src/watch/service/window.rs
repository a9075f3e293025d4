//! Summing a stretch of a watch's history by bin.

use super::Watches;
use super::history::{HistoryOptions, Purpose};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::time::{Since, format_time};
use crate::watch::live::Window;

const DEFAULT_SECONDS: f64 = 3_600.0;
/// A quiet distribution has the shares of this long before a window, as far as its history reaches.
const USUAL_SECONDS: f64 = 8.0 * 86_400.0;

impl Watches {
    pub(crate) async fn window(
        &self,
        name: &str,
        options: &HistoryOptions,
        memory: &Reservation,
    ) -> Result<Window> {
        let now = self.now();
        let resolve = |field, time: Option<Since>| time.map(|time| time.resolve(field, now));
        let until = resolve("until", options.until).unwrap_or(Ok(now))?;
        let since = resolve("since", options.since);
        let since = since.unwrap_or(Ok(until.min(now) - DEFAULT_SECONDS))?;
        let [from, to] = [since, until].map(|time| format_time(time.max(0.0)));
        if since >= until {
            return Err(Error::invalid(format!(
                "since ({from}) must be before until ({to})"
            )));
        }
        let current = self.watched(name, Purpose::Window, memory).await?;
        let (as_of, learning) = (current.counted_until, current.outlook.learning);
        // Events that come with a delay are not missing yet, but the time after a backfill is.
        let is_backfill = current.state.timeline.is_backfill();
        let asked = since..until.min(if is_backfill { now } else { as_of });
        // An event of this very instant is in the window that ends now.
        let reading = current.reading(Some(since), (until < now).then_some(until));
        let paged = self.paged_blocks(name, &reading, memory).await?;
        let work = reading.most_entries();
        let window = compute(work, move || reading.window(&paged, asked, as_of, learning));
        let mut window = window.await?.filter(|_| since <= now).ok_or_else(|| {
            let message = format!(
                "the history of {} has nothing from {from} to {to}; its watch was not counting \
                 then, or keeps less than that",
                quoted(name)
            );
            Error::new(ErrorKind::OutsideHistory, message)
        })?;
        if !current.state.timeline.has_shares() {
            let before = current.reading(Some(window.since - USUAL_SECONDS), Some(window.since));
            let paged = self.paged_blocks(name, &before, memory).await?;
            let usual = compute(before.most_entries(), move || before.usual(&paged)).await?;
            window.share_out(usual.as_ref());
        }
        Ok(window)
    }
}
