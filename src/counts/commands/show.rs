//! `show` and `snapshot`: distributions as they stand now.

use std::io::IsTerminal;

use super::patterns;
use crate::api::text::non_empty;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print::{self, Align};
use crate::counts::api::distributions::Snapshot;
use crate::counts::model::{Bin, Distribution, ReadOptions};
use crate::time::format_time;

const BINS_ON_A_SCREEN: usize = 20;

#[derive(clap::Args)]
pub(crate) struct ShowArgs {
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
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct SnapshotArgs {
    /// Up to 100 distributions. One that does not exist is shown as empty
    #[arg(value_name = "NAME", required = true, value_parser = non_empty)]
    names: Vec<String>,
    #[command(flatten)]
    read: ReadFlags,
    /// Print gauges in Prometheus's text format
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
struct ReadFlags {
    /// Only the N largest bins [default: 20 on a terminal, else all]
    #[arg(long, value_name = "N", conflicts_with = "bin")]
    top: Option<usize>,
    /// Only this bin; may be repeated
    #[arg(long, allow_hyphen_values = true, value_parser = non_empty)]
    bin: Vec<String>,
    /// Show expected counts, which draws and stores nothing
    #[arg(long, alias = "no-floor")]
    expected: bool,
    /// Show no bin below 1, forgotten ones too
    #[arg(long)]
    floor: bool,
}

impl ReadFlags {
    fn options(&self, is_for_people: bool) -> ReadOptions {
        let mut options = self.bin.iter().fold(ReadOptions::new(), ReadOptions::bin);
        options.selection.top =
            top_or_screenful(self.top, is_for_people).filter(|_| self.bin.is_empty());
        options.expected = self.expected;
        options.selection.floor = self.floor;
        options
    }
}

/// `top` as the user gave it, or else what suits a person's screen.
pub(super) fn top_or_screenful(top: Option<usize>, is_for_people: bool) -> Option<usize> {
    let on_screen = is_for_people && std::io::stdout().is_terminal();
    top.or(on_screen.then_some(BINS_ON_A_SCREEN))
}

pub(crate) fn show(args: &ShowArgs) -> Result<(), CliError> {
    let client = args.server.client();
    let options = args.read.options(!args.server.json);
    if let Some(glob) = &args.glob {
        let merged = client.merge_matching(glob, &options)?;
        return print::answer(&merged, args.server.json, |merged| match merged.matched {
            0 => format!("no distribution matches {}", print::label(glob)),
            matched => {
                let sources = print::counted(matched as u64, "distribution");
                let title = format!("{} ({sources})", print::label(glob));
                describe(&title, &merged.distribution, &args.read)
            }
        });
    }
    let name = args.name.as_deref().unwrap_or_default();
    let read = client.read(name, &options);
    let read = read.inspect_err(|_| patterns::note_if_like_pattern(name))?;
    print::answer(&read, args.server.json, |read| {
        describe(&print::label(name), read, &args.read)
    })
}

pub(crate) fn snapshot(args: &SnapshotArgs) -> Result<(), CliError> {
    let client = args.server.client();
    let names: Vec<&str> = args.names.iter().map(String::as_str).collect();
    let options = args.read.options(!args.server.json && !args.prometheus);
    if args.prometheus {
        return print::gauges(&client.snapshot_gauges(&names, &options)?);
    }
    let distributions = client.snapshot(&names, &options)?;
    print::answer(&Snapshot { distributions }, args.server.json, |snapshot| {
        let describe = |read: &Distribution| describe(&print::label(&read.name), read, &args.read);
        Vec::from_iter(snapshot.distributions.iter().map(describe)).join("\n\n")
    })
}

fn describe(title: &str, read: &Distribution, flags: &ReadFlags) -> String {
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
    if hidden > 0 && flags.bin.is_empty() {
        text += &format!("\n… and {hidden} more (--top {} shows all)", read.bin_count);
    }
    let mut text = text.trim_end().to_owned();
    if read.forgotten {
        text += "\nEvery observation is forgotten, so each bin shows 1. --expected shows what is left of them.";
    }
    if read.capped {
        text += "\nThe total includes bins that max_bins has dropped.";
    }
    text
}
