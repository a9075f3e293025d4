//! Reading an export, and checking every value in it.

use foldhash::HashSet;
use serde::Deserialize;

use super::size::parsed_bytes;
use super::{ExportedCounts, ExportedWatch, FORMAT, VERSION};
use crate::api::json::parse_object;
use crate::counts::model::{Header, Policy, PolicyChange, State, StoredDistribution};
use crate::error::{Error, Result, quoted};
use crate::feeds::api::items::NewItem;
use crate::feeds::model::learning::LearnedPart;
use crate::limits;
use crate::support::memory::Reservation;
use crate::time::check_event_time;
use crate::transfer::service::Record;
use crate::watch::incidents::{IncidentPart, Silence};

#[derive(Deserialize)]
struct FirstLine {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LineIn<'a> {
    distribution: Option<String>,
    policy: Option<PolicyChange>,
    #[serde(default)]
    pinned: bool,
    counts: Option<ExportedCounts<'a>>,
    baseline: Option<ExportedCounts<'a>>,
    watch: Option<ExportedWatch>,
    catalog: Option<String>,
    #[serde(borrow)]
    items: Option<Vec<NewItem<'a>>>,
    learned: Option<String>,
    part: Option<LearnedPart>,
    silence: Option<Silence>,
    incident: Option<IncidentPart>,
    end: Option<usize>,
    failed: Option<String>,
}

/// Reads an export line by line, and checks that it is whole.
pub(crate) struct Reader {
    now: f64,
    lines: usize,
    /// `None` until the first line.
    records: Option<usize>,
    /// How many of those are a distribution or a catalog.
    names: usize,
    ended: bool,
}

impl Reader {
    pub(crate) fn new(now: f64) -> Self {
        Self {
            now,
            lines: 0,
            records: None,
            names: 0,
            ended: false,
        }
    }

    pub(crate) fn read(&mut self, line: &[u8]) -> Result<Option<Record>> {
        self.lines += 1;
        let record = self.read_line(line);
        record.map_err(|error| error.at(format_args!("line {} of the export", self.lines)))
    }

    /// Reads and checks a whole export, and reserves the memory for each record before parsing it.
    pub(crate) fn read_all(mut self, export: &[u8], memory: &Reservation) -> Result<Vec<Record>> {
        let lines = export.split(|&byte| byte == b'\n');
        let records = lines.filter_map(|line| {
            let reserved = memory.grow(parsed_bytes(line));
            reserved.and_then(|()| self.read(line)).transpose()
        });
        let records = records.collect::<Result<_>>()?;
        self.finish().map(|_| records)
    }

    /// Checks that the export has ended, and returns its number of distributions and catalogs.
    pub(crate) fn finish(self) -> Result<usize> {
        match self.records {
            Some(_) if self.ended => Ok(self.names),
            Some(_) => Err(Error::invalid(format!(
                "the export is cut short: it stops at line {} with no closing line",
                self.lines
            ))),
            None => Err(Error::invalid("the export is empty")),
        }
    }

    /// As [`Reader::read`], with no line number in the error.
    pub(crate) fn read_line(&mut self, line: &[u8]) -> Result<Option<Record>> {
        let line = str::from_utf8(line).map_err(|_| Error::invalid("it is not UTF-8"))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            return Ok(None);
        }
        if self.ended {
            return Err(Error::invalid(
                "it follows the closing line; import one export at a time",
            ));
        }
        let Some(records) = &mut self.records else {
            check_first_line(line)?;
            self.records = Some(0);
            return Ok(None);
        };
        let line: LineIn = parse_object(line).map_err(|error| {
            if line.ends_with('}') {
                error
            } else {
                Error::invalid("the export is cut short in the middle of this line")
            }
        })?;
        if let Some(cause) = line.failed {
            return Err(Error::invalid(format!(
                "the export broke off here: {cause}"
            )));
        }
        match line.end {
            Some(end) if end == *records => self.ended = true,
            Some(end) => {
                let message = format!("it counts {end} records, but {records} came before it");
                return Err(Error::invalid(message));
            }
            None => {
                *records += 1;
                let record = line.into_record(self.now)?;
                let is_name =
                    matches!(record, Record::Distribution { .. } | Record::Catalog { .. });
                self.names += usize::from(is_name);
                return Ok(Some(record));
            }
        }
        Ok(None)
    }
}

fn check_first_line(line: &str) -> Result<()> {
    match parse_object::<FirstLine>(line) {
        Ok(first) if first.format == FORMAT && first.version == VERSION => Ok(()),
        Ok(first) if first.format == FORMAT => Err(Error::invalid(format!(
            "it has version {}, and this release reads version {VERSION}; upgrade",
            first.version
        ))),
        _ => Err(Error::invalid(
            "this was not written by `forgettable export`",
        )),
    }
}

impl LineIn<'_> {
    fn into_record(self, now: f64) -> Result<Record> {
        if let Some(silence) = self.silence {
            return silence.check().map(|()| Record::Silence(silence));
        }
        if let Some(part) = self.incident {
            return part.check(now).map(|()| Record::Incident(part));
        }
        if let (Some(catalog), Some(part)) = (self.learned, self.part) {
            limits::check_name("catalog", &catalog)?;
            part.check(now)?;
            return Ok(Record::Learned { catalog, part });
        }
        if let (Some(name), Some(items)) = (self.catalog, self.items) {
            limits::check_name("catalog", &name)?;
            limits::check_repeats("items", items.len(), limits::CATALOG_ITEMS)?;
            let items = items.into_iter().map(NewItem::into_item);
            let items = items.collect::<Result<_>>()?;
            return Ok(Record::Catalog { name, items });
        }
        let (Some(name), Some(policy), Some(counts)) =
            (self.distribution, self.policy, self.counts)
        else {
            return Err(Error::invalid(
                "it is neither a whole distribution nor a catalog",
            ));
        };
        limits::check_name("distribution", &name)?;
        let mut policy = policy.into_policy()?;
        policy.pinned |= self.pinned;
        let baseline = match (self.baseline, policy.of_baseline()) {
            (Some(counts), Some(slow)) => Some(counts.into_stored(slow, now)?),
            (Some(_), None) => {
                return Err(Error::invalid("its baseline has no baseline_half_life"));
            }
            (None, _) => None,
        };
        Ok(Record::Distribution {
            counts: counts.into_stored(policy, now)?,
            baseline,
            watch: self
                .watch
                .map(|watch| watch.into_saved(&policy, now))
                .transpose()?,
            name,
        })
    }
}

impl ExportedCounts<'_> {
    fn into_stored(self, policy: Policy, now: f64) -> Result<Box<StoredDistribution>> {
        check_event_time(self.as_of, now).map_err(|error| error.at("as_of"))?;
        check_event_time(self.written, now).map_err(|error| error.at("written"))?;
        if ![self.spread, self.overlap]
            .iter()
            .all(|ratio| (0.0..=1e3).contains(ratio))
        {
            return Err(Error::invalid("spread and overlap must be from 0 to 1000"));
        }
        if !(0.0..=1e12).contains(&self.exposure) {
            return Err(Error::invalid("exposure must be from 0 to 1e12"));
        }
        let dropped = self
            .dropped
            .filter(|_| policy.linear.is_none())
            .unwrap_or(0.0);
        if !(0.0..=limits::LARGEST_COUNT).contains(&dropped) {
            return Err(Error::invalid("dropped must be from 0 to 1e30"));
        }
        limits::check_repeats("bins", self.bins.len(), limits::MAX_BINS as usize)?;
        let mut seen = HashSet::default();
        for (bin, count) in &self.bins {
            // The old dialects allow a bin with no name.
            if !bin.is_empty() {
                limits::check_bin(bin)?;
            }
            let problem = match count {
                _ if !seen.insert(bin) => "comes twice",
                0.0..=limits::LARGEST_COUNT => continue,
                _ => "has a count that is not from 0 to 1e30",
            };
            return Err(Error::invalid(format!("bin {} {problem}", quoted(bin))));
        }
        let summed = self.bins.iter().filter(|_| policy.linear.is_none());
        let state = State {
            z: summed.fold(0.0, |z, (_, count)| z + count),
            dropped,
            origin: self.as_of,
            latest: self.as_of,
            exposure: self.exposure,
            written: self.written,
            spread: self.spread,
            overlap: self.overlap,
        };
        drop(seen);
        let scores = self.bins.into_iter();
        Ok(Box::new(StoredDistribution {
            header: Header { policy, state },
            now: self.as_of,
            scores: scores
                .map(|(bin, count)| (bin.into_owned(), count))
                .collect(),
        }))
    }
}
