//! The constants that several parts of the model share. docs/explanation/learning.md explains them.

pub(crate) const FOCUS: f64 = 4.0;
/// On a page of 24 this is about one slot for an untried item, and one for a contender.
pub(crate) const EXPLORE: f64 = 0.08;

pub(super) const HALF_LIFE_DAYS: u32 = 3;
pub(super) const RELATED_HALF_LIFE_DAYS: u32 = 90;
pub(super) const TASTE_HALF_LIFE_DAYS: u32 = 90;

/// Scores are raised to this power, which the default focus undoes. So a catalog with few clicks is
/// still drawn by score, and scores that span many powers of ten do not drown the clicks.
pub(crate) const SCORE_POWER: f64 = 1.0 / FOCUS;

/// One viewer's event counts no more than this, whatever its `by`. It allows for five stars.
pub(super) const MOST_BY_ONE_VIEWER: f64 = 5.0;
/// Clicks this many seconds apart are of different visits.
pub(crate) const VISIT_SECONDS: f64 = 1_800.0;

/// A click is linked with this many of the viewer's earlier ones.
pub(super) const LINKED_CLICKS: usize = 5;
/// Each earlier click counts this much of the one after it.
pub(super) const RECENCY: f64 = 0.8;
/// What people came from counts this much of what they went on to.
pub(super) const BACKWARD: f64 = 0.5;

/// The clicks that a viewer is taken to have made in every category, as the site's viewers would.
pub(super) const TASTE_PRIOR: f64 = 3.0;

/// An item is established, and needs no slot for exploring, once it has this share of the clicks of
/// the least clicked item that a page would hold.
pub(crate) const ESTABLISHED: f64 = 0.75;
/// Contenders with this many clicks between them get half of their slots. One viewer's click on an
/// item that has no rival therefore does not put it on every page.
pub(super) const CONTENDERS_PRIOR: f64 = 20.0;
