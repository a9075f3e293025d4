//! `serve --demo`: synthetic traffic with a backfilled past, sent through the service like any other.
//!
//! Every name begins with `synthetic:`, by which the dashboard knows to label it.

mod audience;
mod fading;
mod policy;
mod traffic;
mod videos;
mod watched;

use std::time::Duration;

use audience::Audience;
use rand::Rng;
use tempfile::TempDir;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::settings::Settings;
use crate::console::error::CliError;
use crate::error::Result;
use crate::service::Service;

const SEED: u64 = 1;
const TICK: Duration = Duration::from_millis(500);
/// If the clock leaps by more, as after a suspend, the demo starts afresh. Its distributions may
/// have expired, and would take days to learn their cycles again.
const LONGEST_LEAP: Duration = Duration::from_secs(300);

/// Points a demo's settings away from real data. The directory goes when it is dropped.
pub(crate) fn set_apart(settings: &mut Settings) -> Result<Option<TempDir>, CliError> {
    if settings.demo != Some(true) {
        return Ok(None);
    }
    let real_prefix = settings.key_prefix.as_deref().unwrap_or("ft:");
    settings.key_prefix = Some(format!("{real_prefix}demo:"));
    if !settings.redis_url.is_empty() {
        return Ok(None);
    }
    let dir = TempDir::with_prefix("forgettable-demo-");
    let dir = dir.map_err(CliError::io("make a directory for the demo"))?;
    settings.data_dir = Some(dir.path().join("data"));
    Ok(Some(dir))
}

pub(crate) struct Demo {
    service: Service,
    stop: oneshot::Sender<()>,
    clicking: JoinHandle<()>,
}

/// If this is a demo: sends its past, then goes on in the background.
pub(crate) async fn start(service: &Service, settings: &Settings) -> Result<Option<Demo>> {
    if settings.demo != Some(true) {
        return Ok(None);
    }
    let mut rng = service.counts.seeds.rng(Some(SEED));
    let mut run = Run::begin(service, &mut rng).await?;
    tracing::info!(
        "this is a demo: its data is synthetic, kept apart from real data, and removed at exit"
    );
    if settings.alert.is_empty() {
        tracing::info!("the demo sends no alerts; that takes [[alert]] tables and --demo-alerts");
    }
    let (stop, mut stopping) = oneshot::channel();
    let clicking = tokio::spawn({
        let service = service.clone();
        async move {
            while tokio::time::timeout(TICK, &mut stopping).await.is_err() {
                if let Err(error) = run.advance(&service, &mut rng).await {
                    tracing::debug!(%error, "synthetic clicks were lost");
                }
            }
        }
    });
    Ok(Some(Demo {
        service: service.clone(),
        stop,
        clicking,
    }))
}

impl Demo {
    pub(crate) async fn stop(self) {
        // Not an abort: clicks under way would land after the clearing.
        let _ = self.stop.send(());
        let _ = self.clicking.await;
        if let Err(error) = clear(&self.service).await {
            tracing::warn!(%error, "cannot remove the demo's synthetic data");
        }
    }
}

/// The demo's traffic, from one start.
struct Run {
    /// The time of that start, from which spikes and faults are planned.
    origin: f64,
    /// The time up to which the traffic has been sent.
    sent_until: f64,
    audience: Audience,
}

impl Run {
    async fn begin(service: &Service, rng: &mut impl Rng) -> Result<Self> {
        clear(service).await?;
        let origin = service.now();
        let audience = Audience::gather(service, origin, rng).await?;
        fading::backfill(service, origin, rng).await?;
        watched::backfill(service, &watched::sources(origin), origin, rng).await?;
        Ok(Self {
            origin,
            sent_until: origin,
            audience,
        })
    }

    /// Sends the traffic up to the present.
    async fn advance(&mut self, service: &Service, rng: &mut impl Rng) -> Result<()> {
        let span = self.sent_until..service.now();
        if (span.end - span.start).abs() > LONGEST_LEAP.as_secs_f64() {
            *self = Self::begin(service, rng).await?;
        } else if !span.is_empty() {
            self.sent_until = span.end;
            // One part may fail alone, as when the catalog has been deleted.
            let outcomes = [
                fading::advance(service, self.origin, &span, rng).await,
                watched::advance(service, &watched::sources(self.origin), &span, rng).await,
                self.audience.advance(service, &span, rng).await,
            ];
            return outcomes.into_iter().collect();
        }
        Ok(())
    }
}

/// Removes all that a demo makes. Deleting a distribution takes its anomalies with it.
async fn clear(service: &Service) -> Result<()> {
    audience::clear(service).await?;
    let watched = Vec::from_iter(watched::sources(0.0).iter().map(|source| source.name));
    for name in watched.iter().chain(&fading::NAMES) {
        service.delete(name).await?;
    }
    service.watches.clear_up_after(&watched).await
}

#[cfg(test)]
mod tests;
