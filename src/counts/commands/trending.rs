//! `trending`: how a distribution departs from its baseline, or from another.

use super::show::top_or_screenful;
use crate::api::text::non_empty;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print::{self, Align};
use crate::counts::model::{CompareOptions, Departure};

/// A surprise of this size, up or down, is seldom chance. The dashboard uses the same.
const NOTABLE_SURPRISE: f64 = 2.0;

#[derive(clap::Args)]
pub(crate) struct TrendingArgs {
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

pub(crate) fn run(args: &TrendingArgs) -> Result<(), CliError> {
    let mut options = args
        .min_count
        .into_iter()
        .fold(CompareOptions::new(), CompareOptions::min_count);
    options.top = top_or_screenful(args.top, !args.server.json);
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

/// Describes two rates, in events a second, in the shortest period that holds an event or more.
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
