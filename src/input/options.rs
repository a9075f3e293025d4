//! The flags that say how to read a file, and which of its rows to use.

use encoding_rs::Encoding;
use jiff::tz::TimeZone;

use super::values::{DateOrder, Decimal, TimeUnit, parse_offset};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reading (needed only where a file is ambiguous)")]
pub(crate) struct ReadOptions {
    /// Read an access log of Apache or nginx, combined or common. Its columns are client, user,
    /// time, method, request, status, bytes, referrer, agent and vhost
    #[arg(long, value_name = "FORMAT", help_heading = None)]
    pub(super) format: Option<LogFormat>,
    /// Use only the rows where COLUMN=VALUE, COLUMN!=VALUE, COLUMN~GLOB or COLUMN!~GLOB; repeatable
    #[arg(long = "where", value_name = "CONDITION", help_heading = None)]
    pub(super) conditions: Vec<String>,
    /// The character between fields, or `tab`
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    pub(super) delimiter: Option<u8>,
    /// Whether a quote at the start of a field encloses it (on) or is plain text (off)
    #[arg(long, value_name = "USE")]
    pub(super) quotes: Option<Switch>,
    /// Whether a backslash escapes what follows, and \N is null, as MySQL and PostgreSQL write
    #[arg(long, value_name = "USE")]
    pub(super) escapes: Option<Switch>,
    /// The names of the columns, in their order, for a table that has no header
    #[arg(
        long,
        value_name = "A,B,C",
        value_delimiter = ',',
        conflicts_with = "format"
    )]
    pub(super) columns: Vec<String>,
    /// Pass over this many lines at the start of each file
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    pub(super) skip_lines: u64,
    /// What a row further down is that looks like a header
    #[arg(long, value_name = "USE")]
    pub(super) later_headers: Option<LaterHeaders>,
    /// The encoding of files without a byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    pub(super) encoding: Option<&'static Encoding>,
    /// The decimal mark: is 1,234 over a thousand (point) or just over one (comma)?
    #[arg(long, value_name = "MARK")]
    pub(super) decimal: Option<Decimal>,
}

impl ReadOptions {
    /// The options that also hold for a second file of another kind, which has no flags of its own.
    pub(super) fn for_another_file(&self) -> Self {
        Self {
            decimal: self.decimal,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum LogFormat {
    #[value(alias = "common")]
    Combined,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Switch {
    On,
    Off,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum LaterHeaders {
    /// A header. Its rows are read if it has the wanted columns
    On,
    /// Data
    Off,
    /// The end of what is read from the file
    End,
}

#[derive(clap::Args, Clone, Default)]
pub(crate) struct TimeOptions {
    /// The order of day, month and year in a date like 03/04/2021
    #[arg(long, value_name = "ORDER", requires = "time_column")]
    pub(super) date_order: Option<DateOrder>,
    /// The zone of times that give no offset: Europe/Berlin, +05:30 or `local` [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone)]
    #[arg(allow_hyphen_values = true, requires = "time_column")]
    pub(super) time_zone: Option<TimeZone>,
    /// What a time that is a bare number counts [default: Unix time, in the unit its size shows]
    #[arg(long, value_name = "UNIT", requires = "time_column")]
    pub(super) time_unit: Option<TimeUnit>,
}

pub(super) fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one punctuation mark, such as ';', or `tab`"),
    }
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("give a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk")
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
