//! The client's calls for catalogs, feedback, feeds and viewers.

mod catalogs;
mod feedback;
mod feeds;

pub(crate) use feedback::feedback_target;
pub use feeds::Feed;
