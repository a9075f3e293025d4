//! Numbers and times, in all their spellings. A text that is ambiguous has several candidates.

pub(super) mod inference;
pub(super) mod number;
pub(super) mod time;
mod time_formats;
