//! `incr`, `show`, `delete` and `trending`.

use std::io::IsTerminal;

use super::connection::ServerArgs;
use super::error::CliError;
use super::names::{self, non_empty, positional};
use super::patterns::{self, MatchArgs};
use super::print::{self, Align};
use crate::client::Event;
use crate::limits::check_by;
use crate::time::format_time;
use crate::{Bin, CompareOptions, Departure, Distribution, ReadOptions};

const BINS_ON_A_SCREEN: usize = 20;

/// A surprise of this size, up or down, is seldom chance. The dashboard uses the same.
const NOTABLE_SURPRISE: f64 = 2.0;

#[derive(clap::Args)]
pub(super) struct IncrArgs {
    /// The distribution; it is created if need be
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    name: String,
    /// What was observed
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    bin: String,
    /// How much to add
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1.0,
        allow_negative_numbers = true
    )]
    by: f64,
    /// When it was observed, in RFC 3339 or Unix seconds [default: now]
    #[arg(long, value_name = "TIME", value_parser = crate::time::parse_time)]
    at: Option<f64>,
    /// Who did it; under the policy's once_per, an actor counts once for each bin in that time
    #[arg(long, allow_hyphen_values = true)]
    actor: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(super) struct ShowArgs {
    /// The distribution
    #[arg(allow_hyphen_values = true, value_parser = positional, required_unless_present = "glob")]
    name: Option<String>,
    /// In place of NAME, the sum of all whose whole name matches: * is any text, ? one character
    #[arg(
        long = "match",
        value_name = "GLOB",
        allow_hyphen_values = true,
        conflicts_with = "name"
    )]
    glob: Option<String>,
    /// Only the N largest bins [default: 20 on a terminal, else all]
    #[arg(long, value_name = "N", conflicts_with = "bin")]
    top: Option<usize>,
    /// Only this bin; may be repeated
    #[arg(long, allow_hyphen_values = true, value_parser = non_empty)]
    bin: Vec<String>,
    /// Show expected counts, which draws and stores nothing
    #[arg(long)]
    expected: bool,
    /// Show expected counts under 1 as they are, not as 1
    #[arg(long)]
    no_floor: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(super) struct DeleteArgs {
    /// The distribution
    #[arg(allow_hyphen_values = true, value_parser = positional, required_unless_present = "glob")]
    name: Option<String>,
    /// Delete only this bin
    #[arg(long, allow_hyphen_values = true, value_parser = non_empty, conflicts_with = "glob")]
    bin: Option<String>,
    #[command(flatten)]
    matching: MatchArgs,
    /// With --match: do not ask first. Only a terminal is ever asked
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(super) struct TrendingArgs {
    /// The distribution; it needs a baseline (`policy NAME --baseline-half-life 7d`) or --to
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    name: String,
    /// Compare with this distribution instead of the baseline
    #[arg(long, value_name = "OTHER", allow_hyphen_values = true, value_parser = non_empty)]
    to: Option<String>,
    /// Only the N most surprising rises [default: 20 on a terminal, else all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Leave out bins whose count, and the count expected of them, are below this [default: 5]
    #[arg(long, value_name = "N")]
    min_count: Option<f64>,
    #[command(flatten)]
    server: ServerArgs,
}

pub(super) fn incr(args: &IncrArgs) -> Result<(), CliError> {
    check_by(args.by)?;
    let event = Event::new(&args.name, &args.bin).by(args.by);
    let event = args.at.into_iter().fold(event, Event::at);
    let event = args.actor.iter().fold(event, Event::actor);
    print::answer(
        &args.server.client().send_once(&event)?,
        args.server.json,
        |_| {
            let (bin, name) = (print::label(&args.bin), print::label(&args.name));
            format!("added {} to {bin} in {name}", args.by)
        },
    )
}

/// `top` as the user gave it, or else what suits a person's screen.
fn top_or_screenful(top: Option<usize>, server: &ServerArgs) -> Option<usize> {
    let on_screen = !server.json && std::io::stdout().is_terminal();
    top.or(on_screen.then_some(BINS_ON_A_SCREEN))
}

pub(super) fn show(args: &ShowArgs) -> Result<(), CliError> {
    let mut options = args.bin.iter().fold(ReadOptions::new(), ReadOptions::bin);
    options.selection.top =
        top_or_screenful(args.top, &args.server).filter(|_| args.bin.is_empty());
    options.expected = args.expected;
    if args.no_floor {
        options = options.without_floor();
    }
    let client = args.server.client();
    if let Some(glob) = &args.glob {
        let merged = client.merge_matching(glob, &options)?;
        return print::answer(&merged, args.server.json, |merged| match merged.matched {
            0 => format!("no distribution matches {}", print::label(glob)),
            matched => {
                let sources = print::counted(matched as u64, "distribution");
                let title = format!("{} ({sources})", print::label(glob));
                describe(&title, &merged.distribution, args)
            }
        });
    }
    let name = args.name.as_deref().unwrap_or_default();
    let read = client.read(name, &options);
    let read = read.inspect_err(|_| patterns::note_if_like_pattern(name))?;
    print::answer(&read, args.server.json, |read| {
        describe(&print::label(name), read, args)
    })
}

fn describe(title: &str, read: &Distribution, args: &ShowArgs) -> String {
    let largest = read.bins.iter().map(|bin| bin.count).fold(0.0, f64::max);
    let whole = read.bins.iter().all(|bin| bin.count.fract() == 0.0);
    let count = |count: f64| match count {
        0.1..1e15 if !whole => format!("{count:.2}"),
        _ => print::number(count),
    };
    let row = |bin: &Bin| {
        [
            print::label(&bin.bin),
            count(bin.count),
            print::percent(bin.p),
            print::bar(bin.count, largest),
        ]
    };
    let rows: Vec<_> = read.bins.iter().map(row).collect();
    let columns = [
        ("bin", Align::Left),
        ("count", Align::Right),
        ("share", Align::Right),
        ("", Align::Left),
    ];
    let mut text = format!(
        "{title}: {} in {}, as of {}\n{}",
        print::number(read.z),
        print::counted(read.bin_count as u64, "bin"),
        format_time(read.as_of),
        print::table(columns, &rows)
    );
    let hidden = read.bin_count.saturating_sub(rows.len());
    if hidden > 0 && args.bin.is_empty() {
        text += &format!("\n… and {hidden} more (--top {} shows all)", read.bin_count);
    }
    text.trim_end().to_owned()
}

pub(super) fn delete(args: &DeleteArgs) -> Result<(), CliError> {
    if let Some(glob) = &args.matching.glob {
        return patterns::delete(&args.server, glob, args.matching.dry_run, args.yes);
    }
    let (client, name) = (
        args.server.client(),
        args.name.as_deref().unwrap_or_default(),
    );
    patterns::note_if_like_pattern(name);
    match &args.bin {
        Some(bin) => client.delete_bin(name, bin)?,
        None => client.delete(name)?,
    }
    names::print_deleted(&args.server, name, args.bin.as_deref())
}

pub(super) fn trending(args: &TrendingArgs) -> Result<(), CliError> {
    let mut options =
        (args.min_count.into_iter()).fold(CompareOptions::new(), CompareOptions::min_count);
    options.top = top_or_screenful(args.top, &args.server);
    let client = args.server.client();
    let comparison = match &args.to {
        Some(other) => client.compare(&args.name, other, &options)?,
        None => client.trending(&args.name, &options)?,
    };
    print::answer(&comparison, args.server.json, |comparison| {
        let mut text = format!(
            "{} departs from {} by {:.3} bits",
            print::label(&args.name),
            args.to
                .as_deref()
                .map_or("its baseline".to_owned(), print::label),
            comparison.divergence
        );
        if let (Some(rate), Some(baseline)) = (comparison.rate, comparison.baseline_rate) {
            text += &format!("; {}", describe_rates(rate, baseline));
        }
        let is_notable = |bin: &Departure| bin.surprise.abs() >= NOTABLE_SURPRISE;
        if comparison.too_young && comparison.bins.iter().any(is_notable) {
            text += "\nthe baseline is young, so other changes may not show yet";
        } else if comparison.too_young {
            text += "\ntoo young to say: the baseline is still nearly the same as the distribution, so a rise may not show";
        }
        if comparison.capped {
            text += "\nmax_bins is nearly reached, which can fake some movers and hide others; raise --max-bins";
        }
        if comparison.bins.is_empty() {
            return text + "\nno bin has a large enough count; try a lower --min-count";
        }
        let row = |bin: &Departure| {
            [
                print::label(&bin.bin),
                format!("{:.1}", bin.count),
                print::percent(bin.p),
                print::percent(bin.baseline_p),
                format!("{:.2}×", bin.lift),
                format!("{:+.1}", bin.surprise),
            ]
        };
        let rows: Vec<_> = comparison.bins.iter().map(row).collect();
        let mut columns = ["bin", "count", "share", "baseline", "lift", "surprise"]
            .map(|heading| (heading, Align::Right));
        columns[0].1 = Align::Left;
        format!("{text}\n{}", print::table(columns, &rows))
    })
}

/// Gives two rates, in events a second, in the shortest period that holds an event or more.
fn describe_rates(rate: f64, baseline: f64) -> String {
    let (seconds, period) = [(1.0, "a second"), (60.0, "a minute"), (3_600.0, "an hour")]
        .into_iter()
        .find(|(seconds, _)| rate.max(baseline) * seconds >= 1.0)
        .unwrap_or((86_400.0, "a day"));
    format!(
        "{:.1} events {period} against {:.1}",
        rate * seconds,
        baseline * seconds
    )
}
