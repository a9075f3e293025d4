//! What is kept of one viewer's feedback in one catalog.

use serde::{Deserialize, Serialize};

use super::{Action, CatalogPolicy, Click, ClickUpdate, Feedback, constants};
use crate::error::{Error, Result};
use crate::feeds::model::{Catalog, Fingerprint};
use crate::limits::{LARGEST_COUNT, check_name};

/// For each list, the most entries and the most bytes of text. Past either, the oldest go.
const CLICKS: (usize, usize) = (2_000, 32 << 10);
const DISLIKES: (usize, usize) = (1_000, 16 << 10);
const MUTES: (usize, usize) = (500, 16 << 10);
/// Past this many categories, the one with the least evidence goes.
const TASTES: usize = 32;

/// What one viewer has told one catalog.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Profile {
    /// In the order in which they came.
    pub clicked: Vec<Click>,
    /// The ids that they disliked.
    pub disliked: Vec<String>,
    /// The name and the value of each attribute that they muted.
    pub muted: Vec<(String, String)>,
    /// Their decayed clicks and dislikes, by category.
    pub taste: Vec<Taste>,
    /// The Unix time at which `taste` held.
    pub as_of: f64,
}

/// What a viewer thinks of one category.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Taste {
    /// Its name.
    pub category: String,
    /// Their decayed clicks in it.
    pub clicks: f64,
    /// Their decayed dislikes in it.
    pub dislikes: f64,
}

/// What it takes to learn from an event, besides the event.
#[derive(Clone, Copy)]
pub(crate) struct EventContext<'a> {
    pub catalog: &'a Catalog,
    pub policy: &'a CatalogPolicy,
    /// The time of an event that has none, and the latest that one can have.
    pub now: f64,
    /// The same in each try of an event that has an idempotency key, and otherwise 0.
    pub tag: u32,
}

impl EventContext<'_> {
    fn categories(&self, event: &Feedback) -> &[String] {
        let item = event
            .item()
            .and_then(|id| self.catalog.find(Fingerprint::of(id)));
        item.map_or(&[], |item| item.all_categories())
    }

    /// A time that is a little ahead counts as now, as it does for an increment.
    pub(crate) fn time_of(&self, event: &Feedback) -> f64 {
        event.at.map_or(self.now, |at| at.min(self.now))
    }

    fn click(&self, event: &Feedback) -> Option<Click> {
        let Action::Click(item) = &event.action else {
            return None;
        };
        let item = item.clone();
        let at = self.time_of(event);
        let tag = self.tag;
        Some(Click {
            item,
            at,
            tag,
            by: event.by,
            is_raise: false,
        })
    }

    /// What an event that has no viewer teaches.
    pub(crate) fn anonymous_update(&self, event: &Feedback) -> Option<ClickUpdate> {
        let segment = event.segment.as_deref();
        let categories = self.categories(event);
        Some(ClickUpdate::of_click(
            &self.click(event)?,
            segment,
            categories,
            &[],
        ))
    }
}

impl Profile {
    /// Applies an event of this viewer, and returns what the catalog is to learn from it. An event
    /// with a tag can be applied again: it then changes nothing, and returns the same update.
    pub(crate) fn apply(&mut self, event: &Feedback, context: EventContext) -> Option<ClickUpdate> {
        let by = event.by.min(constants::MOST_BY_ONE_VIEWER);
        match &event.action {
            Action::Click(_) => return self.click(event, by, context),
            Action::Dislike(item) if self.disliked.contains(item) => {}
            Action::Dislike(item) => {
                self.disliked.push(item.clone());
                trim(&mut self.disliked, DISLIKES, String::len);
                self.add_taste(event, context, (0.0, by));
            }
            Action::Mute(name, value) | Action::Unmute(name, value) => {
                self.muted
                    .retain(|mute| (&mute.0, &mute.1) != (name, value));
                if matches!(event.action, Action::Mute(..)) {
                    self.muted.push((name.clone(), value.clone()));
                    trim(&mut self.muted, MUTES, |(name, value)| {
                        name.len() + value.len()
                    });
                }
            }
        }
        None
    }

    fn click(&mut self, event: &Feedback, by: f64, context: EventContext) -> Option<ClickUpdate> {
        let mut click = context.click(event)?;
        let segment = event.segment.as_deref();
        let categories = context.categories(event);
        let same_item = || {
            self.clicked
                .iter()
                .enumerate()
                .filter(|(_, other)| other.item == click.item)
        };
        if let Some((index, first_try)) =
            same_item().find(|(_, other)| click.tag != 0 && other.tag == click.tag)
        {
            return Some(ClickUpdate::of_click(
                first_try,
                segment,
                categories,
                &self.clicked[..index],
            ));
        }
        // However often one viewer clicks an item, that is one opinion, as strong as its strongest.
        let within = |seconds: f64| {
            same_item().filter(move |(_, other)| (click.at - other.at).abs() < seconds)
        };
        let counted: f64 = within(context.policy.half_life.seconds())
            .map(|(_, other)| other.by)
            .sum();
        // Within a visit they may come back to it once, from another item. Anything else is a repeated report.
        let comes_back = |last: &Click| last.item != click.item && last.at < click.at;
        let allowed = usize::from(self.clicked.last().is_some_and(comes_back));
        let is_repeated = within(constants::VISIT_SECONDS).count() > allowed;
        // The margin allows for the rounding of what was stored.
        click.by = Some(by - counted)
            .filter(|more| *more > 1e-6 * by)
            .unwrap_or(0.0);
        click.is_raise = counted > 0.0 && click.by > 0.0;
        if click.by == 0.0 && is_repeated {
            return None;
        }
        let update = ClickUpdate::of_click(&click, segment, categories, &self.clicked);
        self.add_taste(event, context, (click.by, 0.0));
        self.clicked.push(click);
        trim(&mut self.clicked, CLICKS, |click| click.item.len());
        Some(update)
    }

    /// Takes on the feedback of another profile, as if this viewer had given it. Doing so again
    /// changes nothing.
    pub(crate) fn absorb(&mut self, other: &Self, context: EventContext) {
        let mut counted = foldhash::HashMap::default();
        for click in &other.clicked {
            let by: &mut f64 = counted.entry(&click.item).or_default();
            *by = click.by + if click.is_raise { *by } else { 0.0 };
            self.apply(&Feedback::click(&click.item).by(*by).at(click.at), context);
        }
        self.clicked.sort_by(|a, b| a.at.total_cmp(&b.at));
        let dislikes = other.disliked.iter().cloned().map(Action::Dislike);
        let mutes = other
            .muted
            .iter()
            .cloned()
            .map(|(name, value)| Action::Mute(name, value));
        for action in dislikes.chain(mutes) {
            self.apply(&Feedback::new(action), context);
        }
    }

    /// Shares clicks and dislikes among the categories of the event's item.
    fn add_taste(
        &mut self,
        event: &Feedback,
        context: EventContext,
        (clicks, dislikes): (f64, f64),
    ) {
        let at = context.time_of(event);
        let rate = context.policy.taste_half_life.rate();
        let faded = |seconds: f64| (-rate * seconds.max(0.0)).exp();
        let since_last = faded(at - self.as_of);
        for taste in &mut self.taste {
            taste.clicks *= since_last;
            taste.dislikes *= since_last;
        }
        self.as_of = self.as_of.max(at);

        let categories = context
            .categories(event)
            .iter()
            .filter(|_| clicks + dislikes > 0.0);
        let each = faded(self.as_of - at) / categories.clone().count().max(1) as f64;
        for category in categories {
            let clicks = each * clicks;
            let dislikes = each * dislikes;
            let mut tastes = self.taste.iter_mut();
            match tastes.find(|taste| taste.category == *category) {
                Some(taste) => {
                    taste.clicks += clicks;
                    taste.dislikes += dislikes;
                }
                None => self.taste.push(Taste {
                    category: category.clone(),
                    clicks,
                    dislikes,
                }),
            }
        }
        let evidence = |taste: &Taste| taste.clicks + taste.dislikes;
        self.taste
            .sort_by(|a, b| evidence(b).total_cmp(&evidence(a)));
        self.taste.truncate(TASTES);
    }

    /// Fails if it holds more than feedback could have put there.
    pub(crate) fn check(&self) -> Result<()> {
        let mut trimmed = self.clone();
        trim(&mut trimmed.clicked, CLICKS, |click| click.item.len());
        trim(&mut trimmed.disliked, DISLIKES, String::len);
        trim(&mut trimmed.muted, MUTES, |(name, value)| {
            name.len() + value.len()
        });
        trimmed.taste.truncate(TASTES);
        let is_count = |count| (0.0..=LARGEST_COUNT).contains(&count);
        trimmed
            .taste
            .retain(|taste| is_count(taste.clicks) && is_count(taste.dislikes));
        trimmed
            .clicked
            .retain(|click| (0.0..=constants::MOST_BY_ONE_VIEWER).contains(&click.by));
        if trimmed != *self {
            let message =
                "the viewer has more than is kept of one, or a count that is out of range";
            return Err(Error::invalid(message));
        }
        let mut texts = self
            .clicked
            .iter()
            .map(|click| &click.item)
            .chain(&self.disliked)
            .chain(self.muted.iter().flat_map(|(name, value)| [name, value]))
            .chain(self.taste.iter().map(|taste| &taste.category));
        texts.try_for_each(|text| check_name("a name in the viewer's feedback", text))
    }
}

fn trim<T>(list: &mut Vec<T>, (most, most_bytes): (usize, usize), bytes_of: impl Fn(&T) -> usize) {
    let mut bytes = 0;
    let fitting = list.iter().rev().take(most).take_while(|entry| {
        bytes += bytes_of(entry);
        bytes <= most_bytes
    });
    let kept = fitting.count();
    list.drain(..list.len() - kept);
}
