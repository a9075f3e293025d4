//! `window`: a watched distribution's bins in a stretch of time, beside what was expected.

use super::anomalies::events;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print::{self, Align};
use crate::time::{Since, format_time};
use crate::watch::live::Window;
use crate::watch::service::HistoryOptions;

#[derive(clap::Args)]
pub(crate) struct WindowArgs {
    /// A watched distribution
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    name: String,
    /// From this long ago, like 6h, or from this time [default: an hour before --until]
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    since: Option<Since>,
    /// Up to this long ago, like 7d, or up to this time [default: now]
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    until: Option<Since>,
    #[command(flatten)]
    server: ServerArgs,
}

pub(crate) fn run(args: &WindowArgs) -> Result<(), CliError> {
    let options = HistoryOptions {
        since: args.since,
        until: args.until,
    };
    let window = args.server.client().window(&args.name, &options)?;
    print::answer(&window, args.server.json, |window| {
        describe(&args.name, window)
    })
}

fn describe(name: &str, window: &Window) -> String {
    let [since, until] = [window.since, window.until.floor()].map(format_time);
    let mut text = format!("{}: from {since} to {until}", print::label(name));
    if !window.complete {
        text += "; its history lacks a part of the time asked for";
    }
    if window.learning {
        text += "; still learning what to expect";
    }
    let mut rows = Vec::new();
    for bin in &window.bins {
        let mut row = row(print::label(&bin.bin), bin.observed, bin.expected);
        if bin.partial {
            row[1].insert_str(0, "at least ");
        }
        rows.push(row);
    }
    let other = &window.other;
    if other.observed > 0.0 || other.expected > 0.0 {
        rows.push(row("(other)".into(), other.observed, other.expected));
    }
    rows.push(row("(all)".into(), window.observed, window.expected));
    let columns = [
        ("bin", Align::Left),
        ("observed", Align::Right),
        ("expected", Align::Right),
        ("change", Align::Right),
    ];
    format!("{text}\n{}", print::table(columns, &rows))
}

fn row(label: String, observed: f64, expected: f64) -> [String; 4] {
    // Against less than one event, a percentage says nothing.
    let change = if expected >= 1.0 {
        format!(
            "{:+}%",
            (100.0 * (observed / expected - 1.0)).round() as i64
        )
    } else {
        String::new()
    };
    [label, events(observed), events(expected), change]
}
