//! Synthetic traffic, and shorthands.

use std::ops::Range;
use std::time::Duration;

use forgettable::{
    Anomaly, AnomalyKind, AnomalyOptions, HistoryOptions, HistoryStep, Incident, PolicyChange,
    Service,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Poisson};

use crate::support::world::half_life;
use crate::support::{START, World};

pub const STEP: f64 = 300.0;
pub const DAY: f64 = 86_400.0;
/// Each bin with its usual events in a step.
pub const USUAL: [(&str, f64); 3] = [("US", 120.0), ("DE", 60.0), ("JP", 20.0)];

/// Its time, its bin and its amount.
pub type Event = (f64, &'static str, f64);

pub fn seconds(count: f64) -> Duration {
    Duration::from_secs_f64(count)
}

pub fn watched() -> PolicyChange {
    half_life("never").watch(Some(seconds(STEP)))
}

/// Poisson traffic in time order, for steps counted from the clock's start.
pub fn traffic(steps: Range<i64>) -> Vec<Event> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(steps.start as u64);
    let mut events = Vec::new();
    for step in steps {
        for (bin, mean) in USUAL {
            let at = START + (step as f64 + rng.random_range(0.0..1.0)) * STEP;
            events.push((at, bin, Poisson::new(mean).unwrap().sample(&mut rng)));
        }
    }
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    events
}

/// Sends events in one request, and gives how many were late.
pub async fn send(service: &Service, name: &str, events: &[Event]) -> usize {
    let mut batch = service.batch();
    for (at, bin, by) in events {
        batch.add_at(name, bin, *by, *at).unwrap();
    }
    service.submit(batch).await.unwrap().late
}

/// Gives a distribution a day of usual traffic, which ends with an event at the clock's start.
pub async fn teach(service: &Service, name: &str) {
    send(service, name, &traffic(-288..0)).await;
    service.increment(name, "US", 1.0).await.unwrap();
    service.catch_up().await.unwrap();
}

/// A world in which `d` has learned its normal.
pub async fn taught() -> World {
    let world = World::new(watched()).await;
    teach(&world, "d").await;
    world
}

/// Counts a step's usual events now.
pub async fn count_usual(world: &World, name: &str) {
    for (bin, mean) in USUAL {
        world.increment(name, bin, mean).await.unwrap();
    }
}

/// The same, and moves the clock on by a step.
pub async fn usual_step(world: &World, name: &str) {
    count_usual(world, name).await;
    pass(world, STEP).await;
}

pub async fn pass(world: &World, seconds: f64) {
    world.clock.advance(seconds);
    world.catch_up().await.unwrap();
}

/// Every anomaly in the index, in time order.
pub async fn listed(service: &Service) -> Vec<Anomaly> {
    service.catch_up().await.unwrap();
    let all = AnomalyOptions::new().since(0.0).limit(10_000);
    let mut anomalies = service.anomalies(&all).await.unwrap();
    anomalies.sort_by(|a, b| {
        a.detected_at
            .total_cmp(&b.detected_at)
            .then(a.id.cmp(&b.id))
    });
    anomalies
}

/// Every incident, the highest first.
pub async fn incidents(service: &Service) -> Vec<Incident> {
    service.catch_up().await.unwrap();
    let all = AnomalyOptions::new().since(0.0).limit(10_000);
    service.incidents(&all).await.unwrap().incidents
}

pub async fn kinds(service: &Service) -> Vec<AnomalyKind> {
    listed(service).await.iter().map(|one| one.kind).collect()
}

pub async fn steps(service: &Service, name: &str) -> Vec<HistoryStep> {
    service
        .history(name, &HistoryOptions::new())
        .await
        .unwrap()
        .steps
}

pub async fn observed(service: &Service, name: &str) -> f64 {
    steps(service, name)
        .await
        .iter()
        .map(|step| step.observed)
        .sum()
}

pub async fn start_instance(world: &mut World) {
    let config = world.config().default_policy(watched()).watch_worker(false);
    world.service = Service::connect(config).await.unwrap();
}

pub const COUNTRIES: [&str; 12] = [
    "US", "BR", "IN", "DE", "GB", "JP", "FR", "MX", "CA", "ES", "ID", "AU",
];

fn zipf(rank: usize, bins: usize) -> f64 {
    let weight = |rank: usize| 1.0 / (rank + 1) as f64;
    weight(rank) / (0..bins).map(weight).sum::<f64>()
}

/// A country's usual share of [`countries`].
pub fn share_of(country: &str) -> f64 {
    let rank = COUNTRIES.iter().position(|one| *one == country);
    zipf(rank.unwrap(), COUNTRIES.len())
}

/// Poisson traffic with a daily cycle, shared among `bins` by Zipf's law, and summed for each step.
pub fn countries(bins: &[&'static str], daily: f64, step: f64, time: Range<f64>) -> Vec<Event> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let shares: Vec<f64> = (0..bins.len()).map(|rank| zipf(rank, bins.len())).collect();
    let mut events = Vec::new();
    for number in 0..((time.end - time.start) / step) as u32 {
        let at = time.start + (f64::from(number) + 1.0) * step - 1.0;
        let cycle = 1.0 + 0.5 * (at / DAY * std::f64::consts::TAU).sin();
        for (bin, share) in bins.iter().zip(&shares) {
            let mean = daily * step / DAY * cycle * share;
            events.push((at, *bin, Poisson::new(mean).unwrap().sample(&mut rng)));
        }
    }
    events.retain(|event| event.2 > 0.0);
    events
}
