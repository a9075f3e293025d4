//! The flags that say how to read a file, and which of its rows to use.

use encoding_rs::Encoding;

use super::values::number::Decimal;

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
