//! Encoded events that go in one request.

use std::collections::BTreeSet;

use crate::transport::json_lines::{BodyLimit, JsonLines};
use crate::transport::route::Route;

/// The most that `,"at":1767607200.123456` adds to a line.
const TIME_BYTES: usize = 24;
/// About what a batch takes beyond its events.
const OVERHEAD_BYTES: usize = 256;

/// Reads from an event's JSON the name of what it changes.
type PartitionKey = fn(&[u8]) -> Option<String>;

/// Where events are sent, and how they may be batched.
#[derive(Clone)]
pub(crate) struct Target {
    pub route: Route,
    /// The name in the route, for reports.
    pub name: Option<String>,
    /// If the server can refuse a batch over one key, this lets the other keys' events go apart.
    pub partition_key: Option<PartitionKey>,
    /// Whether batches get larger once a run has shown itself to be long.
    pub grows_batches: bool,
}

impl Target {
    pub(crate) fn new(route: Route) -> Self {
        Self {
            route,
            name: None,
            partition_key: None,
            grows_batches: false,
        }
    }
}

/// Each event is a line of JSON, with a `Tag` by which its owner knows it.
pub(crate) struct Batch<Tag> {
    pub target: Target,
    /// Batches are numbered as they are queued. The parts of one keep its number.
    pub(super) number: u64,
    pub events: JsonLines,
    pub tags: Vec<Tag>,
    /// The index of each event that still lacks its time, and when it was added by this machine's clock.
    untimed: Vec<(usize, f64)>,
}

impl<Tag: Copy> Batch<Tag> {
    pub(super) fn new(target: Target) -> Self {
        Self {
            target,
            number: 0,
            events: JsonLines::default(),
            tags: Vec::new(),
            untimed: Vec::new(),
        }
    }

    fn empty_part(&self) -> Self {
        Self {
            number: self.number,
            ..Self::new(self.target.clone())
        }
    }

    /// `json` is an object on one line. With `added_at`, it has some field but no `at`.
    pub(super) fn push(&mut self, json: &[u8], tag: Tag, added_at: Option<f64>) {
        if let Some(time) = added_at {
            self.untimed.push((self.tags.len(), time));
        }
        self.tags.push(tag);
        self.events.push(json);
    }

    /// The memory that it takes, or will once it has its times.
    pub(super) fn bytes(&self) -> usize {
        let untimed = self.untimed.len() * (size_of::<(usize, f64)>() + TIME_BYTES);
        OVERHEAD_BYTES + self.events.as_bytes().len() + size_of_val(&*self.tags) + untimed
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.events.shrink_to_fit();
        self.tags.shrink_to_fit();
        self.untimed.shrink_to_fit();
    }

    pub(super) fn lacks_times(&self) -> bool {
        !self.untimed.is_empty()
    }

    /// Returns the batch with a time on every event, by a clock that is `offset_seconds` ahead.
    pub(super) fn with_times(&self, offset_seconds: f64) -> Self {
        let mut timed = self.empty_part();
        let mut untimed = self.untimed.iter().peekable();
        for (index, (json, tag)) in self.events.iter().zip(&self.tags).enumerate() {
            match untimed.next_if(|(untimed_index, _)| *untimed_index == index) {
                Some((_, added_at)) => {
                    let fields = json.strip_suffix(b"}").unwrap_or(json);
                    let time = format!(r#","at":{:.6}}}"#, added_at + offset_seconds);
                    timed.push(&[fields, time.as_bytes()].concat(), *tag, None);
                }
                None => timed.push(json, *tag, None),
            }
        }
        timed.shrink_to_fit();
        timed
    }

    /// Returns its parts in order, if it is over the limit. Every event must have its time.
    pub(super) fn split_to_fit(&self, limit: &BodyLimit) -> Option<Vec<Self>> {
        let mut tags = self.tags.iter().copied();
        let with_tags = |events: JsonLines| Self {
            tags: tags.by_ref().take(events.len()).collect(),
            events,
            ..self.empty_part()
        };
        let parts = limit.split(&self.events)?;
        Some(parts.into_iter().map(with_tags).collect())
    }

    /// Returns two parts that share no partition key, so that each key's events stay in order, or
    /// `None` if there are not two keys. Every event must have its time.
    pub(super) fn split_by_key(&self) -> Option<Vec<Self>> {
        let key_of = self.target.partition_key?;
        let keys: Vec<String> = self.events.iter().map(key_of).collect::<Option<_>>()?;
        let distinct = BTreeSet::from_iter(&keys);
        if distinct.len() < 2 {
            return None;
        }
        let middle = *distinct.iter().nth(distinct.len() / 2)?;
        let mut halves = vec![self.empty_part(), self.empty_part()];
        for ((json, tag), key) in self.events.iter().zip(&self.tags).zip(&keys) {
            halves[usize::from(key >= middle)].push(json, *tag, None);
        }
        Some(halves)
    }
}
