//! The names of our keys: the prefix, a letter for the kind, and the user's name as a hash tag.
//!
//! The tag puts a distribution, its baseline, its idempotency records and its uploads in one cluster slot.

use crate::error::{Error, Result, quoted};

/// This byte never occurs in UTF-8, so a member that begins with it cannot be a user's text.
pub(crate) const RESERVED_BYTE: u8 = 0xFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Distribution,
    Baseline,
    /// How the last draw of a distribution fell.
    Luck,
    Catalog,
    /// The names of the catalogs.
    Directory,
    Viewer,
    /// A viewer's feedback.
    Profile,
    /// The record of an idempotency key.
    Idempotency,
    /// An upload that is not yet in place.
    Staging,
    /// A watched distribution's journal, model and history.
    Watch,
    /// When watches are due, and the heartbeat.
    WatchQueue,
    /// The index of anomalies.
    Anomalies,
    /// The actors that `once_per` has counted.
    Actors,
    /// The alerts of one destination.
    Outbox,
}

impl Kind {
    fn letter(self) -> u8 {
        match self {
            Self::Distribution => b'd',
            Self::Baseline => b'b',
            Self::Luck => b'l',
            Self::Catalog => b'c',
            Self::Directory => b'n',
            Self::Viewer => b'v',
            Self::Profile => b'f',
            Self::Idempotency => b'i',
            Self::Staging => b's',
            Self::Watch => b'w',
            Self::WatchQueue => b'q',
            Self::Anomalies => b'a',
            Self::Actors => b'u',
            Self::Outbox => b'o',
        }
    }
}

#[derive(Clone)]
pub(crate) struct Keys {
    prefix: String,
}

impl Keys {
    pub(crate) fn new(prefix: &str) -> Result<Self> {
        if prefix.contains(['{', '}']) {
            return Err(Error::invalid(format!(
                "the key prefix {} has a brace, which would put every key in one cluster slot",
                quoted(prefix)
            )));
        }
        let prefix = prefix.to_owned();
        Ok(Self { prefix })
    }

    pub(crate) fn of(&self, kind: Kind, name: &str) -> Vec<u8> {
        let mut key = self.unclosed(kind, name);
        key.push(b'}');
        key
    }

    /// One of several keys of a kind that go with a name.
    pub(crate) fn numbered(&self, kind: Kind, name: &str, number: u128) -> Vec<u8> {
        let mut key = self.of(kind, name);
        let mut digits = [0; 32];
        // This fails only if the lengths differ.
        let _ = hex::encode_to_slice(number.to_be_bytes(), &mut digits);
        key.reserve_exact(1 + digits.len());
        key.push(b':');
        key.extend(digits);
        key
    }

    /// A further key of a name, such as the blocks of a catalog.
    pub(crate) fn part(&self, kind: Kind, name: &str, part: &str) -> Vec<u8> {
        let mut key = self.of(kind, name);
        key.push(b':');
        key.extend(part.bytes());
        key
    }

    pub(super) fn is_of(&self, kind: Kind, key: &[u8]) -> bool {
        key.starts_with(&self.unclosed(kind, ""))
    }

    /// The SCAN pattern for the names that begin with `start`, in keys of any of the kinds.
    pub(crate) fn pattern(&self, kinds: &[Kind], start: &str) -> Vec<u8> {
        let mut pattern = Vec::new();
        for (index, byte) in self
            .unclosed(Kind::Distribution, start)
            .into_iter()
            .enumerate()
        {
            if index == self.prefix.len() {
                pattern.push(b'[');
                pattern.extend(kinds.iter().map(|kind| kind.letter()));
                pattern.push(b']');
            } else {
                if b"*?[]\\".contains(&byte) {
                    pattern.push(b'\\');
                }
                pattern.push(byte);
            }
        }
        pattern.extend(b"*}");
        pattern
    }

    /// The name in a key that matched a pattern; `None` if we could not have written it.
    pub(crate) fn name_in(&self, kind: Kind, key: &[u8]) -> Option<String> {
        // A listing asks this of every key for every kind, so another kind is turned down cheaply.
        if key.get(self.prefix.len()) != Some(&kind.letter()) {
            return None;
        }
        let tag = key
            .strip_prefix(&*self.unclosed(kind, ""))?
            .strip_suffix(b"}")?;
        let name = percent_encoding::percent_decode(tag).decode_utf8().ok()?;
        (!name.is_empty() && self.of(kind, &name) == key).then(|| name.into_owned())
    }

    /// A key without its closing brace.
    ///
    /// Braces are escaped because one in a name would end the tag early, or leave it empty.
    fn unclosed(&self, kind: Kind, name: &str) -> Vec<u8> {
        let mut key = Vec::with_capacity(self.prefix.len() + name.len() + 4);
        key.extend(self.prefix.as_bytes());
        key.extend([kind.letter(), b':', b'{']);
        for byte in name.bytes() {
            match byte {
                b'%' => key.extend(b"%25"),
                b'{' => key.extend(b"%7B"),
                b'}' => key.extend(b"%7D"),
                _ => key.push(byte),
            }
        }
        key
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redis::routing::slot_of;

    #[test]
    fn awkward_names_come_back_and_keep_their_keys_in_one_slot() {
        let keys = Keys::new("ft:").unwrap();
        for name in ["}", "}a", "{a}", "%7D", "a%", "日本 *?[x]\\", "\0\n"] {
            let key = keys.of(Kind::Distribution, name);
            assert_eq!(keys.name_in(Kind::Distribution, &key).unwrap(), name);
            assert_eq!(slot_of(&key), slot_of(&keys.of(Kind::Baseline, name)));
            assert_eq!(
                slot_of(&key),
                slot_of(&keys.numbered(Kind::Idempotency, name, 7))
            );
        }
        assert!(Keys::new("{app}:").is_err());
    }
}
