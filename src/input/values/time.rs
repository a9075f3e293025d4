//! Reads the time in a cell: a number, ISO 8601, or a date as people write it.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

use super::inference::Candidates;
use super::number::{self, Decimal};
use super::time_formats::{DateOrder, WrittenTime, parse_offset};
use crate::time::{cut_to_nanoseconds, system_now};

/// Unix time in 1973. Smaller numbers are more likely days, or seconds since some start.
const SMALLEST_UNIX_TIME: f64 = 1e8;
/// No later time is taken. Counting the steps up to one would overflow.
const LARGEST_SECONDS: f64 = 1e15;
/// A spreadsheet's number for 1970-01-01.
const EXCEL_EPOCH_DAYS: f64 = 25_569.0;

#[derive(clap::Args, Clone, Default)]
pub(crate) struct TimeOptions {
    /// The order of day, month and year in a date like 03/04/2021
    #[arg(long, value_name = "ORDER", requires = "time_column")]
    pub date_order: Option<DateOrder>,
    /// The zone of times that give no offset: Europe/Berlin, +05:30 or `local` [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone)]
    #[arg(allow_hyphen_values = true, requires = "time_column")]
    pub time_zone: Option<TimeZone>,
    /// What a time that is a bare number counts [default: Unix time, in the unit its size shows]
    #[arg(long, value_name = "UNIT", requires = "time_column")]
    pub time_unit: Option<TimeUnit>,
}

fn parse_zone(name: &str) -> Result<TimeZone, String> {
    if name.eq_ignore_ascii_case("utc") {
        Ok(TimeZone::UTC)
    } else if name == "local" {
        TimeZone::try_system().map_err(|error| error.to_string())
    } else if let Some(offset) = parse_offset(name) {
        Ok(TimeZone::fixed(offset))
    } else {
        TimeZone::get(name).map_err(|_| {
            "this machine knows no such zone; give one like Europe/Berlin, or +05:30".to_owned()
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TimeUnit {
    S,
    Ms,
    Us,
    Ns,
    Excel,
}

/// What is uncertain about a time, apart from the order of its date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeIssue {
    /// It has no zone, and was read as UTC.
    NoZone,
    /// It came twice or not at all because the clocks changed, and was read with the earlier offset.
    ClockChange,
    /// It was not read, since an abbreviation such as CST stands for several zones.
    ZoneAbbreviation,
    /// It was not read, since it is a number too small to be Unix time.
    SmallNumber,
    /// It was not read, since it is a number such as 1,250.
    DecimalMark,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ParsedTime {
    /// Unix seconds under each [`DateOrder`], in their order.
    pub candidates: Candidates,
    /// The order to assume if no other value shows it.
    pub default_order: Option<DateOrder>,
    pub issue: Option<TimeIssue>,
}

/// Reads a time. `mark` is the decimal mark to use for a number such as 1,250.
pub(crate) fn parse(text: &str, options: &TimeOptions, mark: Option<Decimal>) -> ParsedTime {
    let text = without_wrapping(text.trim());
    if let Some(seconds) = machine_written(text) {
        return ParsedTime::certain(Some(seconds));
    }
    // Each parser is slow to fail, so it gets only what could be its form.
    if !text.contains([':', '/'])
        && let Some(time) = parse_number(text, options, mark)
    {
        return time;
    }
    let text = &*cut_to_nanoseconds(text);
    let begins_with_year = text
        .bytes()
        .take(4)
        .all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-'));
    if begins_with_year && let Some(time) = parse_iso(text, options) {
        return time;
    }
    let Some(written) = WrittenTime::parse(text) else {
        return ParsedTime::default();
    };
    let zone = written.zone.as_ref().or(options.time_zone.as_ref());
    ParsedTime {
        default_order: written.is_usually_day_first.then_some(DateOrder::Dmy),
        ..to_instants(
            written.locals,
            written.offset,
            written.abbreviation.as_deref(),
            zone,
        )
    }
}

fn parse_number(text: &str, options: &TimeOptions, mark: Option<Decimal>) -> Option<ParsedTime> {
    let candidates = number::candidates(text);
    if candidates.is_empty() {
        return None;
    }
    let marked = || candidates.0[mark? as usize];
    Some(match candidates.unique().or_else(marked) {
        Some(number) => from_number(text, number, options),
        None if options.time_unit.is_none() => ParsedTime::unreadable(TimeIssue::SmallNumber),
        None => ParsedTime::unreadable(TimeIssue::DecimalMark),
    })
}

fn parse_iso(text: &str, options: &TimeOptions) -> Option<ParsedTime> {
    let iso = Pieces::parse(text).ok()?;
    // A zone in brackets is not looked up, so such a time must have an offset too.
    if iso.offset().is_none() && text.contains('[') {
        return None;
    }
    let local = iso.date().to_datetime(iso.time().unwrap_or_default());
    Some(match iso.to_numeric_offset() {
        Some(offset) => ParsedTime::certain(offset.to_timestamp(local).ok().map(seconds)),
        None => to_instants([Some(local); 3], None, None, options.time_zone.as_ref()),
    })
}

/// Takes off a log's brackets, .NET's `/Date(…)/`, and the monotonic clock that Go prints last.
fn without_wrapping(text: &str) -> &str {
    if let Some(inner) = text
        .strip_prefix("/Date(")
        .and_then(|rest| rest.strip_suffix(")/"))
    {
        // The milliseconds are in UTC, whatever offset follows them.
        return inner.split(['+', '-']).next().unwrap_or(inner);
    }
    if text.starts_with('[') && text.ends_with(']') && text.contains(':') {
        return &text[1..text.len() - 1];
    }
    match memchr::memchr(b'=', text.as_bytes()) {
        Some(at) => text[..at].strip_suffix(" m").unwrap_or(text),
        None => text,
    }
}

/// A fast path for the two forms that large logs have: `13/Jul/2021:13:32:00 -0700`, and ISO 8601 in UTC.
fn machine_written(text: &str) -> Option<f64> {
    match text.as_bytes() {
        [_, _, b'/', _, _, _, b'/', _, _, _, _, b':', ..] => {
            Timestamp::strptime("%d/%b/%Y:%T %z", text).ok()
        }
        [_, _, _, _, b'-', .., b'Z'] => text.parse().ok(),
        _ => None,
    }
    .map(seconds)
}

impl ParsedTime {
    fn unreadable(issue: TimeIssue) -> Self {
        Self {
            issue: Some(issue),
            ..Self::default()
        }
    }

    fn certain(unix_seconds: Option<f64>) -> Self {
        Self {
            candidates: Candidates::certain(unix_seconds),
            ..Self::default()
        }
    }
}

fn seconds(instant: Timestamp) -> f64 {
    instant.as_duration().as_secs_f64()
}

fn from_number(text: &str, number: f64, options: &TimeOptions) -> ParsedTime {
    let local = |datetime| to_instants([datetime; 3], None, None, options.time_zone.as_ref());
    let per_second = match options.time_unit {
        Some(TimeUnit::S) => 1.0,
        Some(TimeUnit::Ms) => 1e3,
        Some(TimeUnit::Us) => 1e6,
        Some(TimeUnit::Ns) => 1e9,
        Some(TimeUnit::Excel) => {
            let milliseconds = ((number - EXCEL_EPOCH_DAYS) * 86_400e3).round() as i64;
            let wall_clock = Timestamp::from_millisecond(milliseconds).ok();
            return local(wall_clock.map(|instant| Offset::UTC.to_datetime(instant)));
        }
        None => match compact_datetime(text, system_now) {
            Some(datetime) => return local(Some(datetime)),
            None if number < SMALLEST_UNIX_TIME => {
                return ParsedTime::unreadable(TimeIssue::SmallNumber);
            }
            // 1e11 seconds is the year 5138, so a larger number must be in a smaller unit.
            None => [1.0, 1e3, 1e6]
                .into_iter()
                .find(|unit| number / unit < 1e11)
                .unwrap_or(1e9),
        },
    };
    ParsedTime::certain(
        Some(number / per_second).filter(|seconds| seconds.abs() <= LARGEST_SECONDS),
    )
}

/// Reads 20210710, and the same with hours, minutes, seconds or milliseconds after it. Only the
/// form of ten digits is also a plausible Unix time (in 2033 to 2036), and is one once that is near.
pub(crate) fn compact_datetime(text: &str, now: fn() -> f64) -> Option<DateTime> {
    let is_far_ahead = |seconds: f64| seconds > now() + 86_400.0;
    let is_compact = text.starts_with("20")
        && match text.len() {
            8 | 12 | 14 | 17 => true,
            10 => text.parse().is_ok_and(is_far_ahead),
            _ => false,
        };
    if !is_compact || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let padded = format!("{text:0<17}");
    let date = &padded[..8];
    let clock = &padded[8..14];
    let milliseconds = &padded[14..];
    format!("{date}T{clock}.{milliseconds}").parse().ok()
}

/// Converts wall-clock times to instants, by their offset or else by the stated zone.
fn to_instants(
    locals: [Option<DateTime>; 3],
    offset: Option<Offset>,
    abbreviation: Option<&str>,
    stated_zone: Option<&TimeZone>,
) -> ParsedTime {
    let mut issue = None;
    let mut to_instant = |local: DateTime| {
        if let Some(offset) = offset {
            return offset.to_timestamp(local).ok();
        }
        let zone = stated_zone.cloned().unwrap_or(TimeZone::UTC);
        let ambiguous = zone.to_ambiguous_timestamp(local);
        if let Some(name) = abbreviation {
            let is_named =
                |instant: &Timestamp| zone.to_offset_info(*instant).abbreviation() == name;
            let instant = [ambiguous.earlier(), ambiguous.later()]
                .into_iter()
                .flatten()
                .find(is_named);
            if instant.is_none() {
                issue = Some(TimeIssue::ZoneAbbreviation);
            }
            return instant;
        }
        if stated_zone.is_none() {
            issue = Some(TimeIssue::NoZone);
        } else if ambiguous.is_ambiguous() {
            issue = Some(TimeIssue::ClockChange);
        }
        ambiguous.compatible().ok()
    };
    let instants = locals.map(|local| local.map(|local| to_instant(local).map(seconds)));
    // If the zone rules out one candidate, all are dropped: that is no evidence of the date's order.
    let candidates = if instants.contains(&Some(None)) {
        Candidates::default()
    } else {
        Candidates(instants.map(Option::flatten))
    };
    ParsedTime {
        candidates,
        default_order: None,
        issue,
    }
}
