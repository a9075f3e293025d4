//! The words that describe an item.

use xxhash_rust::xxh3::xxh3_64;

use super::Fingerprint;

/// Only this many different words of a text count, from its start.
const MOST_WORDS: usize = 48;
/// From here on come the scripts that put no spaces between words, so each character counts as one.
const FIRST_UNSPACED: char = '\u{2E80}';

/// Words that describe an item, by which like items are found before anyone has clicked them.
#[derive(Clone, Debug)]
pub struct ItemText {
    text: Box<str>,
    words: Box<[Fingerprint]>,
}

impl ItemText {
    /// Takes up to 8 KiB, which is checked when the item is stored.
    pub fn new(text: impl Into<String>) -> Self {
        let text: String = text.into();
        let lower = text.to_lowercase();
        let runs = lower.split(|c: char| !c.is_alphanumeric());
        let mut words = Vec::new();
        for word in runs.flat_map(|run| run.split_inclusive(|c| c >= FIRST_UNSPACED)) {
            let word = Fingerprint(xxh3_64(word.as_bytes()));
            if words.len() < MOST_WORDS && !words.contains(&word) {
                words.push(word);
            }
        }
        Self {
            text: text.into(),
            words: words.into(),
        }
    }

    /// The text as it was given.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn words(&self) -> &[Fingerprint] {
        &self.words
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.words)
    }
}
