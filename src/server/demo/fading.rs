//! Clicks that fade within seconds: a mix that drifts and spikes, links that die, and bursts.

use std::f64::consts::TAU;
use std::ops::Range;
use std::time::Duration;

use rand::Rng;

use super::policy::create_if_missing;
use super::traffic::poisson;
use super::videos::CATEGORIES;
use crate::counts::model::decay::HalfLife;
use crate::counts::model::{Decay, PolicyChange};
use crate::error::Result;
use crate::service::Service;

const BY_CATEGORY: &str = "synthetic:clicks-by-category";
const BY_COUNTRY: &str = "synthetic:clicks-by-country";
const BY_LINK: &str = "synthetic:clicks-by-link";
const BURST: &str = "synthetic:fading-bursts";
pub(super) const NAMES: [&str; 4] = [BY_CATEGORY, BY_COUNTRY, BY_LINK, BURST];

const HALF_LIFE: Duration = Duration::from_secs(10);
const BASELINE_HALF_LIFE: Duration = Duration::from_secs(300);
const HISTORY_SECONDS: u32 = 600;

const CLICKS_A_SECOND: f64 = 150.0;
/// A spike begins this often, and the first is under way at the start.
const SPIKE_PERIOD: f64 = 40.0;
const SPIKE_SECONDS: f64 = 24.0;
const FIRST_SPIKE_HEAD_START: f64 = 9.0;
/// Each of these bins gets one burst a period, and no clicks between.
const BURSTING: [&str; 3] = ["launch", "premiere", "finale"];
const BURST_PERIOD: f64 = 60.0;
const BURST_CLICKS: f64 = 4_500.0;
const LINK_PERIOD: f64 = 6.0;
const LIVE_LINKS: i64 = 12;
const COUNTRIES: [&str; 12] = [
    "US", "IN", "BR", "JP", "DE", "GB", "MX", "FR", "NG", "KR", "CA", "NZ",
];

pub(super) async fn backfill(service: &Service, origin: f64, rng: &mut impl Rng) -> Result<()> {
    let history = (1..=HISTORY_SECONDS).map(|ago| (-f64::from(ago), 1.0));
    click(service, origin, history, rng).await
}

/// Counts the clicks between two times. Those of long ago would have faded, and are left out.
pub(super) async fn advance(
    service: &Service,
    origin: f64,
    span: &Range<f64>,
    rng: &mut impl Rng,
) -> Result<()> {
    let seconds = (span.end - span.start).min(HALF_LIFE.as_secs_f64());
    click(
        service,
        origin,
        [(span.end - origin - seconds, seconds)],
        rng,
    )
    .await
}

/// Counts the clicks of some spans, each a start and a length in seconds from `origin`.
async fn click(
    service: &Service,
    origin: f64,
    spans: impl IntoIterator<Item = (f64, f64)>,
    rng: &mut impl Rng,
) -> Result<()> {
    for name in NAMES {
        let policy = PolicyChange::new()
            .half_life(HalfLife::new(HALF_LIFE)?)
            .decay(Decay::Poisson)
            .prune(name == BY_LINK)
            .baseline_half_life(Some(HalfLife::new(BASELINE_HALF_LIFE)?));
        create_if_missing(service, name, policy).await?;
    }
    let mut batch = service.batch();
    for (start, seconds) in spans {
        for (name, bin, mean) in mean_clicks(start, seconds) {
            let clicks = poisson(mean, rng);
            if clicks > 0.0 {
                batch.add_at(name, &bin, clicks, origin + start + seconds)?;
            }
        }
    }
    service.submit(batch).await.map(drop)
}

/// The clicks to expect on each bin of each distribution, in a short span.
fn mean_clicks(start: f64, seconds: f64) -> Vec<(&'static str, String, f64)> {
    let categories = CATEGORIES.map(|category| category.name);
    let mut means = Vec::new();
    for (name, bins) in [(BY_CATEGORY, &categories[..]), (BY_COUNTRY, &COUNTRIES[..])] {
        for (rank, bin) in bins.iter().enumerate() {
            let rate = drifting_rate(rank, start) + spike_rate(rank, bins.len(), start);
            means.push((name, (*bin).to_owned(), rate * seconds));
        }
    }
    let newest = (start / LINK_PERIOD).floor() as i64;
    for link in newest - LIVE_LINKS + 1..=newest {
        let life = (start / LINK_PERIOD - link as f64) / LIVE_LINKS as f64;
        let appeal = (1 + (link * 7).rem_euclid(5)) as f64;
        let rate = CLICKS_A_SECOND * appeal * life * (1.0 - life).powi(6);
        means.push((BY_LINK, format!("link-{}", link + 1_000), rate * seconds));
    }
    for (turn, bin) in BURSTING.into_iter().enumerate() {
        // The first falls just before the start, so that it is fading when the page opens.
        let offset = turn as f64 / BURSTING.len() as f64;
        let bursts_by = |time: f64| ((time + 0.5) / BURST_PERIOD - offset).floor();
        let bursts = bursts_by(start + seconds) - bursts_by(start);
        means.push((BURST, bin.to_owned(), bursts * BURST_CLICKS));
    }
    means
}

/// Zipf's law, with each bin swelling and ebbing to a period of its own.
fn drifting_rate(rank: usize, time: f64) -> f64 {
    let rank = rank as f64;
    let swell = (TAU * time / (70.0 + 13.0 * rank) + 2.4 * rank).sin();
    CLICKS_A_SECOND * 0.55 / (rank + 2.0) * (1.0 + 0.35 * swell)
}

/// The four least popular bins take turns to spike. History has no spike, so the first is news.
fn spike_rate(rank: usize, bins: usize, time: f64) -> f64 {
    let time = time + FIRST_SPIKE_HEAD_START;
    let turn = (time / SPIKE_PERIOD) as usize;
    let progress = time % SPIKE_PERIOD / SPIKE_SECONDS;
    if time < 0.0 || progress > 1.0 || rank != bins - 1 - (turn + 1) % 4 {
        return 0.0;
    }
    CLICKS_A_SECOND * 0.6 * (TAU / 2.0 * progress).sin()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(from: i32, to: i32) -> impl Iterator<Item = f64> {
        (from..to).map(f64::from)
    }

    #[test]
    fn every_minute_has_a_spike_that_takes_the_lead() {
        for opened in seconds(0, 400) {
            let leads =
                |time: f64| (4..8).any(|rank| spike_rate(rank, 8, time) > drifting_rate(0, time));
            assert!(seconds(0, 60).any(|waited| leads(opened + waited)));
        }
    }

    #[test]
    fn a_burst_is_followed_by_silence() {
        let has_burst = |start: &f64| {
            let means = mean_clicks(*start, 1.0);
            means.iter().any(|mean| mean.0 == BURST && mean.2 > 0.0)
        };
        let bursts: Vec<f64> = seconds(-10, 70).filter(has_burst).collect();
        assert_eq!(bursts, [-1.0, 19.0, 39.0, 59.0]);
    }
}
