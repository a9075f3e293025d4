//! What a site reports of its viewers.

use super::PageId;
use crate::error::{Error, Result};
use crate::feeds::model::FeedOptions;
use crate::limits::{self, check_name};
use crate::time::check_event_time;

/// Something that a viewer did.
///
/// ```
/// use forgettable::Feedback;
///
/// let events = [
///     Feedback::click("v1").viewer("ann").segment("US"),
///     Feedback::dislike("ann", "v2"),
///     Feedback::mute("ann", "channel", "x"),
/// ];
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Feedback {
    pub(crate) action: Action,
    pub(crate) viewer: Option<String>,
    pub(crate) segment: Option<String>,
    pub(crate) by: f64,
    pub(crate) at: Option<f64>,
    pub(crate) page: Option<String>,
}

/// Each has an item's id, or an attribute's name and value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Click(String),
    Dislike(String),
    Mute(String, String),
    Unmute(String, String),
}

impl Feedback {
    pub(crate) fn new(action: Action) -> Self {
        Self {
            action,
            viewer: None,
            segment: None,
            by: 1.0,
            at: None,
            page: None,
        }
    }

    /// A click on an item, which the catalog need not hold yet.
    pub fn click(item: impl Into<String>) -> Self {
        Self::new(Action::Click(item.into()))
    }

    /// The item is not offered to the viewer again, and its categories count less for them.
    pub fn dislike(viewer: impl Into<String>, item: impl Into<String>) -> Self {
        Self::new(Action::Dislike(item.into())).viewer(viewer)
    }

    /// No item with this value of an attribute is offered to the viewer.
    pub fn mute(
        viewer: impl Into<String>,
        attribute: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        Self::new(Action::Mute(attribute.into(), value.into())).viewer(viewer)
    }

    /// Undoes [`Feedback::mute`].
    pub fn unmute(
        viewer: impl Into<String>,
        attribute: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        Self::new(Action::Unmute(attribute.into(), value.into())).viewer(viewer)
    }

    /// Who did it. Without a viewer, a click counts only towards popularity.
    pub fn viewer(mut self, id: impl Into<String>) -> Self {
        self.viewer = Some(id.into());
        self
    }

    /// The audience that the click also counts for, such as a region.
    pub fn segment(mut self, segment: impl Into<String>) -> Self {
        self.segment = Some(segment.into());
        self
    }

    /// How much it counts, from 0.001 to 1e15. One viewer's event counts as 5 at most, and a later,
    /// higher one raises their click to it.
    pub fn by(mut self, by: f64) -> Self {
        self.by = by;
        self
    }

    /// When it happened, if not just now.
    pub fn at(mut self, unix_seconds: f64) -> Self {
        self.at = Some(unix_seconds);
        self
    }

    /// Credits the click to the feed whose answer had this `page`. Without it, the viewer's recent
    /// pages are credited.
    pub fn page(mut self, id: impl Into<String>) -> Self {
        self.page = Some(id.into());
        self
    }

    /// The feed that the click is taken to have been chosen from.
    pub(crate) fn feed_options(&self) -> FeedOptions {
        FeedOptions {
            segment: self.segment.clone(),
            ..FeedOptions::new()
        }
    }

    /// The item that it is about.
    pub(crate) fn item(&self) -> Option<&str> {
        match &self.action {
            Action::Click(item) | Action::Dislike(item) => Some(item),
            Action::Mute(..) | Action::Unmute(..) => None,
        }
    }

    pub(crate) fn check(&self, now: f64) -> Result<()> {
        match &self.action {
            Action::Click(item) | Action::Dislike(item) => check_name("item", item)?,
            Action::Mute(name, value) | Action::Unmute(name, value) => {
                check_name("the name of the attribute", name)?;
                check_name("the value of the attribute", value)?;
            }
        }
        match (&self.viewer, &self.action) {
            (Some(viewer), _) => check_name("viewer", viewer)?,
            (None, Action::Click(_)) => {}
            (None, _) => {
                return Err(Error::invalid(
                    "a dislike, a mute or an unmute needs a viewer",
                ));
            }
        }
        if let Some(segment) = &self.segment {
            check_name("segment", segment)?;
        }
        if let Some(page) = &self.page {
            page.parse::<PageId>()?;
        }
        limits::check_by(self.by)?;
        if let Some(at) = self.at {
            check_event_time(at, now)?;
        }
        Ok(())
    }
}
