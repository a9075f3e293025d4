//! Encoded events that go in one request.

use std::collections::BTreeSet;

use crate::counts::api::increments::AddressedEvent;
use crate::transport::body_limit::Lines;
use crate::transport::route::Route;

/// The most that `,"at":1767607200.123456` adds to a line.
const TIME_BYTES: usize = 24;
/// About what a batch takes beyond its events.
const OVERHEAD_BYTES: usize = 256;

/// The route that events are for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Increments,
    /// It has the name of the catalog.
    Feedback(String),
}

impl Target {
    pub(super) fn route(&self) -> Route {
        match self {
            Self::Increments => Route::new("increments"),
            Self::Feedback(catalog) => Route::catalog(catalog).then("feedback"),
        }
    }
}

/// Each event is a line of JSON, with a `Tag` by which its owner knows it.
pub(crate) struct Batch<Tag> {
    pub target: Target,
    /// Batches are numbered as they are queued. The parts of one keep its number.
    pub(super) number: u64,
    body: Vec<u8>,
    tags: Vec<Tag>,
    /// The lines that still lack their time, and when each was added by this machine's clock.
    untimed: Vec<(usize, f64)>,
}

impl<Tag: Copy> Batch<Tag> {
    pub(super) fn new(target: Target, number: u64) -> Self {
        Self {
            target,
            number,
            body: Vec::new(),
            tags: Vec::new(),
            untimed: Vec::new(),
        }
    }

    /// `json` is an object on one line. With `added_at`, it has some field but no `at`.
    pub(super) fn push(&mut self, json: &[u8], tag: Tag, added_at: Option<f64>) {
        (self.untimed).extend(added_at.map(|time| (self.tags.len(), time)));
        self.tags.push(tag);
        self.body.extend(json);
        self.body.push(b'\n');
    }

    pub(crate) fn tags(&self) -> &[Tag] {
        &self.tags
    }

    pub(crate) fn body(&self) -> &[u8] {
        &self.body
    }

    /// Each event, without its line end.
    pub(crate) fn events(&self) -> impl Iterator<Item = &[u8]> {
        (self.body.split(|&byte| byte == b'\n')).take(self.tags.len())
    }

    pub(super) fn lines(&self) -> Lines<'_> {
        Lines {
            bytes: &self.body,
            count: self.tags.len(),
        }
    }

    /// The memory that it takes, or will once it has its times.
    pub(super) fn bytes(&self) -> usize {
        let untimed = self.untimed.len() * (size_of::<(usize, f64)>() + TIME_BYTES);
        OVERHEAD_BYTES + self.body.len() + size_of_val(&*self.tags) + untimed
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.body.shrink_to_fit();
        self.tags.shrink_to_fit();
        self.untimed.shrink_to_fit();
    }

    pub(super) fn lacks_times(&self) -> bool {
        !self.untimed.is_empty()
    }

    /// A copy in which every event has its time, by a clock that is `ahead_seconds` of this machine's.
    pub(super) fn with_times(&self, ahead_seconds: f64) -> Self {
        let mut timed = Self::new(self.target.clone(), self.number);
        let mut untimed = self.untimed.iter().peekable();
        for (place, (json, tag)) in self.events().zip(&self.tags).enumerate() {
            match untimed.next_if(|(line, _)| *line == place) {
                Some((_, added_at)) => {
                    let fields = json.strip_suffix(b"}").unwrap_or(json);
                    let time = format!(r#","at":{:.6}}}"#, added_at + ahead_seconds);
                    timed.push(&[fields, time.as_bytes()].concat(), *tag, None);
                }
                None => timed.push(json, *tag, None),
            }
        }
        timed.shrink_to_fit();
        timed
    }

    /// Parts of at most `events` each, in order.
    pub(super) fn chunks(&self, events: usize) -> Vec<Self> {
        self.deal(|place| place / events)
    }

    /// Two parts that share no distribution, so each distribution's events stay in order. `None`
    /// if there is only one distribution.
    pub(super) fn halves_by_name(&self) -> Option<Vec<Self>> {
        let name_in = |json| {
            Some(
                serde_json::from_slice::<AddressedEvent>(json)
                    .ok()?
                    .distribution
                    .0,
            )
        };
        let names = self.events().map(name_in).collect::<Option<Vec<_>>>()?;
        let distinct = BTreeSet::from_iter(&names);
        let middle = *distinct.iter().nth(distinct.len() / 2)?;
        (distinct.len() > 1).then(|| self.deal(|place| usize::from(names[place] >= *middle)))
    }

    /// Puts each event in the part that `part_of` gives for its place. Every event has its time by now.
    fn deal(&self, part_of: impl Fn(usize) -> usize) -> Vec<Self> {
        let mut parts = Vec::new();
        for (place, (json, tag)) in self.events().zip(&self.tags).enumerate() {
            let part = part_of(place);
            let new = || Self::new(self.target.clone(), self.number);
            parts.resize_with(parts.len().max(part + 1), new);
            parts[part].push(json, *tag, None);
        }
        parts
    }
}
