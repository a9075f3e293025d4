//! Counts that fade, alarms when they depart from normal, and feeds that learn.
//!
//! A [`Service`] keeps distributions and catalogs in Redis:
//!
//! ```no_run
//! use forgettable::{Config, FeedOptions, Item, ReadOptions, Service};
//!
//! # async fn example() -> forgettable::Result<()> {
//! let service = Service::connect(Config::new("redis://127.0.0.1:6379")).await?;
//!
//! service.increment("clicks", "music", 3.0).await?;
//! service.increment("clicks", "news", 1.0).await?;
//! for bin in service.read("clicks", &ReadOptions::new().top(10)).await?.bins {
//!     println!("{} {:.0}%", bin.bin, 100.0 * bin.p);
//! }
//!
//! let videos = vec![Item::new("v1").category("music"), Item::new("v2").category("news")];
//! service.replace_catalog("videos", videos).await?;
//! let feed = service.feed("videos", &FeedOptions::new().distribution("clicks")).await?;
//! assert_eq!(feed.items().len(), 2);
//! # Ok(())
//! # }
//! ```
//!
//! [`PolicyChange::watch`] has a distribution watched, and [`Service::anomalies`] lists what was found.
//! [`Service::feedback`] teaches a catalog what viewers click, and its feeds then follow that.
//!
//! [`decay`] and [`sampling`] are the mathematics alone: they need no Redis and no runtime, and
//! take the random generator as an argument.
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

// docs/development/architecture.md has the map, and tests/layers.rs checks that no layer imports one above it.
mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "client")]
pub mod client;
mod distribution;
mod error;
mod feed;
#[cfg(feature = "server")]
pub mod http;
#[cfg(feature = "cli")]
mod legacy;
mod limits;
mod service;
mod store;
mod support;
mod time;
mod watch;

pub use distribution::{
    Bin, CompareOptions, Comparison, Decay, Departure, Distribution, Merged, Policy, PolicyChange,
    ReadOptions, decay,
};
pub use error::{Error, ErrorKind, Result};
pub use feed::learning::{CatalogPolicy, CatalogPolicyChange, Feedback, Taste};
pub use feed::{
    Attributes, CatalogSummary, CategorySummary, Chosen, Feed, FeedOptions, Filter, Item,
    ItemDetails, Mix, Order, Sources, Warning, Why, sampling,
};
pub use service::{
    AnomalyOptions, Batch, Config, HistoryOptions, ItemReport, ListOptions, MatchOptions,
    MatchPage, Muted, NamePage, Receipt, RefusedMatch, RelatedItem, Service, TimedItem,
    ViewerReport,
};
pub use time::ManualClock;
pub use watch::{Anomaly, AnomalyBin, AnomalyKind, History, HistoryStep};
