//! Takes apart a time that is not ISO 8601, such as `Tue Jul 13 8:32 PM +0000 2021`.
//!
//! jiff reads the clock and checks the date. Its `strptime` will not do for the whole: it needs a
//! pattern for each order and spelling of the parts, and trying them in turn is slow.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];
#[rustfmt::skip]
const WEEKDAYS: [&str; 7] = [
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday",
];

/// The parts of a time, in whatever order they came.
#[derive(Default)]
pub(super) struct TimeParts<'a> {
    numbers: Vec<&'a str>,
    month: Option<i8>,
    dotted: bool,
    clock: Option<Time>,
    afternoon: Option<bool>,
    pub offset: Option<Offset>,
    pub abbreviation: Option<&'a str>,
}

/// Splits `text` after its leading bytes of one class.
fn leading(text: &str, belongs: fn(&u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().take_while(belongs).count())
}

/// Fills an empty slot. Returns `None` for a part that comes twice, which makes the time invalid.
fn set_once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}

impl<'a> TimeParts<'a> {
    pub(super) fn scan(text: &'a str) -> Option<Self> {
        let mut parts = Self::default();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            rest = match next {
                '0'..='9' => parts.take_digits(rest)?,
                'a'..='z' | 'A'..='Z' => parts.take_word(rest)?,
                // Go prints the offset twice for a zone that has no abbreviation.
                '+' | '-'
                    if parts.clock.is_some() && (parts.offset.is_none() || parts.has_date()) =>
                {
                    let (offset, rest) = parse_offset(rest)?;
                    (*parts.offset.get_or_insert(offset) == offset).then_some(rest)?
                }
                // JavaScript names the zone after its offset.
                '(' if parts.offset.is_some() && rest.ends_with(')') => "",
                '/' | '-' | '.' | ',' | ':' => &rest[1..],
                _ if next.is_whitespace() => rest.trim_start(),
                _ => return None,
            };
        }
        Some(parts)
    }

    fn has_date(&self) -> bool {
        self.numbers.len() + usize::from(self.month.is_some()) == 3
    }

    fn take_digits(&mut self, text: &'a str) -> Option<&'a str> {
        let (digits, rest) = leading(text, u8::is_ascii_digit);
        // In a web server's log a colon also follows the year. Oracle and Db2 write a clock with dots.
        if digits.len() <= 2
            && (rest.starts_with(':') || (rest.starts_with('.') && self.has_date()))
        {
            let (clock, rest) = parse_clock(text)?;
            set_once(&mut self.clock, clock)?;
            return Some(rest);
        }
        self.dotted |= self.numbers.is_empty() && rest.starts_with('.');
        self.numbers.push(digits);
        let ordinal = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|end| rest.strip_prefix(end));
        (self.numbers.len() <= 3).then_some(ordinal.unwrap_or(rest))
    }

    fn take_word(&mut self, text: &'a str) -> Option<&'a str> {
        let (word, rest) = leading(text, u8::is_ascii_alphabetic);
        let lower = word.to_ascii_lowercase();
        let is_named = |name: &&str| lower.len() >= 3 && name.starts_with(&lower);
        match lower.as_str() {
            "t" | "at" => {}
            "am" | "pm" => set_once(&mut self.afternoon, lower == "pm")?,
            "z" | "ut" | "utc" | "gmt" => {
                let (offset, rest) = parse_offset(rest.trim_start()).unwrap_or((Offset::UTC, rest));
                return (*self.offset.get_or_insert(offset) == offset).then_some(rest);
            }
            _ if WEEKDAYS.iter().any(is_named) => {}
            _ => match MONTHS.iter().position(is_named) {
                Some(index) => set_once(&mut self.month, index as i8 + 1)?,
                None if self.clock.is_some()
                    && (3..=5).contains(&word.len())
                    && word == word.to_ascii_uppercase() =>
                {
                    set_once(&mut self.abbreviation, word)?;
                }
                None => return None,
            },
        }
        Some(rest)
    }

    /// Dates with dots or a month's name put the day before the year wherever they are in use.
    pub(super) fn is_usually_day_first(&self) -> bool {
        let year_is_last = self.numbers.last().is_some_and(|year| year.len() == 4);
        self.dotted && year_is_last || self.month.is_some()
    }

    /// The wall-clock time under each [`DateOrder`](super::DateOrder).
    pub(super) fn datetimes(&self) -> Option<[Option<DateTime>; 3]> {
        let clock = match (self.clock, self.afternoon) {
            (clock, None) => clock.unwrap_or(Time::midnight()),
            (Some(clock), Some(afternoon)) if (1..=12).contains(&clock.hour()) => {
                let hour = clock.hour() % 12 + if afternoon { 12 } else { 0 };
                clock.with().hour(hour).build().ok()?
            }
            _ => return None,
        };
        Some(self.dates()?.map(|date| Some(date?.to_datetime(clock))))
    }

    fn dates(&self) -> Option<[Option<Date>; 3]> {
        let small = |digits: &str| digits.parse::<i8>().ok().filter(|_| digits.len() <= 2);
        let date = |year: &str, month: Option<i8>, day: &str| {
            let year = match (year.len(), year.parse::<i16>().ok()?) {
                (4, year) => year,
                (2, year @ 70..) => 1900 + year,
                (2, year) => 2000 + year,
                _ => return None,
            };
            Date::new(year, month?, small(day)?).ok()
        };
        Some(match (self.month, &self.numbers[..]) {
            (None, &[year, month, day]) if year.len() == 4 => [date(year, small(month), day); 3],
            (None, &[a, b, c]) => [
                date(c, small(b), a),
                date(c, small(a), b),
                date(a, small(b), c),
            ],
            (month @ Some(_), &[year, day] | &[day, year]) if year.len() == 4 => {
                [date(year, month, day); 3]
            }
            (month @ Some(_), &[a, b]) => [date(b, month, a), date(b, month, a), date(a, month, b)],
            _ => return None,
        })
    }
}

/// Reads `9:05`, `09.05.30` or `09:05:30.25` from the front of `text`.
fn parse_clock(text: &str) -> Option<(Time, &str)> {
    let (hour, mut rest) = leading(text, u8::is_ascii_digit);
    let mark = rest.chars().next()?;
    let mut take_part = |marks: &[char]| {
        let (digits, after) = leading(rest.strip_prefix(marks)?, u8::is_ascii_digit);
        // SQL Server puts a colon before the milliseconds, of which it writes exactly three digits.
        let is_colon_fraction = marks.len() > 1 && rest.starts_with(':');
        let is_part = if is_colon_fraction {
            digits.len() == 3
        } else {
            !digits.is_empty()
        };
        is_part.then(|| rest = after).map(|()| digits)
    };
    let (minute, second) = (take_part(&[mark])?, take_part(&[mark]));
    let fraction = second.and_then(|_| take_part(&['.', ',', ':']));
    let clock = format!(
        "{hour:0>2}:{minute}:{}.{}",
        second.unwrap_or("00"),
        fraction.unwrap_or("0")
    );
    Some((clock.parse().ok()?, rest))
}

/// Reads `+2`, `-05`, `+0530` or `+05:30` from the front of `text`.
pub(crate) fn parse_offset(text: &str) -> Option<(Offset, &str)> {
    let (digits, rest) = leading(text.strip_prefix(['+', '-'])?, |byte| {
        byte.is_ascii_digit() || *byte == b':'
    });
    let (hours, minutes) = match digits.split_once(':') {
        Some((hours, rest)) => (hours, rest.strip_suffix(":00").unwrap_or(rest)),
        None if digits.len() == 4 => digits.split_at(2),
        None => (digits, "00"),
    };
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let offset = Offset::from_seconds(sign * (i32::from(hours) * 3_600 + i32::from(minutes) * 60));
    Some((offset.ok().filter(|_| hours <= 14 && minutes < 60)?, rest))
}
