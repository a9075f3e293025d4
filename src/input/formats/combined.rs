//! The rows of an access log in the combined or the common format, as Apache and nginx write it:
//!
//! `client ident user [time] "request" status bytes "referrer" "agent"`
//!
//! A regular expression checks the shape of a line, which is then cut at its quotes. Capture groups
//! would do both at once, but need a slower engine than a plain match does. Even that match and cut
//! cost a fifth more instructions in `ingest` as a whole, so the commonest shape has a fast path.

use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::sync::LazyLock;

use memchr::memchr;
use regex::bytes::Regex;

use super::escapes::{mask_log, unescape};
use super::lines::Lines;
use crate::input::columns::{Columns, find_name};
use crate::input::error::ReadError;
use crate::input::records::RowSink;
use crate::input::row::{CellType, Row, Schema, TOO_LONG};

#[rustfmt::skip]
const NAMES: [&str; 10] = [
    "client", "user", "time", "method", "request", "status", "bytes", "referrer", "agent", "vhost",
];
const CLIENT: usize = 0;
const VHOST: usize = 9;
const NOT_A_LOG: &str = r#"it does not begin as `client - user [time] "request"`"#;
const CUT_SHORT: &str = "it is cut short";
const RUN_TOGETHER: &str =
    "it runs into another line, as when a file without a last line end is joined to the next";

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}

/// A line from within its request's quotes. Further fields may follow the bytes or the agent.
static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^[^"]*" +(\d{3}|-) +(\d{1,20}|-)(\s+("[^"]*"|-)\s+("[^"]*"|-)(\s("[^"]*"|[^"])*)?|\s[^"]*)?$"#,
    )
});
static TIME_AND_REQUEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\[\d\d/\w{3}/\d{4}[:\d]{9} [+-]\d{4}\] ""#));
static START_OF_TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[[0-3]\d/"));
/// Why a line does not have the [`SHAPE`]. The first that matches is reported.
#[rustfmt::skip]
static FAULTS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| [
    (TIME_AND_REQUEST.clone(), RUN_TOGETHER),
    (pattern(r#"^[^"]*("( \d*( [\d-]+ "[^"]*(" "[^"]*|")?)?)?)?$"#), CUT_SHORT),
    (pattern(r#"^[^"]*" \S+ \S+ ""#), "a quote within a field is not escaped, or its referrer is not followed by a quoted user agent"),
    (pattern(r#"^[^"]*" \d{3} [\d-]+ "#), "its status and bytes are not followed by a quoted referrer"),
    (pattern(r#"^[^"]*"\S"#), "a quote within a field is not escaped"),
]);

pub(super) fn is_access_log(line: &str) -> bool {
    line.contains("] \"") && TIME_AND_REQUEST.is_match(line.as_bytes())
}

pub(super) fn schema(columns: &Columns) -> Result<Rc<Schema>, ReadError> {
    let mut names = NAMES.map(str::to_owned).to_vec();
    let is_wanted = |name: &String| !find_name(name, &names[VHOST..]).is_empty();
    // `vhost` is not part of the format, so a row has it only where it is asked for.
    if !columns.names.iter().any(is_wanted) {
        names.pop();
    }
    let wanted = columns.locate(&names)?;
    Ok(Rc::new(columns.schema(names, wanted, Schema::LOG_NULL)))
}

pub(super) fn read(
    mut lines: Lines,
    schema: &Rc<Schema>,
    sink: &mut RowSink,
) -> Result<(), ReadError> {
    let mut had_referrer = false;
    let mut doubts_client = schema.wants(CLIENT);
    while let Some(line) = lines.next_nonblank()? {
        let number = line.number;
        let text = mask_log(line.bytes.trim_ascii());
        let row = match LogEntry::parse(&text) {
            _ if line.is_too_long() => Err(TOO_LONG),
            // A combined line that is cut within `bytes` is a whole line of the common format.
            Ok(entry) if had_referrer && entry.referrer.is_none() && line.is_unterminated() => {
                Err(CUT_SHORT)
            }
            Ok(entry) => {
                had_referrer = entry.referrer.is_some();
                if entry.has_several_clients && std::mem::take(&mut doubts_client) {
                    sink.note(&format!(
                            "line {number} has several addresses in front; the client is taken to be {}",
                            entry.client
                        ))?;
                }
                Ok(entry.to_row(schema, text.len(), sink.input.columns.keeps_others))
            }
            Err(problem) => Err(problem),
        };
        if row.is_err() && line.is_unterminated() {
            sink.ends_within(number)?;
        }
        sink.push(number, row.map_err(str::to_owned))?;
    }
    Ok(())
}

/// The fields of one line, with their escapes.
#[derive(Default)]
struct LogEntry<'a> {
    vhost: &'a str,
    client: &'a str,
    has_several_clients: bool,
    user: &'a str,
    time: &'a str,
    method: &'a str,
    target: &'a str,
    status: &'a str,
    bytes: &'a str,
    /// `None` in the common format.
    referrer: Option<&'a str>,
    agent: &'a str,
}

impl<'a> LogEntry<'a> {
    fn to_row(&self, schema: &Rc<Schema>, length: usize, keeps_others: bool) -> Row {
        let mut row = Row::new(schema, length);
        #[rustfmt::skip]
        let fields = [
            self.client, self.user, self.time, self.method, self.target, self.status, self.bytes,
            self.referrer.unwrap_or_default(), self.agent, self.vhost,
        ];
        let is_used = |index| keeps_others || schema.wants(index);
        for (index, field) in fields.into_iter().enumerate().take(schema.names.len()) {
            if matches!(field, "" | "-" | "\"\"") || !is_used(index) {
                row.push("", CellType::Null);
            } else {
                row.push(&unescape(field), CellType::Text);
            }
        }
        row
    }

    fn parse(text: &'a str) -> Result<Self, &'static str> {
        let mut brackets = memchr::memchr_iter(b']', text.as_bytes());
        let close = brackets
            .find(|at| text[*at..].starts_with("] \""))
            .ok_or(NOT_A_LOG)?;
        let open = memchr::memrchr(b'[', &text.as_bytes()[..close]).ok_or(NOT_A_LOG)?;
        let front = &text[..open];
        let time = &text[open + 1..close];
        let rest = &text[close + 3..];
        if memchr(0, front.as_bytes()).is_some() {
            return Err(
                "it has zeros in front, as in a tar archive; unpack that, or pipe it through `tar -xOf`",
            );
        }
        if memchr(b'[', front.as_bytes()).is_some() && START_OF_TIME.is_match(front.as_bytes()) {
            return Err(RUN_TOGETHER);
        }
        let mut entry = Self {
            time,
            ..Self::default()
        };
        entry
            .take_front(front.strip_suffix(' ').unwrap_or(front))
            .ok_or(NOT_A_LOG)?;
        if entry.take_plain_rest(rest).is_some() {
            return Ok(entry);
        }
        if !SHAPE.is_match(rest.as_bytes()) {
            let fault = FAULTS
                .iter()
                .find(|(sign, _)| sign.is_match(rest.as_bytes()));
            return Err(fault.map_or(
                "its request is not followed by a status and a number of bytes",
                |fault| fault.1,
            ));
        }
        let (request, mut rest) = rest.split_once('"').unwrap_or_default();
        entry.take_request(request);
        entry.status = take_field(&mut rest);
        entry.bytes = take_field(&mut rest);
        // Some servers leave out the quotes around `-`.
        if rest.starts_with('"') || rest.starts_with("- \"") {
            let referrer = take_field(&mut rest);
            entry.referrer = Some(referrer);
            entry.agent = take_field(&mut rest);
            let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
            if rest.starts_with('"') && is_url(entry.agent) && !is_url(referrer) {
                return Err("another field stands before its referrer");
            }
        }
        if is_access_log(rest) {
            return Err(RUN_TOGETHER);
        }
        Ok(entry)
    }

    /// Reads `request" 200 512 "referrer" "agent"`, if the rest of the line is exactly that.
    fn take_plain_rest(&mut self, rest: &'a str) -> Option<()> {
        let mut quotes = memchr::memchr_iter(b'"', rest.as_bytes());
        let mut start = 0;
        let mut up_to_quote = || {
            let end = quotes.next()?;
            Some(&rest[std::mem::replace(&mut start, end + 1)..end])
        };
        let request = up_to_quote()?;
        let (status, bytes) = up_to_quote()?
            .strip_prefix(' ')?
            .strip_suffix(' ')?
            .split_at_checked(3)?;
        let bytes = bytes.strip_prefix(' ')?;
        let referrer = up_to_quote()?;
        let gap = up_to_quote()?;
        let agent = up_to_quote()?;
        let is_number = |text: &str| {
            (1..=20).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
        };
        if start < rest.len() || gap != " " || !is_number(status) || !is_number(bytes) {
            return None;
        }
        self.take_request(request);
        self.status = status;
        self.bytes = bytes;
        self.referrer = Some(referrer);
        self.agent = agent;
        Some(())
    }

    /// Reads `client ident user`, and whatever a server, syslog or `grep` has put before them.
    fn take_front(&mut self, front: &'a str) -> Option<()> {
        // A user's name may hold spaces, but the ident before it is nearly always `-`.
        let ident = front
            .as_bytes()
            .windows(3)
            .rposition(|three| three == b" - ");
        (self.client, self.user) = match ident {
            Some(at) => (&front[..at], &front[at + 3..]),
            None => {
                let (before, user) = front.rsplit_once(' ')?;
                (before.rsplit_once(' ')?.0, user)
            }
        };
        let is_mark = |byte| matches!(byte, b' ' | b',' | b':' | b'"');
        if !self.client.bytes().any(is_mark) {
            return Some(());
        }
        // Each word is a host or an address, or a list of them as in X-Forwarded-For.
        let mut words = Vec::new();
        let mut continues_list = false;
        for word in self.client.split_ascii_whitespace() {
            if !continues_list {
                words.extend(word.split([',', '"']).find(|part| !part.is_empty()));
            }
            continues_list = word.ends_with(',');
        }
        let addresses: Vec<_> = words.iter().filter_map(|word| address(word)).collect();
        self.client = addresses
            .last()
            .copied()
            .unwrap_or(without_port(words.last()?));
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
    fn take_request(&mut self, request: &'a str) {
        let (method, rest) = request.split_once(' ').unwrap_or_default();
        let rest = rest.trim_ascii();
        let is_token = |byte: u8| byte.is_ascii_alphabetic() || b"-_".contains(&byte);
        if rest.is_empty() || rest.starts_with("HTTP/") || !method.bytes().all(is_token) {
            return;
        }
        // A target may hold spaces, and the oldest clients name no protocol.
        let with_protocol = rest
            .rsplit_once(' ')
            .filter(|(_, last)| last.starts_with("HTTP/"));
        self.method = method;
        self.target = with_protocol.map_or(rest, |(target, _)| target.trim_ascii_end());
    }
}

/// Takes a word or a quoted text, and the spaces around it.
fn take_field<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_ascii_start();
    let parts = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"'),
        None => text.split_once([' ', '\t']),
    };
    let (field, after) = parts.unwrap_or((text, ""));
    *rest = after.trim_ascii_start();
    field
}

/// The IP address in a word, which `grep` may have prefixed with a file's name and a line's number.
fn address(word: &str) -> Option<&str> {
    let after_prefix = word
        .match_indices(':')
        .take(2)
        .map(|(at, _)| &word[at + 1..]);
    std::iter::once(word)
        .chain(after_prefix)
        .find(|text| text.parse::<IpAddr>().is_ok())
}

/// A client's port differs with each connection, so it is no part of who they are.
fn without_port(word: &str) -> &str {
    let parts = word
        .rsplit_once(':')
        .filter(|_| word.parse::<SocketAddr>().is_ok());
    parts.map_or(word, |(host, _)| host.trim_matches(['[', ']']))
}
