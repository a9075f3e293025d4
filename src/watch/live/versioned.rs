//! Stored values that begin with the version of their layout.

use crate::watch::detector::codec::{Codec, Stored};

/// Each earlier layout is a special case of this one, and is read by the same code.
pub(super) const VERSION: u8 = 2;

pub(super) fn encode(mut value: impl Stored) -> Vec<u8> {
    let mut bytes = vec![VERSION];
    // Writing fails only for a number that is not finite, and then `decode` refuses the bytes.
    let _ = value.code(&mut Codec::Write(&mut bytes));
    bytes
}

pub(super) fn decode(value: &mut impl Stored, bytes: &[u8]) -> Option<()> {
    let (1..=VERSION, rest) = bytes.split_first()? else {
        return None;
    };
    let mut codec = Codec::Read(rest);
    value.code(&mut codec)?;
    matches!(codec, Codec::Read([])).then_some(())
}
