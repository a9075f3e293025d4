//! What the ranker is to learn from one click.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

use super::RankedRequest;
use super::base::ViewEntry;
use super::candidates::{Candidate, Gathering};
use super::describing::Describer;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{ClickUpdate, Lesson, Offsets, PageId, constants, formulas};

/// About how many candidates a click is compared with.
const NEGATIVES: f32 = 32.0;

/// A row of a lesson, with its offset.
type Choice<'a> = ((Candidate, &'a ViewEntry), f32);

impl RankedRequest {
    /// This must be the request for the viewer's feed as it stood before the click. If the click
    /// came from a page, the item is compared with the others on it, which were as easy to click.
    /// Otherwise it is compared with the candidates, provided that it is one.
    pub(crate) fn lesson(&self, click: &ClickUpdate, page: Option<&PageId>) -> Option<Lesson> {
        let site = self.evidence.as_ref()?.read();
        // The same click gives the same lesson, here and in a replay.
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(click.item.0 ^ click.at.to_bits());
        if !self.viewer.may_teach(click.at)
            || rng.random::<f64>() >= formulas::training_chance(&site)
        {
            return None;
        }
        let describer = Describer::new(self, &site);
        // The viewer's own items always take part, since any request may ask for `repeat`.
        let gathering = Gathering::new(self, &site, true);
        let mut choices = match page {
            Some(page) => self.slots(gathering, page),
            None => sample(
                gathering.best(&describer.log_tastes, |id| {
                    !self.viewer.disliked.contains(&id)
                }),
                click.item,
                rng,
            )?,
        };
        let chosen = choices
            .iter()
            .position(|((one, _), _)| one.id == click.item)?;
        choices.swap(0, chosen);
        let row =
            |((one, entry), offset): Choice| (describer.row(&one, entry, &site.of(one.id)), offset);
        let (rows, offsets): (Vec<_>, _) = choices.into_iter().map(row).unzip();
        (rows.len() > 1).then_some(Lesson {
            context: describer.context,
            rows,
            offsets: match page {
                Some(_) => Offsets::Slots(offsets),
                None => Offsets::Sampled(offsets),
            },
        })
    }

    fn slots<'a>(&self, gathering: Gathering<'a>, page: &PageId) -> Vec<Choice<'a>> {
        let ids = page
            .items
            .iter()
            .filter_map(|prefix| self.catalog().find_by_prefix(*prefix));
        let with_slot = |found: (Candidate, _)| {
            let slot = page
                .items
                .iter()
                .position(|prefix| *prefix == found.0.id.prefix())?;
            Some((found, (slot as f32).ln_1p()))
        };
        let mut choices: Vec<_> = gathering
            .only(ids)
            .into_iter()
            .filter_map(with_slot)
            .collect();
        // An item that they have just clicked on this page did not lose to this one.
        let recent = self.viewer.recent().iter();
        let just_now: Vec<_> = recent
            .filter(|own| self.now - own.at < constants::VISIT_SECONDS)
            .collect();
        choices.retain(|((one, _), _)| just_now.iter().all(|own| own.item != one.id));
        choices
    }
}

/// The clicked candidate and a systematic sample of the others, the likelier ones more often.
fn sample<'a>(
    candidates: Vec<(Candidate, &'a ViewEntry)>,
    clicked: Fingerprint,
    rng: &mut impl Rng,
) -> Option<Vec<Choice<'a>>> {
    let mut choices = vec![(*candidates.iter().find(|(one, _)| one.id == clicked)?, 0.0)];
    let others = candidates.into_iter().filter(|(one, _)| one.id != clicked);
    let sum: f32 = others.clone().map(|(one, _)| one.rough.sqrt()).sum();
    let mut reached: f32 = rng.random();
    for other in others {
        let chance = (NEGATIVES * other.0.rough.sqrt() / sum).min(1.0);
        reached += chance;
        if reached >= 1.0 {
            reached -= 1.0;
            choices.push((other, -chance.ln()));
        }
    }
    Some(choices)
}
