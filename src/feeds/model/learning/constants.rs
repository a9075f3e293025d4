//! The constants of the model. docs/explanation/learning.md explains and measures them.

pub(crate) const FOCUS: f64 = 4.0;
/// On a page of 24 this is about one slot for an untried item, and one for a contender.
pub(crate) const EXPLORE: f64 = 0.08;
pub(super) const HALF_LIFE_DAYS: u32 = 3;
pub(super) const RELATED_HALF_LIFE_DAYS: u32 = 90;
pub(super) const TASTE_HALF_LIFE_DAYS: u32 = 90;
pub(super) const SHARES: Shares = Shares {
    related: 0.5,
    segment: 0.75,
    taste: 0.5,
};

/// The second popularity, which tells what is rising, fades this many times as fast as the first.
pub(super) const FAST_FADING: f64 = 8.0;
/// Scores are raised to this power, which the default focus undoes. So a catalog with few clicks is
/// still drawn by score, and scores that span many powers of ten do not drown the clicks.
pub(crate) const SCORE_POWER: f64 = 1.0 / FOCUS;
/// One viewer's event counts no more than this, whatever its `by`. It allows for five stars.
pub(super) const MOST_BY_ONE_VIEWER: f64 = 5.0;
/// A click is linked with this many of the viewer's earlier ones.
pub(super) const LINKED_CLICKS: usize = 5;
/// A feed reads the related items of this many of the viewer's clicks.
pub(super) const RECENT_CLICKS: usize = 5;
/// Each earlier click counts this much of the one after it.
pub(super) const RECENCY: f64 = 0.8;
/// What people came from counts this much of what they went on to.
pub(super) const BACKWARD: f64 = 0.5;
/// A list with this many clicks gets half of its share.
pub(super) const RELATED_PRIOR: f64 = 30.0;
pub(super) const SEGMENT_PRIOR: f64 = 100.0;
/// The clicks that a viewer is taken to have made in every category, as the site's viewers would.
pub(super) const TASTE_PRIOR: f64 = 3.0;
/// An item is established, and needs no slot for exploring, once it has this share of the clicks of
/// the least clicked item that a page would hold.
pub(crate) const ESTABLISHED: f64 = 0.75;
/// Contenders with this many clicks between them get half of their slots. One viewer's click on an
/// item that has no rival therefore does not put it on every page.
pub(super) const CONTENDERS_PRIOR: f64 = 20.0;
/// Under `related_to` the shared weights are scaled by this, so that they hardly sway the related items.
pub(super) const FILLER: f64 = 1e-9;

/// How much each source counts in a viewer's feed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shares {
    pub related: f64,
    pub segment: f64,
    pub taste: f64,
}
