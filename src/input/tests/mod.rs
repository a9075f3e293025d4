//! The reader as a whole, on bytes in memory.

mod escapes;
mod formats;
mod fuzz;
mod logs;
mod sections;
mod templates;
mod values;

use std::io::{self, Cursor, Read};

use clap::Parser;
use indicatif::ProgressBar;

use super::condition::Condition;
use super::error::InputError;
use super::records::{Finding, RowSink, SeenColumns};
use super::row::ROW_BYTES;
use super::source::Source;
use super::values::{number, time};
use super::*;

#[derive(Parser)]
struct Flags {
    #[arg(long, default_value = "id")]
    id_column: String,
    #[arg(long)]
    number_column: Option<String>,
    #[arg(long)]
    time_column: Option<String>,
    #[command(flatten)]
    options: ReadOptions,
    #[command(flatten)]
    times: TimeOptions,
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    ids: Vec<String>,
    lines: Vec<u64>,
    numbers: Vec<f64>,
    times: Vec<f64>,
    json: Vec<String>,
    malformed: Vec<(u64, String)>,
    passed_over: u64,
    notes: Vec<String>,
    error: String,
}

impl Outcome {
    fn take(&mut self, finding: Finding) {
        let usable = |line, record: Record, outcome: &mut Self| {
            let id = record.row.text(Column(0))?.unwrap_or_default();
            let (number, time) = (record.number?, record.time?);
            outcome.ids.push(id.to_owned());
            outcome.lines.push(line);
            outcome.numbers.extend(number);
            outcome.times.extend(time);
            outcome.json.push(record.row.to_json());
            Ok(())
        };
        match finding {
            Finding::Note(note) | Finding::MissingColumn(note) => self.notes.push(note),
            Finding::CutShort(_) | Finding::NoLineEnd(_) => {}
            Finding::OtherTable { rows } => self.passed_over += rows,
            Finding::Malformed(location, problem) => self.malformed.push((location.line, problem)),
            Finding::Record(location, record) => {
                if let Err(problem) = usable(location.line, record, self) {
                    self.malformed.push((location.line, problem));
                }
            }
        }
    }

    /// Checks that exactly these lines were reported, each with these words.
    #[track_caller]
    fn assert_malformed(&self, expected: &[(u64, &str)]) {
        let fits = |((line, problem), (wanted, words)): (&(u64, String), &(u64, &str))| {
            line == wanted && problem.contains(words)
        };
        assert!(
            self.error.is_empty()
                && self.malformed.len() == expected.len()
                && self.malformed.iter().zip(expected).all(fits),
            "{:?} {}",
            self.malformed,
            self.error
        );
    }

    #[track_caller]
    fn assert_stopped(&self, words: &[&str]) {
        assert!(
            words.iter().all(|word| self.error.contains(word)),
            "{:?}",
            self.error
        );
    }
}

fn input(flags: &str) -> Input {
    let flags = Flags::parse_from(["test"].into_iter().chain(flags.split_whitespace()));
    let mut columns = Columns::default();
    columns.text(&flags.id_column);
    if let Some(name) = &flags.number_column {
        columns.number(name);
    }
    if let Some(name) = &flags.time_column {
        columns.time(name);
    }
    Input {
        sources: vec![Source::Stdin],
        columns,
        options: flags.options,
        times: flags.times,
        live: false,
    }
}

fn read_stream(stream: impl Read + 'static, input: &Input) -> Outcome {
    let mut outcome = Outcome::default();
    let mut seen_columns = SeenColumns::new(&input.columns);
    let mut emit = |finding| {
        outcome.take(finding);
        Ok(())
    };
    let sink = RowSink::new(input, 0, &mut seen_columns, &mut emit);
    let result = input.read_stream(Box::new(stream), sink);
    outcome.error = result
        .err()
        .map(|error| input.error(0, error).to_string())
        .unwrap_or_default();
    outcome
}

fn read(bytes: impl AsRef<[u8]>, flags: &str) -> Outcome {
    read_stream(Cursor::new(bytes.as_ref().to_vec()), &input(flags))
}

/// A pipe at its worst.
struct ByteByByte(Cursor<Vec<u8>>);

impl Read for ByteByByte {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(1);
        self.0.read(&mut buffer[..most])
    }
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(bytes.as_ref(), flate2::Compression::fast());
    encoder.read_to_end(&mut packed).unwrap();
    packed
}
