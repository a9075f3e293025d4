//! The promises of `docs/explanation/guarantees.md`, through the library.

#[path = "../support/mod.rs"]
pub mod support;

mod audience;
mod closed_loop;
mod concurrency;
mod decay;
mod feeds;
mod forgetting;
mod large;
mod large_answers;
mod model;
mod paging;
mod paging_model;
mod sampling;
mod shares;
mod surprise;
mod upkeep;

use forgettable::{Distribution, ReadOptions, Service};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

async fn read(service: &Service, name: &str) -> Distribution {
    service.read(name, &ReadOptions::new()).await.unwrap()
}

async fn expected(service: &Service, name: &str) -> Distribution {
    service
        .read(name, &ReadOptions::new().expected())
        .await
        .unwrap()
}

/// The counts of a distribution that began with `bins` bins; 0 for those that were pruned.
fn counts(read: &Distribution, bins: usize) -> Vec<f64> {
    let mut counts: Vec<f64> = read.bins.iter().map(|bin| bin.count).collect();
    counts.resize(bins, 0.0);
    counts
}

/// The total in a distribution's stored state, and the sum of its stored scores, both freed of the
/// standard scale.
fn stored_totals(redis: &support::Redis, key: &str) -> (f64, f64) {
    let members: Vec<(Vec<u8>, f64)> = redis.command(&["ZRANGE", key, "0", "-1", "WITHSCORES"]);
    let is_scaled = paging::layout_flags(&members[0].0) & 1 == 1;
    let scale = if is_scaled { 2f64.powi(44) } else { 1.0 };
    let z = f64::from_le_bytes(members[1].0[2..10].try_into().unwrap());
    (
        z / scale,
        members[2..].iter().map(|member| member.1).sum::<f64>() / scale,
    )
}
