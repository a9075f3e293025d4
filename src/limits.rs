//! The limits of the interface, and the checks for those that several requests share.

use std::ops::RangeInclusive;

use crate::error::{Error, Result, quoted};

/// Past this an `f64` no longer holds every whole number, and noise is lost in rounding.
pub(crate) const EXACT_COUNTS_END: f64 = (1u64 << 53) as f64;

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const NAME_BYTES: usize = 512;
pub(crate) const BIN_BYTES: usize = 2_048;
pub(crate) const BY: RangeInclusive<f64> = 0.001..=1e15;
/// The largest count that an import takes. It is far above any that events can reach.
pub(crate) const LARGEST_COUNT: f64 = 1e30;
pub(crate) const CLOCK_SKEW_SECONDS: f64 = 300.0;
pub(crate) const REQUEST_EVENTS: usize = 100_000;
pub(crate) const REQUEST_BYTES: usize = 32 * MIB;
pub(crate) const CATALOG_ITEMS: usize = 1_000_000;
pub(crate) const CATALOG_BYTES: usize = 256 * MIB;
/// About what an item takes in memory beyond its texts, while its catalog is built.
pub(crate) const ITEM_OVERHEAD_BYTES: usize = 192;
pub(crate) const IMPORT_BYTES: usize = 512 * MIB;
pub(crate) const MAX_BINS: u32 = 1_000_000;
pub(crate) const K: usize = 10_000;
pub(crate) const EXCLUDED_IDS: usize = 10_000;
pub(crate) const NAMED_BINS: usize = 1_000;
pub(crate) const SNAPSHOT_NAMES: usize = 100;
pub(crate) const BLENDED_DISTRIBUTIONS: usize = 16;
pub(crate) const ITEM_CATEGORIES: usize = 32;
pub(crate) const ATTRIBUTE_VALUES: usize = 512;
/// The attributes that one `filter` or one `max_per` names.
pub(crate) const RULE_ATTRIBUTES: usize = 32;
pub(crate) const FILTER_VALUES: usize = 1_000;
pub(crate) const AMONG_IDS: usize = 1_000;
pub(crate) const ITEM_TEXT_BYTES: usize = 8 << 10;
pub(crate) const PINS: usize = 100;
pub(crate) const BLOCKS: usize = 100_000;
pub(crate) const PAGE_NAMES: usize = 10_000;
pub(crate) const MERGED_NAMES: usize = 1_000;
pub(crate) const MERGED_DISTRIBUTIONS: usize = 10_000;
pub(crate) const MERGED_BINS: usize = 1_000_000;
pub(crate) const HISTORY_STEPS: usize = 100_000;
pub(crate) const WINDOW_BINS: usize = 100;
pub(crate) const LISTED_ANOMALIES: usize = 10_000;

pub(crate) const SILENCES: usize = 1_000;
pub(crate) const COMMENT_BYTES: usize = 1_000;
/// Seeds stay below this so that JavaScript can hold them.
pub(crate) const SEED_END: u64 = 1 << 53;

/// Checks a name, id or category. `what` is how the message calls it.
pub(crate) fn check_name(what: &str, text: &str) -> Result<()> {
    check_length(what, text, NAME_BYTES)
}

pub(crate) fn check_bin(text: &str) -> Result<()> {
    check_length("bin", text, BIN_BYTES)
}

pub(crate) fn check_comment(text: Option<&str>) -> Result<()> {
    let text = text.filter(|text| !text.is_empty());
    text.map_or(Ok(()), |text| check_length("comment", text, COMMENT_BYTES))
}

fn check_length(what: &str, text: &str, most: usize) -> Result<()> {
    match text.len() {
        0 => Err(Error::invalid(format!("{what} is empty"))),
        bytes if bytes > most => Err(Error::invalid(format!(
            "{what} {} is {bytes} bytes long; the limit is {most}",
            quoted(text)
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn check_by(by: f64) -> Result<()> {
    if by == 0.0 || BY.contains(&by) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "by is {by:?}; it must be from 0.001 to 1e15, or 0"
    )))
}

/// Checks that a count such as `k` is from 1 to `most`.
pub(crate) fn check_count(what: &str, count: usize, most: usize) -> Result<()> {
    if (1..=most).contains(&count) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{what} is {count}; it must be from 1 to {most}"
    )))
}

/// Checks that a repeatable parameter was given at most `most` times.
pub(crate) fn check_repeats(what: &str, count: usize, most: usize) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{what} has {count} values; the limit is {most}"
    )))
}

/// Checks a time that may lie in the past or the future, such as when an item expires.
pub(crate) fn check_time(what: &str, unix_seconds: f64) -> Result<()> {
    // From the year 1 to the last days of 9999. Unix milliseconds since 1978 are beyond that.
    if (-62_135_596_800.0..=253_402_000_000.0).contains(&unix_seconds) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{what} is {unix_seconds:?}, which is not before the end of 9999 or not after the year 1; \
         give Unix seconds, not milliseconds, or RFC 3339"
    )))
}

pub(crate) fn check_seed(seed: u64) -> Result<()> {
    if seed < SEED_END {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "seed is {seed}; it must be below 2^53"
    )))
}
