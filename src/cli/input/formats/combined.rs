//! The rows of an access log in the combined or the common format, as Apache and nginx write it:
//!
//! `client ident user [time] "request" status bytes "referrer" "agent"`

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;

use memchr::{memchr, memchr_iter, memchr2};

use super::Format;
use crate::cli::input::buffer::Buffer;
use crate::cli::input::columns::{Columns, Schema, find_name};
use crate::cli::input::error::ReadError;
use crate::cli::input::row::{CellType, Row};
use crate::cli::input::values::RowSink;
use crate::cli::input::{ROW_BYTES, TOO_LONG};

#[rustfmt::skip]
const NAMES: [&str; 10] = [
    "client", "user", "time", "method", "request", "status", "bytes", "referrer", "agent", "vhost",
];
const NOT_A_LOG: &str = r#"it does not begin as `client - user [time] "request"`"#;
const CUT_SHORT: &str = "it is cut short";
const NOT_ESCAPED: &str = "a quote within a field is not escaped";
const RUN_TOGETHER: &str =
    "it runs into another line, as when a file without a last line end is joined to the next";

pub(super) struct Combined {
    buffer: Buffer,
    schema: Rc<Schema>,
}

impl Combined {
    pub(super) fn new(buffer: Buffer, columns: &Columns) -> Result<Self, ReadError> {
        let mut names = NAMES.map(str::to_owned).to_vec();
        let is_wanted = |name: &String| !find_name(name, &names[9..]).is_empty();
        // `vhost` is not part of the format, so a row has it only where it is asked for.
        if !columns.names.iter().any(is_wanted) {
            names.pop();
        }
        let wanted = Schema::locate(&names, columns)?;
        let schema = Rc::new(Schema::new(names, wanted, columns, Schema::LOG_NULL));
        Ok(Self { buffer, schema })
    }

    fn row(&self, line: &Line, length: usize, keeps_others: bool) -> Row {
        let mut row = Row::new(&self.schema, length);
        #[rustfmt::skip]
        let fields = [
            line.client, line.user, line.time, line.method, line.target, line.status, line.bytes,
            line.referrer.unwrap_or_default(), line.agent, line.vhost,
        ];
        let is_used = |index| self.schema.wanted.contains(&Some(index));
        for (index, field) in fields.into_iter().enumerate().take(self.schema.names.len()) {
            match field {
                b"" | b"-" | b"\"\"" => row.push("", CellType::Null),
                _ if !keeps_others && !is_used(index) => row.push("", CellType::Null),
                _ => row.push(&unescape(field), CellType::Text),
            }
        }
        row
    }
}

impl Format for Combined {
    fn read(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        sink.may_have_totals = false;
        let mut had_referrer = false;
        let mut doubts_client = self.schema.wanted.contains(&Some(0));
        while let Some(length) = self.buffer.peek_nonblank_line()? {
            let number = self.buffer.line();
            self.buffer.refuse_gzip()?;
            let row = match Line::parse(&self.buffer.unread()[..length]) {
                _ if length > ROW_BYTES => Err(TOO_LONG),
                // A combined line that is cut within `bytes` is a whole line of the common format.
                Ok(line)
                    if had_referrer && line.referrer.is_none() && self.buffer.is_last(length) =>
                {
                    Err(CUT_SHORT)
                }
                Ok(line) => {
                    had_referrer = line.referrer.is_some();
                    if line.has_several_clients && std::mem::take(&mut doubts_client) {
                        sink.note(&format!(
                            "line {number} has several addresses in front; the client is taken to be {}",
                            unescape(line.client)
                        ))?;
                    }
                    Ok(self.row(&line, length, sink.input.columns.keeps_others))
                }
                Err(problem) => Err(problem),
            };
            if row.is_err() && self.buffer.is_last(length) {
                sink.ends_within(number)?;
            }
            sink.push(number, row.map_err(str::to_owned))?;
            self.buffer.skip_line()?;
        }
        Ok(())
    }
}

/// Whether a line has the time and request of an access log: `[17/May/2015:10:05:03 +0000] "`.
pub(super) fn is_access_log(line: &[u8]) -> bool {
    memchr_iter(b'[', line).any(|at| {
        jiff::fmt::strtime::BrokenDownTime::parse_prefix("[%d/%b/%Y:%T %z] \"", &line[at..]).is_ok()
    })
}

/// The fields of one line, with their escapes.
#[derive(Default)]
struct Line<'a> {
    vhost: &'a [u8],
    client: &'a [u8],
    has_several_clients: bool,
    user: &'a [u8],
    time: &'a [u8],
    method: &'a [u8],
    target: &'a [u8],
    status: &'a [u8],
    bytes: &'a [u8],
    /// `None` in the common format.
    referrer: Option<&'a [u8]>,
    agent: &'a [u8],
}

impl<'a> Line<'a> {
    fn parse(text: &'a [u8]) -> Result<Self, &'static str> {
        let text = text.trim_ascii();
        let close = find_time_end(text).ok_or(NOT_A_LOG)?;
        let open = memchr::memrchr(b'[', &text[..close]).ok_or(NOT_A_LOG)?;
        let (front, mut rest) = (&text[..open], &text[close + 2..]);
        if front.contains(&0) {
            return Err(
                "it has zeros in front, as in a tar archive; unpack that, or pipe it through `tar -xOf`",
            );
        }
        let is_time = |at: usize| matches!(front[at + 1..], [b'0'..=b'3', b'0'..=b'9', b'/', ..]);
        let has_second_time = memchr_iter(b']', rest).any(|at| rest[at..].starts_with(b"] \""));
        if memchr_iter(b'[', front).any(is_time) || (has_second_time && is_access_log(rest)) {
            return Err(RUN_TOGETHER);
        }
        let mut line = Self {
            time: &text[open + 1..close],
            ..Self::default()
        };
        line.take_front(front.strip_suffix(b" ").unwrap_or(front))
            .ok_or(NOT_A_LOG)?;
        line.take_request(take_quoted(&mut rest)?);
        line.status = take_number(&mut rest, 3..=3)?;
        line.bytes = take_number(&mut rest, 1..=20)?;
        // Some servers leave out the quotes around `-`.
        let take_header = |rest: &mut &'a [u8]| match rest.starts_with(b"\"") {
            true => take_quoted(rest),
            false => match take_word(rest) {
                b"-" => Ok(&[][..]),
                b"" => Err(CUT_SHORT),
                _ => Err("its referrer is not followed by a quoted user agent"),
            },
        };
        if rest.starts_with(b"\"") || rest.starts_with(b"- \"") {
            line.referrer = Some(take_header(&mut rest)?);
            line.agent = take_header(&mut rest)?;
            let is_url =
                |text: &[u8]| text.starts_with(b"http://") || text.starts_with(b"https://");
            if rest.starts_with(b"\"") && is_url(line.agent) && !line.referrer.is_some_and(is_url) {
                return Err("another field stands before its referrer");
            }
            // A quote in the agent that was not escaped leaves one over.
            if !rest.starts_with(b"\"") && memchr_iter(b'"', rest).count() % 2 == 1 {
                return Err(NOT_ESCAPED);
            }
        } else if rest.contains(&b'"') {
            return Err("its status and bytes are not followed by a quoted referrer");
        }
        Ok(line)
    }

    /// Reads `client ident user`, and whatever a server, syslog or `grep` has put before them.
    fn take_front(&mut self, front: &'a [u8]) -> Option<()> {
        // A user's name may hold spaces, but the ident before it is nearly always `-`.
        let space = |text| memchr::memrchr(b' ', text);
        let (before, user) = match front.windows(3).rposition(|three| three == b" - ") {
            Some(at) => (&front[..at], &front[at + 3..]),
            None => {
                let last = space(front)?;
                (&front[..space(&front[..last])?], &front[last + 1..])
            }
        };
        (self.client, self.user) = (before, user);
        if !before.iter().any(|byte| b" ,:\"".contains(byte)) {
            return Some(());
        }
        // Each word is a host or an address, or a list of them as in X-Forwarded-For.
        let mut words: Vec<&[u8]> = Vec::new();
        let mut continues_list = false;
        for word in before
            .split(|byte| *byte == b' ')
            .filter(|word| !word.is_empty())
        {
            if !continues_list {
                words.extend(
                    word.split(|byte| b",\"".contains(byte))
                        .find(|part| !part.is_empty()),
                );
            }
            continues_list = word.ends_with(b",");
        }
        let addresses: Vec<_> = words.iter().filter_map(|word| address(word)).collect();
        let last = *words.last()?;
        self.client = (addresses.last().copied()).unwrap_or_else(|| without_port(last));
        self.has_several_clients = addresses.len() > 1;
        if let [first, second] = words[..] {
            self.vhost = if first.ends_with(self.client) {
                second
            } else {
                first
            };
        }
        Some(())
    }

    /// Reads `METHOD target PROTOCOL`. What a scanner or a timeout leaves there gives neither.
    fn take_request(&mut self, mut request: &'a [u8]) {
        let method = take_word(&mut request);
        let is_token = |byte: &u8| byte.is_ascii_alphabetic() || b"-_".contains(byte);
        if request.is_empty() || request.starts_with(b"HTTP/") || !method.iter().all(is_token) {
            return;
        }
        // A target may hold spaces, and the oldest clients name no protocol.
        let protocol =
            memchr::memrchr(b' ', request).filter(|at| request[*at..].starts_with(b" HTTP/"));
        self.method = method;
        self.target = request[..protocol.unwrap_or(request.len())].trim_ascii_end();
    }
}

/// Where the `]` is that closes the time, before the request's opening quote.
fn find_time_end(text: &[u8]) -> Option<usize> {
    memchr_iter(b']', text).find(|at| text[*at..].starts_with(b"] \""))
}

/// The IP address in a word, which `grep` may have prefixed with a file's name and a line's number.
fn address(word: &[u8]) -> Option<&[u8]> {
    let is_address =
        |text: &&[u8]| str::from_utf8(text).is_ok_and(|text| text.parse::<IpAddr>().is_ok());
    let after_prefix = memchr_iter(b':', word)
        .take(2)
        .map(|colon| &word[colon + 1..]);
    std::iter::once(word).chain(after_prefix).find(is_address)
}

/// A client's port differs with each connection, so it is no part of who they are.
fn without_port(word: &[u8]) -> &[u8] {
    let text = str::from_utf8(word)
        .ok()
        .filter(|text| text.parse::<SocketAddr>().is_ok());
    let host = text.and_then(|text| text.rsplit_once(':'));
    host.map_or(word, |(host, _)| host.trim_matches(['[', ']']).as_bytes())
}

fn take_word<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let length = rest.iter().position(u8::is_ascii_whitespace);
    let (word, after) = rest.split_at(length.unwrap_or(rest.len()));
    *rest = after.trim_ascii_start();
    word
}

fn take_number<'a>(
    rest: &mut &'a [u8],
    digits: std::ops::RangeInclusive<usize>,
) -> Result<&'a [u8], &'static str> {
    match take_word(rest) {
        word if word == b"-" => Ok(word),
        word if digits.contains(&word.len()) && word.iter().all(u8::is_ascii_digit) => Ok(word),
        word if rest.is_empty() && word.iter().all(u8::is_ascii_digit) => Err(CUT_SHORT),
        _ => Err("its request is not followed by a status and a number of bytes"),
    }
}

/// Takes the field whose opening quote `rest` begins with.
fn take_quoted<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], &'static str> {
    let mut end = 1;
    loop {
        let found = rest
            .get(end..)
            .and_then(|after| memchr2(b'"', b'\\', after));
        end += found.ok_or(CUT_SHORT)?;
        if rest[end] == b'"' {
            break;
        }
        end += 2;
    }
    let (field, after) = (&rest[1..end], &rest[end + 1..]);
    if !after.first().is_none_or(u8::is_ascii_whitespace) {
        return Err(NOT_ESCAPED);
    }
    *rest = after.trim_ascii_start();
    Ok(field)
}

/// Undoes the escapes of Apache and nginx. Bytes that are not UTF-8 stay as `\xHH`, so that
/// different values stay different.
fn unescape(field: &[u8]) -> Cow<'_, str> {
    if let (None, Ok(text)) = (memchr(b'\\', field), str::from_utf8(field)) {
        return text.into();
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let hex = |high, low| Some((digit(high)? * 16 + digit(low)?) as u8);
    let (mut bytes, mut rest) = (Vec::with_capacity(field.len()), field);
    while let [first, ..] = rest {
        let escaped = match rest {
            // nginx's `escape=json` writes control characters as \u00HH.
            [b'\\', b'u', b'0', b'0', high @ (b'0' | b'1'), low, ..] => {
                hex(high, low).map(|byte| (byte, 6))
            }
            [b'\\', b'x', high, low, ..] => hex(high, low).map(|byte| (byte, 4)),
            [b'\\', mark @ (b'"' | b'\\'), ..] => Some((*mark, 2)),
            [
                b'\\',
                letter @ (b'b' | b'f' | b'n' | b'r' | b't' | b'v'),
                ..,
            ] => Some((super::split::unescape(*letter), 2)),
            _ => None,
        };
        let (byte, width) = escaped.unwrap_or((*first, 1));
        bytes.push(byte);
        rest = &rest[width..];
    }
    let spell =
        |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    bytes.utf8_chunks().map(spell).collect::<String>().into()
}
