//! Counts that fade, alarms when they depart from normal, and feeds that learn.
//!
//! A [`Service`] does all three in your own process, on a Redis that it can share with servers. It
//! needs Tokio. To call a running server instead, or to export and import, use the `client` module.
//!
//! ```toml
//! forgettable = { path = "../forgettable", default-features = false }   # or git = "…"
//! ```
//!
//! Every failure is an [`Error`], whose [`ErrorKind`] matches the HTTP codes. Options are builders and
//! results are `#[non_exhaustive]`, so both can grow without breaking your code. `examples/library.rs`
//! is a whole program.
//!
//! # Counting
//!
//! ```no_run
//! use forgettable::{Config, ReadOptions, Service};
//!
//! # async fn example() -> forgettable::Result<()> {
//! let service = Service::connect(Config::new("redis://127.0.0.1:6379")).await?;
//!
//! // News had four times the clicks, but that was four half-lives ago.
//! let mut clicks = service.batch();
//! clicks.add_at("clicks", "news", 400.0, service.now() - 4.0 * 3_600.0)?;
//! clicks.add("clicks", "music", 100.0)?;
//! service.submit(clicks).await?;
//!
//! let read = service.read("clicks", &ReadOptions::new().top(10)).await?;
//! assert_eq!(read.bins[0].bin, "music");
//! # Ok(())
//! # }
//! ```
//!
//! # Feeds
//!
//! ```no_run
//! use forgettable::{FeedOptions, Feedback, Item};
//!
//! # async fn example(service: forgettable::Service) -> forgettable::Result<()> {
//! let videos = vec![Item::new("song"), Item::new("vote")];
//! service.replace_catalog("videos", videos).await?;
//! let click = Feedback::click("song").viewer("ann");
//! service.feedback("videos", vec![click], None).await?;
//!
//! let feed = service.feed("videos", &FeedOptions::new().viewer("ann")).await?;
//! assert!(feed.items().map(|item| &item.id).eq(["vote"]));
//! # Ok(())
//! # }
//! ```
//!
//! # Anomalies, and testing with a clock
//!
//! A `Service` takes a share of the watches, and updates them in the background. It sends no alerts:
//! servers on the same Redis send those for what it finds.
//!
//! In a test, turn the background work off, give it a [`ManualClock`] in place of Redis's time, and
//! call [`Service::catch_up`] to do all that is due. [`Config::seed`] fixes its random draws.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use forgettable::{AnomalyKind, AnomalyOptions, Config, ManualClock, PolicyChange, Service};
//!
//! # async fn example() -> forgettable::Result<()> {
//! let clock = ManualClock::new(1_800_000_000.0);
//! let config = Config::new("redis://127.0.0.1:6379")
//!     .default_policy(PolicyChange::new().watch(Some(Duration::from_secs(3_600))))
//!     .clock(clock.clone())
//!     .watch_worker(false);
//! let service = Service::connect(config).await?;
//!
//! // A day of 100 visits an hour, and then 5,000.
//! for _ in 0..24 {
//!     service.increment("visits", "US", 100.0).await?;
//!     clock.advance(3_600.0);
//! }
//! service.increment("visits", "BR", 5_000.0).await?;
//!
//! service.catch_up().await?;
//! let anomalies = service.anomalies(&AnomalyOptions::new()).await?;
//! assert_eq!(anomalies[0].kind, AnomalyKind::Spike);
//! # Ok(())
//! # }
//! ```
//!
//! # Without Redis
//!
//! [`decay`] and [`sampling`] are the mathematics alone. They need no Redis and no runtime, and take
//! a `rand` 0.10 generator as an argument.
//!
//! ```
//! use std::time::Duration;
//!
//! use forgettable::decay::HalfLife;
//! use forgettable::sampling;
//!
//! let half_life: HalfLife = "1h".parse()?;
//! let left = half_life.expected(100.0, Duration::from_secs(2 * 3_600));
//! assert_eq!(left.round(), 25.0);
//!
//! // Pairs of an item and its weight. They are never all in memory.
//! let rows = (1..=1_000_000).map(|id| (id, f64::from(id % 1_000)));
//! let five = sampling::sample(rows, 5, &mut rand::rng())?;
//! assert_eq!(five.len(), 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`sampling::DistinctReservoir`] does the same where an id can come on several rows, and
//! [`sampling::Pool`] draws many times from one fixed set.
//!
//! # Features
//!
//! All are on by default. With none, the crate has the [`Service`] and the mathematics.
//!
//! | Feature | Adds |
//! |---|---|
//! | `server` | the `http` module, which serves a [`Service`], and OpenAPI schemas for its types |
//! | `client` | the `client` module, which calls such a server |
//! | `cli` | the `forgettable` command, with both of the above |
//! | `sqlite` | the command's `--sqlite` input |

#![warn(missing_docs)]
#![cfg_attr(
    not(feature = "cli"),
    allow(
        unused,
        reason = "the lower layers have private items that only the upper ones call"
    )
)]

// docs/development/architecture.md has the map, and tests/layers checks that imports follow it.
#[macro_use]
mod redis;
#[macro_use]
mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "cli")]
mod console;
mod counts;
#[cfg(feature = "server")]
mod dashboard;
#[cfg(feature = "cli")]
mod dropin;
mod error;
mod feeds;
#[cfg(feature = "cli")]
mod input;
mod limits;
pub mod sampling;
#[cfg(feature = "server")]
mod server;
mod service;
mod support;
mod time;
mod transfer;
#[cfg(feature = "client")]
mod transport;
mod upgrade;
mod watch;
#[cfg(feature = "server")]
mod web;

pub use counts::model::{
    Bin, CompareOptions, Comparison, Decay, Departure, Distribution, Merged, Policy, PolicyChange,
    ReadOptions, decay,
};
pub use counts::service::{Batch, MatchOptions, MatchPage, RefusedMatch};
pub use error::{Error, ErrorKind, Result};
pub use feeds::model::learning::{CatalogPolicy, CatalogPolicyChange, Feedback, Taste};
pub use feeds::model::{
    Attributes, CatalogSummary, CategorySummary, Chosen, Feed, FeedOptions, Filter, Item,
    ItemDetails, ItemText, Mix, Order, Reason, Sources, Warning, Why,
};
pub use feeds::service::{
    CatalogStats, ItemReport, Muted, RelatedItem, TimedItem, VariantStats, ViewerReport,
};
pub use redis::list_options::ListOptions;
pub use redis::listing::NamePage;
#[cfg(feature = "server")]
pub use server::http;
pub use service::Service;
pub use service::config::Config;
pub use time::ManualClock;
pub use watch::detector::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind, History, HistoryStep};
pub use watch::incidents::{Incident, Silence, SilenceRequest, Verdict};
pub use watch::live::{OtherBins, Window, WindowBin};
pub use watch::service::{AnomalyList, AnomalyOptions, HistoryOptions, IncidentList};

pub use crate::api::receipt::Receipt;
