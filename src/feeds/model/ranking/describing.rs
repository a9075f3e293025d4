//! Working out the features of candidates.

use super::RankedRequest;
use super::base::ViewEntry;
use super::candidates::Candidate;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::learning::features::{self as f, Context, Row, quick_ln};
use crate::feeds::model::learning::item_counts::{CLICK_PACES, LASTING, RISING, SEEN};
use crate::feeds::model::learning::{Clock, Evidence, ItemCounts, formulas};

/// Hours for each unit of the popularity clock's exponent, at the default half-life.
const HOURS: f64 = 72.0 / std::f64::consts::LN_2;
/// No amount counts as more than this, so that every feature is finite.
const LARGEST_AMOUNT: f32 = 1e18;

/// What is worked out once for all candidates of a page.
pub(super) struct Describer<'a> {
    request: &'a RankedRequest,
    site: &'a Evidence,
    pub context: Context,
    /// The logarithm of the viewer's taste for each category.
    pub log_tastes: IdMap<f64>,
    last_categories: Vec<Fingerprint>,
    /// What a word is worth, for being in their last click and in any of their recent ones.
    words: IdMap<[f32; 2]>,
    /// The popularity and the age of what they usually click, as features, if they have clicked.
    usual: Option<[f32; 2]>,
    /// The exponents of the present and of their last click.
    now: f64,
    last_visit: f64,
}

fn ln_1p(amount: f64) -> f32 {
    quick_ln(1.0 + (amount as f32).clamp(0.0, LARGEST_AMOUNT))
}

impl<'a> Describer<'a> {
    pub(super) fn new(request: &'a RankedRequest, site: &'a Evidence) -> Self {
        let RankedRequest {
            plan,
            viewer,
            lists,
            ..
        } = request;
        let catalog = request.catalog();
        let now = site.exponent(Clock::Popularity);
        let mut describer = Self {
            request,
            site,
            context: Context::default(),
            log_tastes: formulas::log_tastes(viewer, site, catalog.group_count(), plan.taste_rate)
                .collect(),
            last_categories: Vec::new(),
            words: IdMap::default(),
            usual: None,
            now,
            last_visit: f64::INFINITY,
        };
        let age = |counts: &ItemCounts, at: f64| {
            ln_1p(
                counts
                    .clicked
                    .map_or(0.0, |[first, _]| HOURS * (at - first)),
            )
        };
        let mut context = Context::default();
        context[0] = ln_1p(viewer.clicked.len() as f64);
        context[1] = ln_1p(site.totals.counts[1]);
        let recent = viewer.recent();
        let mut share = 0.1 / (1.0 - 0.9_f32.powi(recent.len() as i32));
        for (place, click) in recent.iter().enumerate() {
            let (counts, at) = (site.of(click.item), site.exponent_at(click.at));
            context[2] += share * ln_1p(counts.counts[LASTING]);
            context[3] += share * age(&counts, at);
            let item = catalog.find(click.item);
            if place == 0 {
                describer.last_visit = at;
                describer
                    .last_categories
                    .extend(item.into_iter().flat_map(|item| item.groups()));
                describer
                    .last_categories
                    .retain(|category| *category != Fingerprint::NONE);
                let links = lists
                    .first()
                    .map(|(_, list)| list.total_at(site.exponent(Clock::Related)));
                context[4] = ln_1p((site.as_of - click.at) / 10.0);
                context[5] = ln_1p(links.unwrap_or(0.0));
                context[6] = ln_1p(counts.counts[RISING]);
                context[7] = age(&counts, now);
            }
            if let Some(item) = item {
                describer.add_words(item.words(), [10.0 * f32::from(place == 0), 30.0 * share]);
            }
            share *= 0.9;
        }
        describer.usual = recent.first().map(|_| [context[2], context[3]]);
        // Inputs near 0 leave each hidden unit room to be on for some pages and off for others.
        describer.context = context.map(|value| 0.5 * (value - 3.0));
        describer
    }

    /// A word counts by how rare it is, and the words of one item count the same as those of another.
    fn add_words(&mut self, words: &[Fingerprint], factors: [f32; 2]) {
        let view = &self.request.view;
        let rarity = |word: &Fingerprint| {
            let log =
                quick_ln((1 + view.len) as f32 / view.with_word(*word).0.max(1) as f32).max(0.0);
            (*word, log * log)
        };
        let rarities: Vec<_> = words.iter().map(rarity).collect();
        let mean =
            rarities.iter().map(|(_, square)| square).sum::<f32>() / (words.len() as f32).sqrt();
        for (word, square) in rarities {
            let worth = self.words.entry(word).or_default();
            for (sum, factor) in worth.iter_mut().zip(factors) {
                *sum += factor * square / mean.max(1.0);
            }
        }
    }

    pub(super) fn row(&self, candidate: &Candidate, entry: &ViewEntry, counts: &ItemCounts) -> Row {
        let RankedRequest {
            view, viewer, now, ..
        } = self.request;
        let mut row = [0.0; f::FEATURES];
        for (feature, count) in row[f::CLICKS..]
            .iter_mut()
            .zip(counts.counts)
            .take(CLICK_PACES)
        {
            *feature = count as f32;
        }
        if let Some([first, last]) = counts.clicked {
            row[f::SINCE_FIRST_CLICK] = (HOURS * (self.now - first)) as f32;
            row[f::SINCE_LAST_CLICK] = (60.0 * HOURS * (self.now - last)) as f32;
            row[f::WAS_CLICKED] = 2.0;
        }
        row[f::RELATED].copy_from_slice(&candidate.related);
        row[f::SEGMENT] = candidate.segment;
        row[f::SEEN] = counts.counts[SEEN[1]] as f32;
        if let Some(place) = usize::from(candidate.own).checked_sub(1)
            && let Some((own, habit)) = viewer.clicked.get(place).zip(viewer.habits.get(place))
        {
            let since = (self.site.as_of - own.at) as f32 / 600.0;
            row[f::OWN].copy_from_slice(&[
                3.0 * own.times,
                100.0 / f32::from(candidate.own),
                since,
                10.0 * habit.follows,
                10.0 * habit.is_near,
                10.0 * habit.lately,
                10.0 * habit.returning,
            ]);
        }
        if let Some(published) = entry.published {
            // Whole minutes keep the page of a seed the same for a while.
            row[f::SINCE_PUBLISHED] = 1.0
                + ((now.min(self.site.as_of) - published).max(0.0) / 60.0).floor() as f32 / 60.0;
        }
        if !self.words.is_empty() {
            let words = entry.item.words();
            let each = (words.len() as f32).sqrt().recip();
            for [of_last, of_all] in words.iter().filter_map(|word| self.words.get(word)) {
                row[f::WORDS_OF_LAST] += each * of_last;
                row[f::WORDS_OF_ALL] += each * of_all;
            }
        }
        let mut log_taste = 0.0;
        if !self.log_tastes.is_empty() {
            let (mut categories, mut shared) = (0.0, 0.0);
            for category in entry.categories() {
                categories += 1.0;
                shared += f32::from(self.last_categories.contains(&category));
                log_taste += self
                    .log_tastes
                    .get(&category)
                    .map_or(0.0, |log| *log as f32);
            }
            log_taste /= categories;
            row[f::CATEGORIES_OF_LAST] =
                5.0 * shared / (categories * self.last_categories.len().max(1) as f32).sqrt();
        }
        for (pace, feature) in f::APPEAL.into_iter().enumerate() {
            row[feature] = self.site.appeal(counts, pace) as f32;
        }
        for amount in &mut row[..f::AMOUNTS] {
            *amount = 1.0 + amount.clamp(0.0, LARGEST_AMOUNT);
        }
        for feature in &mut row {
            *feature = quick_ln(*feature);
        }
        row[f::TASTE] = log_taste;
        row[f::SCORE] = (entry.log_score + view.log_floor) as f32;
        let own = [row[f::CLICKS + LASTING], row[f::SINCE_FIRST_CLICK]];
        for (index, feature) in f::UNUSUAL.into_iter().enumerate() {
            let usual = self.usual.filter(|_| counts.clicked.is_some());
            row[feature] = usual.map_or(0.0, |usual| (own[index] - usual[index]).abs());
        }
        row[f::IS_NEW_TO_VIEWER] = f32::from(
            counts
                .clicked
                .is_some_and(|[first, _]| first > self.last_visit),
        );
        row
    }
}
