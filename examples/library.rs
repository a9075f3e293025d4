//! The library in use: first the sampler alone, then the service on a Redis. The data is synthetic.
//!
//!     cargo run --example library -- redis://127.0.0.1:6379

use std::error::Error;

use forgettable::{Config, FeedOptions, Item, PolicyChange, ReadOptions, Service, sampling};

const CATEGORIES: [&str; 3] = ["music", "news", "sport"];

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // Any iterator will do. This one is never held in memory.
    let rows = (1..=1_000_000).map(|id| (id, f64::from(id % 1_000)));
    println!(
        "five of a million: {:?}",
        sampling::sample(rows, 5, &mut rand::rng())?
    );

    let Some(redis_url) = std::env::args().nth(1) else {
        println!("give a Redis URL to see the service too");
        return Ok(());
    };
    let config = Config::new(redis_url)
        .key_prefix("ft-example:")
        .default_policy(PolicyChange::new().half_life("1h".parse()?));
    let service = Service::connect(config).await?;

    // News had four times the clicks, but that was four half-lives ago.
    let mut clicks = service.batch();
    clicks.add_at("clicks", "news", 400.0, service.now() - 4.0 * 3_600.0)?;
    clicks.add("clicks", "music", 100.0)?;
    service.submit(clicks).await?;
    for bin in service.read("clicks", &ReadOptions::new()).await?.bins {
        println!("{:>6} {:>4} {:>3.0}%", bin.bin, bin.count, 100.0 * bin.p);
    }

    let video = |id: usize| Item::new(format!("v{id}")).category(CATEGORIES[id % 3]);
    service
        .replace_catalog("videos", (0..300).map(video).collect())
        .await?;
    let options = FeedOptions::new()
        .k(8)
        .distribution("clicks")
        .viewer("example");
    for page in 1..=2 {
        let feed = service.feed("videos", &options).await?;
        let categories: Vec<_> = feed.items().flat_map(|item| &item.category).collect();
        println!("page {page}: {categories:?}, {} left", feed.remaining());
    }

    service.delete("clicks").await?;
    service.delete_catalog("videos").await?;
    service.forget_viewer("example").await?;
    Ok(())
}
