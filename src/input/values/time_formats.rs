//! The spellings of a time that are not ISO 8601, such as `Tue Jul 13 8:32 PM +0000 2021`.
//!
//! A time is cut into its date, clock and zone, so that the tables need not list every combination.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};
use regex::Regex;

use super::DateOrder::{self, Dmy, Mdy, Ymd};

/// Each format of a date, with `/` for any separator, and the orders under which it is read.
const DATES: [(&str, &[DateOrder]); 13] = [
    ("%Y/%m/%d", &[Dmy, Mdy, Ymd]),
    ("%Y%m%d", &[Dmy, Mdy, Ymd]),
    ("%d/%m/%Y", &[Dmy]),
    ("%m/%d/%Y", &[Mdy]),
    ("%d/%m/%y", &[Dmy]),
    ("%m/%d/%y", &[Mdy]),
    ("%y/%m/%d", &[Ymd]),
    ("%Y/%b/%d", &[Dmy, Mdy, Ymd]),
    ("%d/%b/%Y", &[Dmy, Mdy, Ymd]),
    ("%b/%d/%Y", &[Dmy, Mdy, Ymd]),
    ("%d/%b/%y", &[Dmy, Mdy]),
    ("%b/%d/%y", &[Dmy, Mdy]),
    ("%y/%b/%d", &[Ymd]),
];
const OFFSETS: [&str; 3] = ["%z", "%:z", "%:::z"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];
#[rustfmt::skip]
const WEEKDAYS: [&str; 7] = [
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday",
];

/// Oracle and Db2 write a clock with dots, SQL Server a colon before the milliseconds, JavaScript
/// the zone's name in brackets, and `date` the year last.
static PARTS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ (?<date> .{6,}? )
        (?: (?: [\ ,:T-] | at )+
            (?<hour> [0-9]{1,2} ) [:.] (?<minute> [0-9]{2} )
            (?: [:.] (?<second> [0-9]{2} ) (?: [.,] (?<fraction> [0-9]+ ) | : (?<milliseconds> [0-9]{3} ) )? )?
            (?: \ * (?<half> [AaPp][Mm] ) )?
            (?<zone> [\ +A-Z-] [^(]*? )?? (?: \( .* \) )?
            (?: \ + (?<year> [0-9]{4} ) )?
        )? $";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct WrittenTime {
    /// The wall-clock time under each [`DateOrder`].
    pub locals: [Option<DateTime>; 3],
    /// Dates with dots or a month's name put the day before the year wherever they are in use.
    pub is_usually_day_first: bool,
    pub offset: Option<Offset>,
    pub zone: Option<TimeZone>,
    pub abbreviation: Option<String>,
}

impl WrittenTime {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.replace(char::is_whitespace, " ");
        let parts = PARTS.captures(&text)?;
        let part = |name| parts.name(name).map(|found| found.as_str());
        let clock = format!(
            "{}:{}:{}.{}{}",
            part("hour").unwrap_or("0"),
            part("minute").unwrap_or("00"),
            part("second").unwrap_or("00"),
            part("fraction").or(part("milliseconds")).unwrap_or("0"),
            part("half").unwrap_or_default(),
        );
        let format = if part("half").is_some() {
            "%I:%M:%S%.f%p"
        } else {
            "%H:%M:%S%.f"
        };
        let clock = Time::strptime(format, clock).ok()?;
        let mut time = Self::default();
        time.read_date(part("date")?, part("year"), clock)?;
        time.read_zone(part("zone").unwrap_or_default())?;
        Some(time)
    }

    fn read_date(&mut self, text: &str, year: Option<&str>, clock: Time) -> Option<()> {
        let words = text.split([' ', '/', '-', '.', ',']).chain(year);
        let words: Vec<&str> = words.filter_map(date_word).collect();
        let date = words.join("/");
        // jiff would take `21` for the year 21, and `1` for 2001. A format that fails is also slow.
        let fits = |(field, word): (&str, &&str)| match field {
            "%Y" => word.len() == 4,
            "%y" => word.len() == 2,
            "%Y%m%d" => word.len() == 8,
            "%b" => word.len() == 3,
            _ => word.len() <= 2,
        };
        for (format, orders) in DATES {
            if format.split('/').zip(&words).all(fits)
                && let Ok(date) = Date::strptime(format, &date)
            {
                for order in orders {
                    self.locals[*order as usize] = Some(date.to_datetime(clock));
                }
            }
        }
        let is_dotted = text.contains('.') && words.last()?.len() == 4;
        self.is_usually_day_first = is_dotted || date.contains(char::is_alphabetic);
        Some(())
    }

    fn read_zone(&mut self, text: &str) -> Option<()> {
        for word in text.split_whitespace() {
            let utc = ["UTC", "GMT", "UT", "Z", "utc", "gmt", "z"]
                .iter()
                .find_map(|name| word.strip_prefix(name));
            if utc == Some("") {
                self.zone = Some(TimeZone::UTC);
            } else if let Some(offset) = parse_offset(utc.unwrap_or(word)) {
                // Go prints the offset twice for a zone that has no abbreviation.
                (*self.offset.get_or_insert(offset) == offset).then_some(())?;
            } else if word.contains('/') {
                self.zone = Some(TimeZone::get(word).ok()?);
            } else if (3..=5).contains(&word.len())
                && word.bytes().all(|byte| byte.is_ascii_uppercase())
            {
                self.abbreviation = Some(word.to_owned());
            } else {
                return None;
            }
        }
        Some(())
    }
}

/// A word as [`DATES`] spells it: `Sept` is `Sep`, `13th` is `13`, and a weekday is nothing.
fn date_word(word: &str) -> Option<&str> {
    let is_named = |name: &&str| {
        word.len() >= 3
            && name
                .get(..word.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    if word.is_empty() || WEEKDAYS.iter().any(is_named) {
        return None;
    }
    if MONTHS.iter().any(is_named) {
        return word.get(..3);
    }
    let day = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|end| word.strip_suffix(end));
    Some(day.unwrap_or(word))
}

/// Reads `+2`, `-05`, `+0530` or `+05:30`.
pub(crate) fn parse_offset(text: &str) -> Option<Offset> {
    let (sign, digits) = text.split_at_checked(1)?;
    let padding = if digits.split(':').next()?.len() == 1 {
        "0"
    } else {
        ""
    };
    let text = [sign, padding, digits].concat();
    let offset = OFFSETS
        .iter()
        .find_map(|format| BrokenDownTime::parse(format, &text).ok()?.offset());
    offset.filter(|offset| offset.seconds().abs() < 15 * 3_600)
}
