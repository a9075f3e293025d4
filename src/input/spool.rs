//! Events on disk, for a run that must see all its input before it uses any, or must sort it.
//!
//! This is an external merge sort. Its runs are bounded in bytes, share one unnamed file, and hold
//! events that borrow their texts, so it allocates nothing for each event.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::source::Location;
use crate::console::error::CliError;
use crate::limits::MIB;

/// How much is sorted in memory at a time. The buffers that merge the runs share as much again.
const RUN_BYTES: usize = 16 * MIB;

/// An event of any subject. Its command knows what the texts are.
pub(crate) struct Spooled<'a> {
    pub location: Location,
    pub at: Option<f64>,
    pub by: Option<f64>,
    pub texts: [&'a str; 3],
}

/// A record is the time, the amount, the source, the line and the lengths of the texts, and then the texts.
type Head = [[u8; 8]; 7];

/// Replays events as they were pushed, or by time. Those of one time keep their order.
pub(crate) struct Spool {
    sorts: bool,
    pub(super) events: u64,
    run_bytes: usize,
    records: Vec<u8>,
    /// The time of each record that is still in memory, and where it is in `records`.
    index: Vec<(i64, Range<usize>)>,
    /// It has no name, so it goes when the process does, however that ends.
    file: Option<File>,
    runs: Vec<Range<u64>>,
}

fn failed(source: io::Error) -> CliError {
    let directory = std::env::temp_dir();
    CliError::io(format!(
        "keep the events in {} (TMPDIR)",
        directory.display()
    ))(source)
}

/// An integer that sorts as `f64::total_cmp` does.
fn sort_key(time: [u8; 8]) -> i64 {
    let bits = i64::from_le_bytes(time);
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

impl Default for Spool {
    fn default() -> Self {
        Self {
            sorts: false,
            events: 0,
            run_bytes: RUN_BYTES,
            records: Vec::new(),
            index: Vec::new(),
            file: None,
            runs: Vec::new(),
        }
    }
}

impl Spool {
    pub(crate) fn sorted() -> Self {
        Self {
            sorts: true,
            ..Self::default()
        }
    }

    pub(crate) fn push(&mut self, event: &Spooled) -> Result<(), CliError> {
        let [at, by] = [event.at, event.by].map(|number| number.unwrap_or(f64::NAN).to_bits());
        let [a, b, c] = event.texts.map(|text| text.len() as u64);
        let head: Head = [
            at,
            by,
            event.location.source as u64,
            event.location.line,
            a,
            b,
            c,
        ]
        .map(u64::to_le_bytes);
        self.events += 1;
        let start = self.records.len();
        self.records.extend_from_slice(head.as_flattened());
        for text in event.texts {
            self.records.extend_from_slice(text.as_bytes());
        }
        self.index
            .push((sort_key(head[0]), start..self.records.len()));
        if self.records.len() >= self.run_bytes {
            self.write_run().map_err(failed)?;
        }
        Ok(())
    }

    fn write_run(&mut self) -> io::Result<()> {
        if self.sorts {
            self.index.sort_by_key(|(time, _)| *time);
        }
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut writer = BufWriter::with_capacity(MIB / 4, self.file.insert(file));
        let start = writer.stream_position()?;
        for (_, record) in self.index.drain(..) {
            writer.write_all(&self.records[record])?;
        }
        self.runs.push(start..start + self.records.len() as u64);
        self.records.clear();
        writer.flush()
    }

    pub(crate) fn replay(
        mut self,
        mut visit: impl FnMut(Spooled) -> Result<(), CliError>,
    ) -> Result<(), CliError> {
        if self.file.is_none() {
            if self.sorts {
                self.index.sort_by_key(|(time, _)| *time);
            }
            for (_, record) in self.index {
                visit(decode(&self.records[record]).map_err(failed)?)?;
            }
            return Ok(());
        }
        self.write_run().map_err(failed)?;
        self.records = Vec::new();
        self.index = Vec::new();
        let buffer_bytes = (self.run_bytes / self.runs.len()).clamp(1_024, MIB / 4);
        let open = |(file, range): (_, &Range<u64>)| Run {
            reader: BufReader::with_capacity(buffer_bytes, RunReader(file, range.clone())),
            record: Vec::new(),
        };
        let mut runs: Vec<Run> = self.file.iter().cycle().zip(&self.runs).map(open).collect();
        // Ties go to the earlier run, and without sorting everything ties.
        let advance = |runs: &mut [Run], number: usize| {
            let time = runs[number].advance().map_err(failed)?;
            Ok::<_, CliError>(time.map(|time| Reverse((if self.sorts { time } else { 0 }, number))))
        };
        let mut fronts = BinaryHeap::new();
        for number in 0..runs.len() {
            fronts.extend(advance(&mut runs, number)?);
        }
        while let Some(Reverse((_, number))) = fronts.pop() {
            visit(decode(&runs[number].record).map_err(failed)?)?;
            fronts.extend(advance(&mut runs, number)?);
        }
        Ok(())
    }
}

/// The part of the file that a run has yet to read. All runs share one descriptor.
struct RunReader<'a>(&'a File, Range<u64>);

impl Read for RunReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(file, unread) = self;
        let most = (buffer.len() as u64).min(unread.end - unread.start) as usize;
        let count = file.read_at(&mut buffer[..most], unread.start)?;
        unread.start += count as u64;
        Ok(count)
    }
}

struct Run<'a> {
    reader: BufReader<RunReader<'a>>,
    record: Vec<u8>,
}

impl Run<'_> {
    /// Reads the next record, if there is one, and returns its sort key.
    fn advance(&mut self) -> io::Result<Option<i64>> {
        if self.reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut head = Head::default();
        self.reader.read_exact(head.as_flattened_mut())?;
        let text_bytes: u64 = head[4..].iter().copied().map(u64::from_le_bytes).sum();
        self.record.clear();
        self.record.extend_from_slice(head.as_flattened());
        self.record
            .resize(size_of::<Head>() + text_bytes as usize, 0);
        self.reader
            .read_exact(&mut self.record[size_of::<Head>()..])?;
        Ok(Some(sort_key(head[0])))
    }
}

fn decode(mut record: &[u8]) -> io::Result<Spooled<'_>> {
    let mut head = Head::default();
    record.read_exact(head.as_flattened_mut())?;
    let [at, by, source, line, first, second, _] = head.map(u64::from_le_bytes);
    let [at, by] =
        [at, by].map(|bits| Some(f64::from_bits(bits)).filter(|number| !number.is_nan()));
    let (first, rest) = str::from_utf8(record)
        .map_err(io::Error::other)?
        .split_at(first as usize);
    let (second, third) = rest.split_at(second as usize);
    let source = source as usize;
    Ok(Spooled {
        location: Location { source, line },
        at,
        by,
        texts: [first, second, third],
    })
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn events_come_back_whole_in_their_own_order_or_stably_by_time() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let events: Vec<(f64, u64, String)> = (0..2_000)
            .map(|line| {
                (
                    f64::from(rng.random_range(-50..50)) / 4.0,
                    line,
                    "é".repeat(rng.random_range(0..700)),
                )
            })
            .collect();
        for (sorts, run_bytes) in [
            (false, RUN_BYTES),
            (false, 9_000),
            (true, RUN_BYTES),
            (true, 9_000),
            (true, 1),
        ] {
            let mut spool = Spool {
                sorts,
                run_bytes,
                ..Spool::default()
            };
            for (at, line, text) in &events {
                let event = Spooled {
                    location: Location {
                        source: 3,
                        line: *line,
                    },
                    at: Some(*at),
                    by: None,
                    texts: ["a", text, ""],
                };
                spool.push(&event).unwrap();
            }
            let mut replayed = Vec::new();
            let keep = |event: Spooled| {
                assert_eq!((event.location.source, event.by), (3, None));
                assert_eq!([event.texts[0], event.texts[2]], ["a", ""]);
                replayed.push((
                    event.at.unwrap(),
                    event.location.line,
                    event.texts[1].to_owned(),
                ));
                Ok(())
            };
            spool.replay(keep).unwrap();
            let mut expected = events.clone();
            if sorts {
                expected.sort_by(|a, b| a.0.total_cmp(&b.0));
            }
            assert!(replayed == expected, "{sorts} {run_bytes}");
        }
    }
}
