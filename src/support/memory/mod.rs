//! One budget for the memory that requests and caches hold.
//!
//! A request takes a [`Reservation`], and grows it before it allocates. A value that may be cached
//! owns a [`Charge`], so it counts for as long as anything keeps it alive. Every cache is an [`Lru`].
//!
//! Memory that no cache entry holds is *pinned*. Only pinned memory can get a request refused, since
//! the rest is evicted to make room. Nothing waits for room, because those who wait would keep what
//! they already hold: the answer is an error.

mod budget;
mod buffer;
mod charge;
mod counted_bytes;
mod lru;
mod reservation;
mod system;
#[cfg(test)]
mod tests;

pub(crate) use budget::{BLOCK_BYTES, Budget};
pub(crate) use buffer::Buffer;
pub(crate) use charge::Charge;
pub(crate) use lru::{Cacheable, Lru};
pub(crate) use reservation::Reservation;
#[cfg(feature = "cli")]
pub(crate) use system::cgroup_limit;
