//! Stored values that begin with the version of their layout.

use crate::watch::detector::codec::{Codec, Stored};

pub(super) const VERSION: u8 = 1;

pub(super) fn encode(mut value: impl Stored) -> Vec<u8> {
    let mut bytes = vec![VERSION];
    // Writing fails only for a number that is not finite, and then `decode` refuses the bytes.
    let _ = value.code(&mut Codec::Write(&mut bytes));
    bytes
}

pub(super) fn decode(value: &mut impl Stored, bytes: &[u8]) -> Option<()> {
    let mut codec = Codec::Read(bytes.strip_prefix(&[VERSION])?);
    value.code(&mut codec)?;
    matches!(codec, Codec::Read([])).then_some(())
}
