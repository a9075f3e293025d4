//! The demo's catalog of synthetic videos.

use serde_json::json;

use crate::error::Result;
use crate::feeds::model::{Attributes, Item};

pub(super) const CATALOG: &str = "synthetic:videos";
pub(super) const REGIONS: [&str; 4] = ["US", "IN", "BR", "JP"];
pub(super) const PER_SUBJECT: usize = TITLE_OPENINGS.len();
pub(super) const PER_CATEGORY: usize = 4 * PER_SUBJECT;
pub(super) const COUNT: usize = CATEGORIES.len() * PER_CATEGORY;

/// The oldest video was published this many seconds before the start.
const OLDEST_SECONDS: f64 = 60.0 * 86_400.0;

pub(super) struct Category {
    pub name: &'static str,
    subjects: [&'static str; 4],
    /// The videos on its last subject are in this category too.
    neighbour: &'static str,
}

const fn category(
    name: &'static str,
    subjects: [&'static str; 4],
    neighbour: &'static str,
) -> Category {
    Category {
        name,
        subjects,
        neighbour,
    }
}

/// The most popular comes first.
#[rustfmt::skip]
pub(super) const CATEGORIES: [Category; 8] = [
    category("music",   ["the cello", "sea shanties", "jazz drumming", "modular synths"],     "science"),
    category("comedy",  ["improv", "bad puns", "deadpan", "slapstick"],                       "sports"),
    category("sports",  ["curling", "table tennis", "the marathon", "bouldering"],            "travel"),
    category("gaming",  ["speedrunning", "pinball", "chess openings", "pixel art"],           "crafts"),
    category("cooking", ["sourdough", "pickling", "dumplings", "ramen"],                      "travel"),
    category("travel",  ["night trains", "island ferries", "desert roads", "mountain huts"],  "sports"),
    category("science", ["eclipses", "octopuses", "black holes", "volcanoes"],                "travel"),
    category("crafts",  ["bookbinding", "pottery", "woodturning", "origami"],                 "science"),
];
const TITLE_OPENINGS: [&str; 10] = [
    "A short history of",
    "Ten minutes of",
    "The trouble with",
    "A first look at",
    "In praise of",
    "A year of",
    "The secret life of",
    "Five myths about",
    "Falling for",
    "A field guide to",
];
const CHANNEL_ENDINGS: [&str; 3] = ["daily", "club", "lab"];

/// Videos are numbered from 0, by category and then by subject.
pub(super) fn id(video: usize) -> String {
    format!("synthetic-{}", video + 1)
}

/// From 10 to 98. It is the video's score, and the audience agrees with it.
pub(super) fn appeal(video: usize) -> f64 {
    (10 + video * video * 31 % 89) as f64
}

/// How many seconds before the start it was published. A few are minutes old, and most are weeks.
pub(super) fn age(video: usize) -> f64 {
    let fraction = (video * 101 % COUNT + 1) as f64 / COUNT as f64;
    (OLDEST_SECONDS * fraction * fraction).round()
}

pub(super) fn all(origin: f64) -> Result<Vec<Item>> {
    let mut videos = Vec::with_capacity(COUNT);
    for category in &CATEGORIES {
        for subject in category.subjects {
            for opening in TITLE_OPENINGS {
                let video = videos.len();
                let ending = CHANNEL_ENDINGS[video % CHANNEL_ENDINGS.len()];
                let attributes = json!({
                    "channel": format!("{}-{ending}", category.name),
                    "region": REGIONS[video % REGIONS.len()],
                    "minutes": 1 + video * 13 % 40,
                });
                let item = Item::new(id(video))
                    .score(appeal(video))
                    .attributes(Attributes::new(&attributes)?)
                    .published(origin.floor() - age(video));
                let mut item = if category.subjects.last() == Some(&subject) {
                    item.categories([category.name, category.neighbour])
                } else {
                    item.category(category.name)
                };
                let data = json!({ "title": format!("{opening} {subject}") });
                item.data = serde_json::value::to_raw_value(&data).ok();
                videos.push(item);
            }
        }
    }
    Ok(videos)
}
