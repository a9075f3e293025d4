//! Short stored forms for numbers. A quiet watch has few bytes to spend, and its numbers are small.

use crate::watch::detector::codec::{Codec, Stored};

/// The largest number that the codec's `i64` holds.
const LARGEST_WHOLE: f64 = (1u64 << 47) as f64;

/// A number that is not negative. A whole one takes a byte for each seven bits; any other is −1 and a float.
pub(super) fn amount(value: &mut f64, codec: &mut Codec) -> Option<()> {
    let is_whole = value.fract() == 0.0 && (0.0..LARGEST_WHOLE).contains(value);
    let mut whole = if is_whole { *value as i64 } else { -1 };
    whole.code(codec)?;
    match whole {
        0.. => *value = whole as f64,
        _ => value.code(codec)?,
    }
    (*value >= 0.0).then_some(())
}

/// A list whose elements are stored by `each`.
pub(super) fn list<T>(
    items: &mut Vec<T>,
    codec: &mut Codec,
    blank: fn() -> T,
    each: impl Fn(&mut T, &mut Codec) -> Option<()>,
) -> Option<()> {
    let mut length = items.len() as i64;
    length.code(codec)?;
    // The list grows as it is read, so a false length claims no memory.
    for index in 0..usize::try_from(length).ok()? {
        if index == items.len() {
            items.push(blank());
        }
        each(&mut items[index], codec)?;
    }
    Some(())
}
