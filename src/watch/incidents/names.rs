//! Families of names, and the pattern that some names have in common.

use crate::watch::detector::codec::stored;

const SEPARATORS: [char; 5] = [':', '.', '/', '-', ' '];

/// The start of a name, up to its first separator or digit: `link:` of `link:abc`, `web` of `web7`.
pub(super) fn family(name: &str) -> &str {
    let end = name.char_indices().skip(1).find_map(|(at, letter)| {
        let separated = SEPARATORS.contains(&letter).then_some(at + 1);
        separated.or(letter.is_ascii_digit().then_some(at))
    });
    &name[..end.unwrap_or(name.len())]
}

/// One name, or all names that begin with `start` and end with `end`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Names {
    pub start: String,
    pub end: Option<String>,
}
stored!(Names: start, end);

/// The bytes of the letters that two sequences begin with alike.
fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    let alike = one.zip(other).take_while(|(a, b)| a == b);
    alike.map(|(letter, _)| letter.len_utf8()).sum()
}

impl Names {
    pub(super) fn one(name: &str) -> Self {
        Self {
            start: name.to_owned(),
            end: None,
        }
    }

    pub(super) fn pattern(&self) -> String {
        let end = self.end.as_ref().map(|end| format!("*{end}"));
        format!("{}{}", self.start, end.unwrap_or_default())
    }

    /// Takes in other names. It keeps whole parts of them, since `link:1*` is only chance.
    pub(super) fn widen(&mut self, other: &Self) {
        if self == other {
            return;
        }
        let start = &self.start[..shared(self.start.chars(), other.start.chars())];
        let whole_parts = start.rfind(SEPARATORS).map_or(0, |at| at + 1);
        let in_family = Some(family(&self.start).len()).filter(|&length| length <= start.len());
        let length = whole_parts.max(in_family.unwrap_or(0));
        let [own, others] = [&*self, other].map(|names| {
            let rest = &names.start[length..];
            names.end.as_deref().unwrap_or(rest)
        });
        let end = &own[own.len() - shared(own.chars().rev(), others.chars().rev())..];
        let end = &end[end.find(SEPARATORS).unwrap_or(end.len())..];
        self.end = Some(end.to_owned());
        self.start.truncate(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_keeps_the_whole_parts_that_all_names_share() {
        for (names, pattern) in [
            (&["link:11", "link:12"][..], "link:*"),
            (&["link:c4:a:geo", "link:c4:ba:geo"], "link:c4:*:geo"),
            (&["web10", "web11", "web1"], "web*"),
            (&["site", "link:1"], "*"),
            (&["é:è", "é:é"], "é:*"),
            (&["a:b", "a:b:b"], "a:*"),
            (&["site", "site"], "site"),
        ] {
            let mut all = Names::one(names[0]);
            names.iter().for_each(|name| all.widen(&Names::one(name)));
            assert_eq!(all.pattern(), pattern);
        }
    }
}
