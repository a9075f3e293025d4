//! Events of feedback.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::text::Text;
use crate::error::{Error, Result};
use crate::feeds::model::learning::{Action, Feedback};
use crate::feeds::model::text_of;
use crate::time::json::Time;

/// Something that a viewer did.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct FeedbackEvent<'a> {
    /// An id. One that the catalog does not hold is still counted.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    item: Option<Text<'a>>,
    /// Needed for every kind but `click`.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    viewer: Option<Text<'a>>,
    /// An audience with a popularity of its own, such as a region.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    segment: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<FeedbackKind>,
    /// For `mute` and `unmute`, in place of `item`: one name and its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, Value>>))]
    attribute: Option<Map<String, Value>>,
    /// How much it counts; 1 if left out. One viewer's event counts as 5 at most, and a later,
    /// higher one raises their click to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(minimum = 0.001, maximum = 1e15))]
    by: Option<f64>,
    /// When it happened; now if left out, or up to five minutes ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Time>,
    /// The `page` of the feed that the click came from. If left out, the viewer's recent pages are credited.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    page: Option<Text<'a>>,
}

/// `click` if left out.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
enum FeedbackKind {
    Click,
    Dislike,
    Mute,
    Unmute,
}

impl<'a> FeedbackEvent<'a> {
    pub(crate) fn of(event: &'a Feedback) -> Self {
        let text = |text: &'a str| Text(text.into());
        let (kind, attribute) = match &event.action {
            Action::Click(_) => (None, None),
            Action::Dislike(_) => (Some(FeedbackKind::Dislike), None),
            Action::Mute(name, value) => (Some(FeedbackKind::Mute), Some((name, value))),
            Action::Unmute(name, value) => (Some(FeedbackKind::Unmute), Some((name, value))),
        };
        Self {
            item: event.item().map(text),
            viewer: event.viewer.as_deref().map(text),
            segment: event.segment.as_deref().map(text),
            kind,
            attribute: attribute
                .map(|(name, value)| Map::from_iter([(name.clone(), value.clone().into())])),
            by: Some(event.by).filter(|by| *by != 1.0),
            at: event.at.map(Time),
            page: event.page.as_deref().map(text),
        }
    }

    /// The event, which is still to be checked.
    pub(crate) fn into_feedback(self) -> Result<Feedback> {
        use FeedbackKind::{Click, Dislike, Mute, Unmute};
        let owned = |text: Text| text.0.into_owned();
        let action = match (
            self.kind.unwrap_or(Click),
            self.item.map(owned),
            self.attribute,
        ) {
            (Click, Some(item), None) => Action::Click(item),
            (Dislike, Some(item), None) => Action::Dislike(item),
            (Mute, None, Some(attribute)) => only_value(&attribute, Action::Mute)?,
            (Unmute, None, Some(attribute)) => only_value(&attribute, Action::Unmute)?,
            (Click | Dislike, ..) => {
                return Err(Error::invalid(
                    "a click or a dislike needs an item, and takes no attribute",
                ));
            }
            (Mute | Unmute, ..) => {
                let message = r#"a mute or an unmute needs an attribute such as {"channel": "x"}, and takes no item"#;
                return Err(Error::invalid(message));
            }
        };
        Ok(Feedback {
            action,
            viewer: self.viewer.map(owned),
            segment: self.segment.map(owned),
            by: self.by.unwrap_or(1.0),
            at: self.at.map(|time| time.0),
            page: self.page.map(owned),
        })
    }
}

fn only_value(
    attribute: &Map<String, Value>,
    action: fn(String, String) -> Action,
) -> Result<Action> {
    match attribute.iter().next().filter(|_| attribute.len() == 1) {
        Some((name, value)) => Ok(action(name.clone(), text_of(name, value)?.into_owned())),
        None => Err(Error::invalid(
            "attribute must have one name; send an event for each",
        )),
    }
}
