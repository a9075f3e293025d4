//! The flags for the rules of a feed, which several commands share.

use crate::error::Result;
use crate::feeds::model::Rules;

#[derive(clap::Args)]
pub(crate) struct RuleFlags {
    #[command(flatten)]
    single: Rules,
    /// Only items like region:US, channel!:x, 'seconds<:600' or 'seconds>:60'; may be repeated.
    /// Of several values for one attribute, any will do
    #[arg(long, value_name = "ATTRIBUTE:VALUE")]
    filter: Vec<String>,
    /// At most N items that share a value of this attribute; may be repeated
    #[arg(long, value_name = "ATTRIBUTE:N")]
    max_per: Vec<String>,
    /// Put an item in a slot, counted from 1; may be repeated
    #[arg(long, value_name = "ID:SLOT", allow_hyphen_values = true)]
    pin: Vec<String>,
}

impl RuleFlags {
    pub(crate) fn rules(&self) -> Result<Rules> {
        let mut rules = self.single.clone();
        rules.check()?;
        let repeated = [
            ("filter", &self.filter),
            ("max_per", &self.max_per),
            ("pin", &self.pin),
        ];
        for (name, words) in repeated {
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            rules.set_words(name, &words)?;
        }
        Ok(rules)
    }
}
