//! Durations and instants as people write them. Inside the crate an instant is Unix seconds.

pub(crate) mod json;

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;

use crate::error::{Error, Result, quoted};
use crate::limits::{CLOCK_SKEW_SECONDS, check_time};

/// A century: far from overflowing a Redis expiry, and longer than anyone means.
pub(crate) const LONGEST_SECONDS: f64 = 100.0 * 365.25 * 86_400.0;

/// Where a number may be a time or an age, one from here on is a time: 2001 or later. As an age it
/// would be over 31 years.
pub(crate) const EARLIEST_UNIX_TIME: f64 = 1e9;
/// How far ahead of now a search may begin.
const FURTHEST_AHEAD_SECONDS: f64 = 366.0 * 86_400.0;

/// A clock that moves only when told to. It stands in for Redis's clock in tests and simulations.
///
/// Clones share one time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<AtomicU64>);

impl ManualClock {
    /// A clock that stands at `unix_seconds`.
    pub fn new(unix_seconds: f64) -> Self {
        Self(Arc::new(AtomicU64::new(unix_seconds.to_bits())))
    }

    /// The time, in Unix seconds.
    pub fn now(&self) -> f64 {
        f64::from_bits(self.0.load(Ordering::SeqCst))
    }

    /// Moves the clock by `seconds`; backwards if that is negative.
    pub fn advance(&self, seconds: f64) {
        let moved = |bits| Some((f64::from_bits(bits) + seconds).to_bits());
        let _ = self
            .0
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, moved);
    }
}

/// This machine's own time, for use only where Redis's cannot be had.
pub(crate) fn system_now() -> f64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    since_epoch.unwrap_or_default().as_secs_f64()
}

/// Reads `90s`, `1h 30m`, `7d` or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration> {
    let text = text.trim();
    let seconds = match text.strip_suffix('s').unwrap_or(text).parse::<f64>() {
        Ok(seconds) => seconds,
        Err(_) if text.ends_with('M') => {
            return Err(Error::invalid(format!(
                "{} could be minutes or months; write m for minutes, or use days",
                quoted(text)
            )));
        }
        Err(_) => humantime::parse_duration(text)
            .map_err(|_| {
                Error::invalid(format!(
                    "{} is not a duration; write it like 90s, 10m, 1h or 7d",
                    quoted(text)
                ))
            })?
            .as_secs_f64(),
    };
    if !(0.0..=LONGEST_SECONDS).contains(&seconds) {
        return Err(Error::invalid(format!(
            "the duration {} is not between 0 and 100 years",
            quoted(text)
        )));
    }
    Ok(Duration::from_secs_f64(seconds))
}

/// Writes a duration in the largest unit that holds it exactly.
pub(crate) fn format_duration(duration: Duration) -> String {
    let seconds = duration.as_secs_f64();
    let (size, unit) = [(86_400.0, 'd'), (3_600.0, 'h'), (60.0, 'm')]
        .into_iter()
        .find(|(size, _)| seconds > 0.0 && seconds % size == 0.0)
        .unwrap_or((1.0, 's'));
    format!("{}{unit}", seconds / size)
}

/// Reads an RFC 3339 time or a number of Unix seconds.
pub(crate) fn parse_time(text: &str) -> Result<f64> {
    text.parse::<f64>()
        .ok()
        .or_else(|| {
            let instant: Timestamp = cut_to_nanoseconds(text).parse().ok()?;
            Some(instant.as_duration().as_secs_f64())
        })
        .ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a time; give Unix seconds or RFC 3339, like 2026-01-05T10:00:00Z",
                quoted(text)
            ))
        })
}

/// A time, or how long before now it was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Since {
    Time(f64),
    Ago(Duration),
}

impl Since {
    /// Reads a time or a duration. A bare number under a billion is that many seconds ago, and a
    /// larger one is Unix seconds. So is 0, the usual way to ask for everything.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let is_time = |number: &f64| *number == 0.0 || *number >= EARLIEST_UNIX_TIME;
        let time = match text.parse::<f64>() {
            Ok(number) => Some(number).filter(is_time),
            Err(_) => parse_time(text).ok(),
        };
        if let Some(time) = time {
            return check_time("the time", time).map(|()| Self::Time(time));
        }
        parse_duration(text).map(Self::Ago).map_err(|_| {
            Error::invalid(format!(
                "{} is neither a time, like 2026-01-05T10:00:00Z, nor how long ago, like 90m or 7d",
                quoted(text)
            ))
        })
    }

    /// Returns it as Unix seconds. A start that is years ahead is refused: it is most likely an age
    /// in milliseconds, and would select nothing. As `until`, such a time only means no end.
    pub(crate) fn resolve(self, field: &str, now: f64) -> Result<f64> {
        match self {
            Self::Ago(span) => Ok(now - span.as_secs_f64()),
            Self::Time(time) if !time.is_finite() => Err(Error::invalid(format!(
                "{field} is {time}, which is not a time"
            ))),
            Self::Time(time) if field != "until" && time > now + FURTHEST_AHEAD_SECONDS => {
                Err(Error::invalid(format!(
                    "{field} is {}, over a year from now; give seconds, not milliseconds",
                    format_time(time)
                )))
            }
            Self::Time(time) => Ok(time),
        }
    }
}

impl fmt::Display for Since {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            // As a number, so early a time would be read as an age.
            Self::Time(time) if (0.0..EARLIEST_UNIX_TIME).contains(&time) => {
                out.write_str(&format_time(time))
            }
            Self::Time(unix_seconds) => write!(out, "{unix_seconds}"),
            Self::Ago(span) => out.write_str(&format_duration(span)),
        }
    }
}

/// Drops the decimals of a second after the ninth. RFC 3339 allows any number, but jiff does not.
pub(crate) fn cut_to_nanoseconds(text: &str) -> Cow<'_, str> {
    for mark in memchr::memchr2_iter(b'.', b',', text.as_bytes()) {
        let start = mark + 1;
        let digits = text[start..].bytes().take_while(u8::is_ascii_digit).count();
        if digits > 9 {
            return [&text[..start + 9], &text[start + digits..]]
                .concat()
                .into();
        }
    }
    text.into()
}

/// Writes an instant as RFC 3339, to the millisecond.
pub(crate) fn format_time(unix_seconds: f64) -> String {
    Timestamp::from_millisecond((unix_seconds * 1e3).round() as i64)
        .unwrap_or(Timestamp::MAX)
        .to_string()
}

/// Checks that an event could have happened at `at`.
pub(crate) fn check_event_time(at: f64, now: f64) -> Result<()> {
    let latest = now + CLOCK_SKEW_SECONDS;
    if at > 0.0 && at <= latest {
        return Ok(());
    }
    let problem = if at > latest && at / 1e3 <= latest && at > 1e11 {
        "it looks like milliseconds; give Unix seconds".to_owned()
    } else if at > latest {
        format!("that is over 5 minutes after now, {}", format_time(now))
    } else {
        "it must be after 1970".to_owned()
    };
    Err(Error::invalid(format!("at is {at:?}: {problem}")))
}

/// The longest step of a watch, and the longest grace.
pub(crate) const WEEK_SECONDS: f64 = 7.0 * 86_400.0;

/// Checks the step of a watch. `field` is its name in the error.
pub(crate) fn check_step(field: &str, step: Duration) -> Result<()> {
    check_whole_seconds(field, step, 1.0..=WEEK_SECONDS, "1s to 7d, or none")
}

pub(crate) fn check_grace(span: Duration) -> Result<()> {
    check_whole_seconds("grace", span, 0.0..=WEEK_SECONDS, "0s to 7d, or none")
}

pub(crate) fn check_keep_history(span: Duration) -> Result<()> {
    check_whole_seconds(
        "keep_history",
        span,
        0.0..=LONGEST_SECONDS,
        "0s to 100 years",
    )
}

pub(crate) fn check_once_per(field: &str, window: Duration) -> Result<()> {
    check_whole_seconds(
        field,
        window,
        1.0..=LONGEST_SECONDS,
        "1s to 100 years, or none",
    )
}

fn check_whole_seconds(
    field: &str,
    span: Duration,
    range: RangeInclusive<f64>,
    in_words: &str,
) -> Result<()> {
    if span.subsec_nanos() == 0 && range.contains(&span.as_secs_f64()) {
        return Ok(());
    }
    let span = format_duration(span);
    Err(Error::invalid(format!(
        "{field} is {span}; give whole seconds, from {in_words}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_back_as_written() {
        for text in ["90s", "10m", "1h", "7d", "1.5s", "0s", "34.657359028s"] {
            assert_eq!(format_duration(parse_duration(text).unwrap()), text);
        }
        assert_eq!(parse_duration("1h 30m").unwrap().as_secs(), 5_400);
        assert_eq!(parse_duration("250ms").unwrap().as_millis(), 250);
        assert_eq!(parse_duration("60").unwrap().as_secs(), 60);
    }

    #[test]
    fn impossible_durations_are_refused() {
        for text in ["", "s", "-1", "inf", "NaN", "1e300", "soon", "10M", "999y"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn times_are_read_in_both_spellings() {
        assert_eq!(parse_time("1970-01-01T01:00:00.5+01:00").unwrap(), 0.5);
        assert_eq!(parse_time("1700000000").unwrap(), 1.7e9);
        assert!(parse_time("2026-01-05 10:00").is_err());
        assert_eq!(format_time(1.7e9), "2023-11-14T22:13:20Z");
    }

    #[test]
    fn a_bare_number_is_an_age_or_a_time_by_its_size() {
        let now = 1.8e9;
        let resolved = |text| Since::parse(text)?.resolve("since", now);
        for (text, time) in [
            ("3600", now - 3_600.0),
            ("1h", now - 3_600.0),
            ("0s", now),
            ("0", 0.0),
            ("1700000000", 1.7e9),
            ("1970-01-01T01:00:00Z", 3_600.0),
        ] {
            assert_eq!(resolved(text).unwrap(), time, "{text}");
        }
        // A time, and an age of 30 days.
        for text in ["1700000000000", "2592000000"] {
            let message = resolved(text).unwrap_err().to_string();
            assert!(message.contains("milliseconds"), "{message}");
        }
        for text in ["-5", "NaN", "inf", "", "soon"] {
            assert!(resolved(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_time_may_have_any_number_of_decimals() {
        let time = parse_time("1970-01-01T01:00:00.2500000000009+01:00");
        assert_eq!(time.unwrap(), 0.25);
        assert!(parse_time("1970-01-01T00:00:00.2500000000009xZ").is_err());
    }

    #[test]
    fn event_times_are_bounded_on_both_sides() {
        let now = 1.8e9;
        assert!(check_event_time(now + 300.0, now).is_ok());
        for at in [now + 301.0, 0.0, -5.0, f64::NAN, f64::INFINITY] {
            assert!(check_event_time(at, now).is_err(), "{at}");
        }
        let message = check_event_time(1.7e12, now).unwrap_err().to_string();
        assert!(message.contains("milliseconds"), "{message}");
    }
}
