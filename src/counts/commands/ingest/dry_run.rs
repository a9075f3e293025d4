//! `ingest --dry-run`: the first events and the totals, with no server.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::console::print::{self, Align};
use crate::input::observations::Observation;
use crate::input::pass::InputPass;
use crate::input::send::{EVENTS_SHOWN, dry_totals};
use crate::time::format_time;

const DISTRIBUTIONS_SHOWN: usize = 10;
/// No more names are kept, so that memory does not grow with the input.
const MOST_NAMES: usize = 100_000;

#[derive(Serialize)]
struct ShownEvent {
    distribution: String,
    bin: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
}

#[derive(Default)]
pub(super) struct DryRun {
    events: u64,
    first: Vec<ShownEvent>,
    events_by_name: HashMap<String, u64>,
    has_more_names: bool,
    span: Option<(f64, f64)>,
}

impl DryRun {
    pub(super) fn add(&mut self, event: Observation) {
        self.events += 1;
        if self.first.len() < EVENTS_SHOWN {
            self.first.push(ShownEvent {
                distribution: event.distribution.to_owned(),
                bin: event.bin.to_owned(),
                actor: event.actor.map(str::to_owned),
                by: event.by,
                at: event.at.map(format_time),
            });
        }
        if let Some(events) = self.events_by_name.get_mut(event.distribution) {
            *events += 1;
        } else if self.events_by_name.len() < MOST_NAMES {
            self.events_by_name.insert(event.distribution.to_owned(), 1);
        } else {
            self.has_more_names = true;
        }
        if let Some(at) = event.at {
            let (oldest, newest) = self.span.unwrap_or((at, at));
            self.span = Some((oldest.min(at), newest.max(at)));
        }
    }

    /// The distributions that would get the most events.
    fn largest(&self) -> Vec<(&String, &u64)> {
        let mut all: Vec<_> = self.events_by_name.iter().collect();
        all.sort_unstable_by_key(|(name, events)| (std::cmp::Reverse(**events), *name));
        all.truncate(DISTRIBUTIONS_SHOWN);
        all
    }

    pub(super) fn to_json(&self, pass: &InputPass) -> Value {
        let first = self.first.iter().map(|event| json!(event)).collect();
        let total = |(name, events)| json!({"distribution": name, "events": events});
        let mut totals = dry_totals(pass, self.events, first);
        totals["distributions"] =
            json!((!self.has_more_names).then_some(self.events_by_name.len()));
        totals["largest"] = self.largest().into_iter().map(total).collect();
        totals
    }

    pub(super) fn describe(&self) -> String {
        let event = |event: &ShownEvent| {
            [
                event.at.clone().unwrap_or_default(),
                event.actor.as_deref().map(print::label).unwrap_or_default(),
                event.by.map(print::number).unwrap_or_default(),
                print::label(&event.distribution),
                print::label(&event.bin),
            ]
        };
        let events = print::table(
            ["time", "actor", "by", "distribution", "bin"].map(|heading| (heading, Align::Left)),
            &self.first.iter().map(event).collect::<Vec<_>>(),
        );
        let total = |(name, events): (&String, &u64)| [events.to_string(), print::label(name)];
        let totals = print::table(
            [("events", Align::Right), ("distribution", Align::Left)],
            &self.largest().into_iter().map(total).collect::<Vec<_>>(),
        );
        let tables = match self.events {
            0 => String::new(),
            _ => format!("{events}\n\n{totals}\n\n"),
        };
        let span = self.span.map(|(oldest, newest)| {
            format!(", from {} to {}", format_time(oldest), format_time(newest))
        });
        format!(
            "{tables}would count {} in {}{}{}; nothing was sent",
            print::counted(self.events, "event"),
            if self.has_more_names { "over " } else { "" },
            print::counted(self.events_by_name.len() as u64, "distribution"),
            span.unwrap_or_default()
        )
    }
}
