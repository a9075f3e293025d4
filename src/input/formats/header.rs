//! Finds the header of delimited text, and with it the delimiter.
//!
//! A sniffer such as `csv-nose` will not do: it needs a sample of rows, which a pipe may be slow to
//! send, and it cannot use the best evidence, the names of the wanted columns.

use super::lines::{Line, Lines};
use super::split::{Dialect, MOST_COLUMNS, Splitter};
use crate::input::columns::find_name;
use crate::input::error::{NOT_UTF8, ReadError};
use crate::input::options::{Switch, parse_delimiter};
use crate::input::source::Input;
use crate::input::values::number::looks_numeric;

const NOT_A_TABLE: &str = "this is not CSV, TSV or JSON in UTF-8; if it is in another encoding, such as utf-16le, give --encoding";
const NO_HEADER: &str = "if there is no header, name the columns with --columns A,B,C; if it is over 50 lines down, give --skip-lines";

/// A record, read as a header in one dialect.
pub(super) struct Header {
    pub dialect: Dialect,
    pub names: Vec<String>,
    line: u64,
    line_count: usize,
    is_utf8: bool,
    score: Score,
}

/// How well a record serves as the header. More is better, and the first field counts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// How many of the wanted columns it names.
    wanted: usize,
    /// How many of its columns have a name.
    named: usize,
}

pub(super) struct HeaderSearch<'a> {
    input: &'a Input,
    /// The delimiter, if the flag or the file has stated it.
    pub delimiter: Option<u8>,
    /// The lines so far that were neither blank nor the header.
    pub titles: Vec<Line>,
    /// The title that came nearest to being the header, for the error if there is none.
    nearest: Option<Header>,
}

impl<'a> HeaderSearch<'a> {
    pub(super) fn new(input: &'a Input) -> Self {
        Self {
            input,
            delimiter: input.options.delimiter,
            titles: Vec::new(),
            nearest: None,
        }
    }

    /// Takes the next line, and returns the header if that begins there.
    pub(super) fn try_line(&mut self, lines: &mut Lines) -> Result<Option<Header>, ReadError> {
        let mut header = self.peek(lines)?;
        let stated_names = &self.input.options.columns;
        if !stated_names.is_empty()
            && let Some(first_row) = header
        {
            return Ok(Some(Header {
                names: stated_names.clone(),
                ..first_row
            }));
        }
        let Some(line) = lines.next_nonblank()? else {
            return Ok(None);
        };
        if let Some(stated) = excel_delimiter(&line.text()) {
            self.delimiter = self.input.options.delimiter.or(Some(stated));
        } else if let Some(found) = header.take_if(|header| self.names_all(header)) {
            return self.accept(found, line, lines).map(Some);
        } else if header.as_ref().is_none_or(|header| header.score.named > 0) {
            self.titles.push(line);
            self.nearest = better(self.nearest.take(), header);
        }
        Ok(None)
    }

    /// Takes the rest of a header whose first line has been taken.
    fn accept(
        &mut self,
        header: Header,
        first: Line,
        lines: &mut Lines,
    ) -> Result<Header, ReadError> {
        for _ in 1..header.line_count {
            lines.next()?;
        }
        // A title may hold the very name of a wanted column, with the header below it.
        if let Some(below) = self.peek(lines)?
            && below.score > header.score
            && (below.score.wanted > 0 || !is_data(&below))
            && let Some(next) = lines.next_nonblank()?
        {
            self.titles.push(first);
            return self.accept(below, next, lines);
        }
        if !header.is_utf8 && self.input.columns.keeps_others {
            return Err(ReadError::AtLine(header.line, NOT_UTF8.to_owned()));
        }
        // With no column to look for, any line would pass.
        if self.input.columns.names.is_empty() && is_data(&header) {
            return Err(data_for_header(&header));
        }
        Ok(header)
    }

    fn names_all(&self, header: &Header) -> bool {
        header.score.wanted == self.input.columns.names.len() && header.score.named > 0
    }

    /// Whether the header follows the next line, which is then only a remark.
    pub(super) fn header_follows(&self, lines: &mut Lines) -> Result<bool, ReadError> {
        let first = lines.next_nonblank()?;
        let second = self.peek(lines)?;
        lines.put_back(Vec::from_iter(first));
        Ok(second.is_some_and(|header| {
            header.score.wanted > 0 && self.names_all(&header) && !header.names[0].starts_with('#')
        }))
    }

    /// Why no line was the header, unless there were no lines.
    pub(super) fn failure(self) -> Option<ReadError> {
        let first = self.titles.first()?;
        let is_text = |header: &Header| !header.names.iter().any(|name| name.contains('\0'));
        let Some(header) = self.nearest.filter(is_text) else {
            return Some(ReadError::AtLine(first.number, NOT_A_TABLE.to_owned()));
        };
        if !header.is_utf8 {
            return Some(ReadError::AtLine(header.line, NOT_UTF8.to_owned()));
        }
        if header.score.wanted == 0 && is_data(&header) {
            return Some(data_for_header(&header));
        }
        let unknown = self.input.columns.locate(&header.names).err()?;
        if header.score.wanted > 0 {
            return Some(unknown);
        }
        Some(ReadError::NoWantedColumn(Box::new(unknown), NO_HEADER))
    }

    /// Splits the next record with the delimiter that suits the wanted columns best.
    fn peek(&self, lines: &mut Lines) -> Result<Option<Header>, ReadError> {
        let options = &self.input.options;
        let Some(line) = lines.next_nonblank()? else {
            return Ok(None);
        };
        let text = line.text().into_owned();
        let number = line.number;
        let is_utf8 = str::from_utf8(&line.bytes).is_ok();
        lines.put_back(vec![line]);
        let mut best = None;
        for delimiter in self.delimiter.map_or(b",;\t|".to_vec(), |one| vec![one]) {
            let delimiter = char::from(delimiter);
            let escapes = options.escapes == Some(Switch::On);
            // Between tabs a database quotes nothing, unless it was told to quote the header too.
            let usually_quotes = !escapes || delimiter != '\t' || text.starts_with('"');
            let quotes = options
                .quotes
                .map_or(usually_quotes, |quotes| quotes == Switch::On);
            let mut dialect = Dialect {
                delimiter,
                skips_spaces: true,
                quotes,
                escapes,
            };
            let Some(record) = dialect.next_record(lines, MOST_COLUMNS)? else {
                break;
            };
            let line_count = record.lines.len();
            lines.put_back(record.lines);
            let Ok(record) = record.text else { continue };
            let names = names_of(&Splitter::new(dialect).split(&record));
            if names.len() > MOST_COLUMNS {
                continue;
            }
            let spaced = text.matches(&format!("{delimiter} ")).count();
            dialect.skips_spaces = names.len() > 1 && spaced + 1 >= names.len();
            let named = names.iter().filter(|name| !name.is_empty()).count();
            let found = if options.columns.is_empty() {
                let wanted = self.input.columns.names.iter();
                wanted
                    .filter(|name| !find_name(name, &names).is_empty())
                    .count()
            } else {
                usize::from(names.len() == options.columns.len())
            };
            let header = Some(Header {
                dialect,
                names,
                line: number,
                line_count,
                is_utf8,
                score: Score {
                    wanted: found,
                    named,
                },
            });
            // A line of nothing but delimiters is a blank row, whatever the other dialects see.
            if named == 0 {
                return Ok(header);
            }
            best = better(best, header);
        }
        Ok(best)
    }
}

pub(super) fn names_of(fields: &[&str]) -> Vec<String> {
    fields.iter().map(|field| field.trim().to_owned()).collect()
}

/// Whether at least half of the names are numbers or dates.
fn is_data(header: &Header) -> bool {
    let numeric = header.names.iter().filter(|name| looks_numeric(name));
    2 * numeric.count() >= header.score.named
}

fn data_for_header(header: &Header) -> ReadError {
    ReadError::AtLine(
        header.line,
        format!("this looks like data, and not like a header; {NO_HEADER}"),
    )
}

/// The header with the higher score, or the first if they tie.
fn better(first: Option<Header>, second: Option<Header>) -> Option<Header> {
    [second, first]
        .into_iter()
        .flatten()
        .max_by_key(|header| header.score)
}

/// Reads Excel's `sep=;` line.
fn excel_delimiter(line: &str) -> Option<u8> {
    let line = line.trim_start_matches('"').to_ascii_lowercase();
    let (mark, padding) = line.strip_prefix("sep=")?.split_at_checked(1)?;
    parse_delimiter(mark)
        .ok()
        .filter(|_| !padding.contains(char::is_alphanumeric))
}
