//! goforget, pyforget and forgetsy: standing in for the first two, and importing from all three.
//!
//! Only the command line uses this. goforget's linear rule is stored with each distribution that
//! follows it, so it lives in `counts::model`, where every service can read it.

pub(crate) mod flags;
pub(crate) mod goforget;
pub(crate) mod policies;
pub(crate) mod pyforget;
mod replies;
mod server;

pub(crate) use server::LegacyServer;

/// What pyforget's empty key is stored under, since our names cannot be empty. pyforget trims its
/// keys, so no other can be a space.
pub(crate) const PYFORGET_EMPTY_KEY: &str = " ";
/// Bytes that are not UTF-8 are kept as the private-use characters from here on.
const STRAY_BYTES: u32 = 0x10_FE00;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Program {
    Goforget,
    Pyforget,
    Forgetsy,
}

impl Program {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Goforget => "goforget",
            Self::Pyforget => "pyforget",
            Self::Forgetsy => "forgetsy",
        }
    }

    /// The endings of the two keys that hold a set's time and total. forgetsy has no such keys.
    pub(crate) fn key_suffixes(self) -> [&'static [u8]; 2] {
        match self {
            Self::Pyforget => [b"_t", b"_z"],
            _ => [b"._T", b"._Z"],
        }
    }
}

/// A name that may not be UTF-8, as text that keeps different names different.
pub(crate) fn text_of(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        let strays = chunk.invalid().iter();
        text.extend(strays.filter_map(|&byte| char::from_u32(STRAY_BYTES + u32::from(byte))));
    }
    text
}

/// Whether [`text_of`] puts this character in place of a byte.
fn is_stray_byte(character: char) -> bool {
    (STRAY_BYTES + 0x80..=STRAY_BYTES + 0xFF).contains(&u32::from(character))
}
