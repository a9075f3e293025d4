//! The spellings of a time that are not ISO 8601, such as `Tue Jul 13 8:32 PM +0000 2021`.
//!
//! A time is cut into its date, clock and zone, so that the tables need not list every combination.

use std::str::FromStr;
use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};
use regex::Regex;

use self::DateOrder::{Dmy, Mdy, Ymd};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// Each layout of a date, in the letters of `strptime`, and the orders under which it is read.
const DATES: [(&[u8; 3], &[DateOrder]); 12] = [
    (b"Ymd", &[Dmy, Mdy, Ymd]),
    (b"dmY", &[Dmy]),
    (b"mdY", &[Mdy]),
    (b"dmy", &[Dmy]),
    (b"mdy", &[Mdy]),
    (b"ymd", &[Ymd]),
    (b"Ybd", &[Dmy, Mdy, Ymd]),
    (b"dbY", &[Dmy, Mdy, Ymd]),
    (b"bdY", &[Dmy, Mdy, Ymd]),
    (b"dby", &[Dmy, Mdy]),
    (b"bdy", &[Dmy, Mdy]),
    (b"ybd", &[Ymd]),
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
        let [
            _,
            date,
            hour,
            minute,
            second,
            fraction,
            milliseconds,
            half,
            zone,
            year,
        ] = std::array::from_fn(|group| parts.get(group).map(|found| found.as_str()));
        let clock = read_clock([hour, minute, second], fraction.or(milliseconds), half)?;
        let mut time = Self::default();
        time.read_date(date?, year, clock)?;
        time.read_zone(zone.unwrap_or_default())?;
        Some(time)
    }

    /// Tries every layout, since a date that fits two of them is ambiguous.
    fn read_date(&mut self, text: &str, year: Option<&str>, clock: Time) -> Option<()> {
        let words = text.split([' ', '/', '-', '.', ',']).chain(year);
        let words: Vec<&str> = words.filter_map(date_word).collect();
        let fields = match words[..] {
            [first, second, third] => [first, second, third],
            [compact] if compact.len() == 8 && digits::<u32>(compact).is_some() => {
                [compact.get(..4)?, compact.get(4..6)?, compact.get(6..)?]
            }
            _ => return None,
        };
        for (layout, orders) in DATES {
            if let Some(date) = date_in(layout, fields) {
                for order in orders {
                    self.locals[*order as usize] = Some(date.to_datetime(clock));
                }
            }
        }
        let is_dotted = text.contains('.') && fields[2].len() == 4;
        let names_month = fields
            .iter()
            .any(|field| field.contains(char::is_alphabetic));
        self.is_usually_day_first = is_dotted || names_month;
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
                if *self.offset.get_or_insert(offset) != offset {
                    return None;
                }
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

/// `half` is AM or PM.
fn read_clock(
    fields: [Option<&str>; 3],
    fraction: Option<&str>,
    half: Option<&str>,
) -> Option<Time> {
    let [hour, minute, second] = fields.map(|field| digits::<i8>(field.unwrap_or("0")));
    let hour = match (hour?, half) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) if half.eq_ignore_ascii_case("am") => hour % 12,
        (hour @ 1..=12, Some(_)) => hour % 12 + 12,
        _ => return None,
    };
    // Unix time has no leap second.
    let second = if second? == 60 { 59 } else { second? };
    let fraction = fraction.unwrap_or("0");
    let missing_digits = 9_usize.checked_sub(fraction.len())?;
    let nanoseconds = digits::<i32>(fraction)? * 10_i32.pow(missing_digits as u32);
    Time::new(hour, minute?, second, nanoseconds).ok()
}

/// `strptime` will not do: it takes `21` for the year 21, and each layout that fails costs it an
/// allocated error.
fn date_in(layout: &[u8; 3], fields: [&str; 3]) -> Option<Date> {
    let mut year = 0;
    let mut month = 0;
    let mut day = 0;
    for (letter, field) in layout.iter().zip(fields) {
        match (letter, field.len()) {
            (b'Y', 4) => year = digits(field)?,
            (b'y', 2) => {
                let short: i16 = digits(field)?;
                year = short + if short < 69 { 2000 } else { 1900 };
            }
            (b'b', _) => month = index_of_name(field, &MONTHS)? as i8 + 1,
            (b'm', ..=2) => month = digits(field)?,
            (b'd', ..=2) => day = digits(field)?,
            _ => return None,
        }
    }
    Date::new(year, month, day).ok()
}

/// Parses a number that has no sign.
fn digits<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// Finds a name by its first three letters or more, such as `Sept`.
fn index_of_name(word: &str, names: &[&str]) -> Option<usize> {
    if word.len() < 3 || !word.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let mut starts = names.iter().map(|name| name.get(..word.len()));
    starts.position(|start| start.is_some_and(|start| start.eq_ignore_ascii_case(word)))
}

/// Leaves out a weekday, and the ending of `13th`.
fn date_word(word: &str) -> Option<&str> {
    if word.is_empty() || index_of_name(word, &WEEKDAYS).is_some() {
        return None;
    }
    let day = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|end| word.strip_suffix(end))
        .filter(|day| day.len() <= 2);
    Some(day.unwrap_or(word))
}

/// Reads `+2`, `-05`, `+0530` or `+05:30`.
pub(super) fn parse_offset(text: &str) -> Option<Offset> {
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
