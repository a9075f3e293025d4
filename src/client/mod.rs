//! A blocking client for a `forgettable` server. It needs neither Redis nor a runtime, and has the
//! same operations, options and results as the [`Service`](crate::Service).
//!
//! ```toml
//! forgettable = { path = "../forgettable", default-features = false, features = ["client"] }
//! ```
//!
//! Any text is safe as a name, `..` and `a/b` too. `examples/client.rs` is a whole program.
//!
//! ```no_run
//! use forgettable::ReadOptions;
//! use forgettable::client::{Client, Event};
//!
//! let client = Client::new("http://127.0.0.1:8080").token("secret");
//! let clicks = ["US", "JP", "US"].map(|country| Event::new("country", country));
//! client.submit(clicks)?;
//! let top = client.read("country", &ReadOptions::new().top(10))?;
//! println!("{} clicks from the US", top.count("US"));
//!
//! // A refusal has the server's code.
//! let error = client.policy("nothing").unwrap_err();
//! assert_eq!(error.code(), Some("not_found"));
//! # Ok::<(), forgettable::client::Error>(())
//! ```
//!
//! # Retries
//!
//! Events are sent in batches, each under an idempotency key of its own. A batch that meets an
//! outage or loses its answer is sent again, and is still counted once. Any other call waits out a
//! 429 or a 503, and a proxy's 502 or 504 where that is safe. After a 413, as from a proxy, events
//! and imports go on in smaller batches. A body of over 64 KiB is sent with `Expect: 100-continue`,
//! so that such a refusal comes first.
//!
//! If a batch still fails, [`Error::events_done`] says where to go on, and
//! [`Error::is_outcome_unknown`] whether that batch may have been counted.
//!
//! # Counting in the background
//!
//! A [`Counter`] takes one event or click at a time and returns at once, so a request handler can
//! call it, an async one too. A thread of its own sends the batches.
//!
//! ```no_run
//! use forgettable::Feedback;
//! use forgettable::client::{Client, CounterOptions, Event};
//!
//! let options = CounterOptions::new().on_drop(|dropped| {
//!     eprintln!("lost {} events: {}", dropped.events.len(), dropped.message);
//! });
//! let counter = Client::new("http://127.0.0.1:8080").counter(options)?;
//! counter.increment("category", "music", 1.0);
//! counter.add(Event::new("category", "news").actor("ann"));
//! counter.feedback("videos", Feedback::click("song").viewer("ann"));
//! assert_eq!(counter.close().dropped, 0);
//! # Ok::<(), forgettable::client::Error>(())
//! ```
//!
//! - An idle counter sends an event at once. Those that come meanwhile go together in the next
//!   request, at least 50 ms later.
//! - Each event is counted once, or reported as dropped with a [`DropReason`]. A bad event, or a
//!   distribution that refuses its events, costs no other event.
//! - Events are not summed. They arrive in order, with their own times and actors, so a delay does
//!   not look like a burst. Times are corrected to the server's clock, which is read once a minute.
//! - A batch that certainly was not counted is kept through an outage of any length. One that may
//!   have been is given up after [`Client::retry_for`], because the server forgets a key after ten
//!   minutes.
//!
//! Dropping a counter closes it. Rust drops nothing in a `static`, at `process::exit` or at a signal
//! that the program does not handle, so call [`Counter::close`] in your shutdown code.
//!
//! # Pages
//!
//! Listing and the operations by pattern do a page at a time.
//!
//! ```no_run
//! use forgettable::MatchOptions;
//!
//! # let client = forgettable::client::Client::new("http://127.0.0.1:8080");
//! let mut next = Some(MatchOptions::new("example:*"));
//! while let Some(options) = next {
//!     let page = client.delete_matching(&options)?;
//!     println!("deleted {}", page.matched);
//!     next = page.cursor.map(|cursor| options.cursor(cursor));
//! }
//! # Ok::<(), forgettable::client::Error>(())
//! ```

mod counter;

pub use counter::{Counter, CounterOptions, CounterTotals, DropReason, Dropped};

pub use crate::api::receipt::Skipped;
pub use crate::counts::client::Event;
pub use crate::feeds::client::Feed;
pub use crate::transfer::format::Imported;
pub use crate::transport::{Client, Error, ErrorKind, Receipt, Result};
