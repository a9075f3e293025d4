//! How much memory a line of an export will take, found before it is parsed.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// These cover the parser's lists, with their spare capacity, as well as the finished record.
const BYTES_PER_BIN: usize = 112;
const BYTES_PER_ITEM: usize = 256;
const BYTES_PER_RECORD: usize = 1_024;
/// Of what a catalog has learned, or of an incident.
const BYTES_PER_PART_BYTE: usize = 16;
const BYTES_PER_ATTRIBUTES: usize = 512;
/// A watch is in hexadecimal, and a row of history is several times larger in memory than stored.
const BYTES_PER_DIGIT: usize = 12;

/// The lists of a line. `IgnoredAny` has no size, so they are counted and take no memory.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Lists {
    bins: Vec<IgnoredAny>,
    items: Option<Vec<IgnoredAny>>,
    counts: Option<Box<Self>>,
    baseline: Option<Box<Self>>,
    watch: Option<IgnoredAny>,
    part: Option<IgnoredAny>,
    incident: Option<IgnoredAny>,
}

pub(super) fn parsed_bytes(line: &[u8]) -> usize {
    let elements = match serde_json::from_slice::<Lists>(line) {
        Ok(lists) => {
            let sets = [lists.counts, lists.baseline].into_iter().flatten();
            let bins: usize = sets.map(|set| set.bins.len()).sum();
            let watch = lists.watch.map_or(0, |_| line.len() * BYTES_PER_DIGIT);
            let part =
                (lists.part.or(lists.incident)).map_or(0, |_| line.len() * BYTES_PER_PART_BYTE);
            let attributes = memchr::memmem::find_iter(line, b"\"attributes\"").count();
            watch
                + part
                + attributes * BYTES_PER_ATTRIBUTES
                + bins * BYTES_PER_BIN
                + lists.items.map_or(0, |items| items.len()) * BYTES_PER_ITEM
        }
        // The parser fills its lists up to the fault, and each element begins with a bracket.
        Err(_) => memchr::memchr2_iter(b'[', b'{', line).count() * BYTES_PER_ITEM,
    };
    match line.trim_ascii() {
        [] => 0,
        text => text.len() + elements + BYTES_PER_RECORD,
    }
}
