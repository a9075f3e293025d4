//! A tour of the library. The data is synthetic.
//!
//!     cargo run --example library -- redis://127.0.0.1:6379

use std::time::Duration;

use forgettable::decay::HalfLife;
use forgettable::{
    AnomalyKind, AnomalyOptions, Config, FeedOptions, Feedback, Item, ManualClock, PolicyChange,
    ReadOptions, Service, sampling,
};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Outcome {
    let redis_url = std::env::args().nth(1);
    tour(redis_url.as_deref().unwrap_or("redis://127.0.0.1:6379")).await
}

pub async fn tour(redis_url: &str) -> Outcome {
    without_redis()?;

    let config = Config::new(redis_url).key_prefix("ft-example:");
    let service = Service::connect(config).await?;

    count(&service).await?;
    draw_a_feed(&service).await?;
    find_a_spike(redis_url).await
}

fn without_redis() -> Outcome {
    let half_life: HalfLife = "1h".parse()?;
    let left = half_life.expected(100.0, Duration::from_secs(2 * 3_600));
    assert_eq!(left.round(), 25.0);

    // Pairs of an item and its weight. They are never all in memory.
    let rows = (1..=1_000_000).map(|id| (id, f64::from(id % 1_000)));
    let five = sampling::sample(rows, 5, &mut rand::rng())?;
    println!("five of a million: {five:?}");
    Ok(())
}

async fn count(service: &Service) -> Outcome {
    // News had four times the clicks, but that was four half-lives ago.
    let mut clicks = service.batch();
    clicks.add_at("clicks", "news", 400.0, service.now() - 4.0 * 3_600.0)?;
    clicks.add("clicks", "music", 100.0)?;
    service.submit(clicks).await?;

    let read = service.read("clicks", &ReadOptions::new()).await?;
    assert_eq!(read.bins[0].bin, "music");
    println!("music has {:.0}% of the clicks", 100.0 * read.bins[0].p);

    service.delete("clicks").await?;
    Ok(())
}

async fn draw_a_feed(service: &Service) -> Outcome {
    let videos = vec![Item::new("song"), Item::new("vote")];
    service.replace_catalog("videos", videos).await?;
    let click = Feedback::click("song").viewer("ann");
    service.feedback("videos", vec![click], None).await?;

    let for_ann = FeedOptions::new().viewer("ann");
    let feed = service.feed("videos", &for_ann).await?;
    assert!(feed.items().map(|item| &item.id).eq(["vote"]));

    service.forget_viewer("ann").await?;
    service.delete_catalog("videos").await?;
    Ok(())
}

async fn find_a_spike(redis_url: &str) -> Outcome {
    let clock = ManualClock::new(1_800_000_000.0);
    let config = Config::new(redis_url)
        .key_prefix("ft-example-clock:")
        .default_policy(PolicyChange::new().watch(Some(Duration::from_secs(3_600))))
        .clock(clock.clone())
        .watch_worker(false);
    let service = Service::connect(config).await?;

    // A day of 100 visits an hour, and then 5,000.
    for _ in 0..24 {
        service.increment("visits", "US", 100.0).await?;
        clock.advance(3_600.0);
    }
    service.increment("visits", "BR", 5_000.0).await?;

    service.catch_up().await?;
    let anomalies = service.anomalies(&AnomalyOptions::new()).await?;
    assert_eq!(anomalies[0].kind, AnomalyKind::Spike);

    service.delete("visits").await?;
    Ok(())
}
