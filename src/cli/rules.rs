//! The flags for the rules of a feed, which several commands share.

use crate::Result;
use crate::feed::Rules;

#[derive(clap::Args)]
pub(super) struct RuleFlags {
    /// The power to which weights are raised: 0 is uniform, and more is closer to the top
    /// [default: 4 for what was learned, else 1]
    #[arg(long, value_name = "POWER")]
    focus: Option<String>,
    /// Draw by weight, or take the heaviest in order [default: draw]
    #[arg(long, value_parser = ["draw", "top"])]
    order: Option<String>,
    /// The share of the slots for items with few clicks, new ones first [default: 0.08 in a draw
    /// from what was learned, else 0]
    #[arg(long, value_name = "SHARE")]
    explore: Option<String>,
    /// Only items like region:US, channel!:x, 'seconds<:600' or 'seconds>:60'; may be repeated.
    /// Of several values for one attribute, any will do
    #[arg(long, value_name = "ATTRIBUTE:VALUE")]
    filter: Vec<String>,
    /// At most N items that share a value of this attribute; may be repeated
    #[arg(long, value_name = "ATTRIBUTE:N")]
    max_per: Vec<String>,
    /// Only items that were published within this duration, or since this time
    #[arg(long, value_name = "WHEN")]
    newer_than: Option<String>,
    /// Halve an item's weight at this age
    #[arg(long, value_name = "DURATION")]
    age_half_life: Option<String>,
    /// Put an item in a slot, counted from 1; may be repeated
    #[arg(long, value_name = "ID:SLOT", allow_hyphen_values = true)]
    pin: Vec<String>,
    /// When the unseen items run out, fill up with those that were served longest ago
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    recycle: Option<String>,
}

impl RuleFlags {
    pub(super) fn rules(&self) -> Result<Rules> {
        let given = [
            self.focus.as_slice(),
            self.order.as_slice(),
            self.explore.as_slice(),
            &self.filter,
            &self.max_per,
            self.newer_than.as_slice(),
            self.age_half_life.as_slice(),
            &self.pin,
            self.recycle.as_slice(),
        ];
        let mut rules = Rules::default();
        for (name, words) in Rules::NAMES
            .into_iter()
            .zip(given)
            .filter(|(_, words)| !words.is_empty())
        {
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            rules.set(name, &Rules::json_of_words(name, &words)?)?;
        }
        Ok(rules)
    }
}
