//! Reporting what viewers did.

use super::catalogs::catalog_route;
use crate::feeds::api::feedback::FeedbackEvent;
use crate::feeds::model::learning::Feedback;
use crate::limits::check_by;
use crate::transport::buffer::Target;
use crate::transport::{Client, Receipt, Result};

/// Where a buffer sends a catalog's feedback.
pub(crate) fn feedback_target(catalog: &str) -> Target {
    Target {
        name: Some(catalog.to_owned()),
        ..Target::new(catalog_route(catalog).then("feedback"))
    }
}

impl Client {
    /// Reports any number of events to a catalog, in their order, as [`Client::submit`] counts events.
    pub fn feedback(
        &self,
        catalog: &str,
        events: impl IntoIterator<Item = Feedback>,
    ) -> Result<Receipt> {
        self.submit_to(&feedback_target(catalog).route, events, |event, batch| {
            // A `by` that is not finite would reach the server as null, which means 1.
            if !event.by.is_finite() {
                check_by(event.by)?;
            }
            batch.push_serialized(&FeedbackEvent::of(event));
            Ok(())
        })
    }
}
