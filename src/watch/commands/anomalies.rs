//! `anomalies` and `history`: what the watches have found.

use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print::{self, Align};
use crate::time::{Since, format_duration, format_time, system_now};
use crate::watch::detector::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind, History, HistoryStep};
use crate::watch::service::{AnomalyOptions, HistoryOptions};

/// Without `--since`, a table of history shows this many of the last steps.
const SCREENFUL: usize = 30;
const SHOWN_BINS: usize = 3;

/// Which anomalies or incidents to list.
#[derive(clap::Args)]
pub(super) struct FilterArgs {
    /// Only distributions whose names match, like 'link:*'
    #[arg(long = "match", value_name = "GLOB", allow_hyphen_values = true)]
    glob: Option<String>,
    /// Those that lasted until this long ago, like 1d or 86400, or until this time [default: 1h]
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    since: Option<Since>,
    /// Only spike, drop, silence or mix; repeatable
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    kind: Vec<AnomalyKind>,
    /// Only this score or more; 1 is the alarm line, and under it lie the routine incidents
    #[arg(long, value_name = "SCORE", default_value_t = 1.0)]
    min_score: f64,
    /// At most this many, the highest scores
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Only those that are under way
    #[arg(long)]
    under_way: bool,
    /// Only those that name this bin
    #[arg(long, value_name = "BIN", allow_hyphen_values = true)]
    bin: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct AnomaliesArgs {
    #[command(flatten)]
    filter: FilterArgs,
    /// Only those of this incident, however long ago they ended
    #[arg(long, value_name = "ID")]
    incident: Option<String>,
    /// Print gauges in Prometheus's text format
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct HistoryArgs {
    /// A watched distribution
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    name: String,
    /// From this long ago, like 6h, or from this time [default: a screenful; all with --json]
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    since: Option<Since>,
    /// Up to this long ago, or up to this time
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    until: Option<Since>,
    #[command(flatten)]
    server: ServerArgs,
}

impl FilterArgs {
    pub(super) fn options(&self) -> AnomalyOptions {
        AnomalyOptions {
            glob: self.glob.clone(),
            since: self.since,
            under_way: self.under_way,
            bin: self.bin.clone(),
            kinds: self.kind.clone(),
            min_score: self.min_score,
            limit: self.limit,
            ..AnomalyOptions::new()
        }
    }

    /// The table of those that are shown, or words for there being none.
    pub(super) fn describe(
        &self,
        [one, many]: [&str; 2],
        table: String,
        shown: usize,
        total: usize,
    ) -> String {
        match shown {
            0 if self.since.is_some() || self.under_way => format!("no {many}"),
            0 => format!(
                "no {one} is under way or ended within the hour; --since 7d looks further back"
            ),
            _ if total > shown => format!("{table}\n{shown} of {total}; raise --limit for more"),
            _ => table,
        }
    }
}

pub(crate) fn anomalies(args: &AnomaliesArgs) -> Result<(), CliError> {
    let options = AnomalyOptions {
        incident: args.incident.clone(),
        ..args.filter.options()
    };
    let client = args.server.client();
    if args.prometheus {
        return print::gauges(&client.anomaly_gauges(&options)?);
    }
    if let Some(id) = &args.incident {
        // A mistyped id is an error, and not an incident with no anomalies.
        client.incident(id)?;
    }
    print::answer(&client.anomaly_list(&options)?, args.server.json, |list| {
        if list.total == 0 && args.incident.is_some() {
            return "no anomalies".to_owned();
        }
        let table = anomaly_table(&list.anomalies);
        (args.filter).describe(
            ["anomaly", "anomalies"],
            table,
            list.anomalies.len(),
            list.total,
        )
    })
}

pub(super) fn anomaly_table(anomalies: &[Anomaly]) -> String {
    let row = |anomaly: &Anomaly| {
        [
            format!("{:.1}", anomaly.score),
            anomaly.kind.to_string(),
            print::label(&anomaly.distribution),
            format_time(anomaly.started_at),
            describe_end(anomaly.ended_at, anomaly.ended, anomaly.unfinished)
                + if anomaly.silenced { " (silenced)" } else { "" },
            events(anomaly.observed),
            events(anomaly.expected),
            describe_bins(&anomaly.bins),
        ]
    };
    let columns = [
        ("score", Align::Right),
        ("kind", Align::Left),
        ("distribution", Align::Left),
        ("started", Align::Left),
        ("ended", Align::Left),
        ("observed", Align::Right),
        ("expected", Align::Right),
        ("bins (expected)", Align::Left),
    ];
    print::table(columns, &anomalies.iter().map(row).collect::<Vec<_>>())
}

pub(super) fn describe_end(at: Option<f64>, why: Option<AnomalyEnd>, unfinished: bool) -> String {
    match (at.map(|at| format_time(at.floor())), why) {
        (None, _) if unfinished => "unfinished".to_owned(),
        (None, _) => "under way".to_owned(),
        (Some(time), None | Some(AnomalyEnd::Recovered)) => time,
        (Some(time), Some(AnomalyEnd::NewNormal)) => time + " (new normal)",
        (Some(time), Some(AnomalyEnd::Unwatched)) => time + " (unwatched)",
    }
}

pub(crate) fn history(args: &HistoryArgs) -> Result<(), CliError> {
    let options = HistoryOptions {
        since: args.since,
        until: args.until,
    };
    let history = args.server.client().history(&args.name, &options)?;
    print::answer(&history, args.server.json, |history| {
        describe_history(args, history)
    })
}

fn describe_history(args: &HistoryArgs, history: &History) -> String {
    let steps = &history.steps;
    let name = print::label(&args.name);
    let length = format_duration(history.step);
    let mut text = format!("{name}: steps of {length}");
    if history.learning {
        text += "; still learning, so it raises no alarm yet";
    }
    if steps.is_empty() {
        return text + "\nthere are no steps to show";
    }
    let hidden = steps.len().saturating_sub(SCREENFUL);
    let hidden = if args.since.is_some() { 0 } else { hidden };
    if hidden > 0 {
        let earlier = print::counted(hidden as u64, "earlier step");
        let start = format_time(steps[0].at);
        text += &format!("\n… {earlier} (--since {start} shows all)");
    }
    let table = history_table(&steps[hidden..], history.step.as_secs_f64());
    format!("{text}\n{table}")
}

fn history_table(steps: &[HistoryStep], seconds: f64) -> String {
    let row = |(index, step): (usize, &HistoryStep)| {
        let sum = format!("sum of {}", format_duration(step.length));
        let end_of = |step: &HistoryStep| step.at + step.length.as_secs_f64().max(seconds);
        // Either of the last two explains a step that looks low and raised no alarm.
        let remark = if step.score >= 1.0 {
            "!"
        } else if step.length.as_secs_f64() > seconds {
            &sum
        } else if step.at + seconds > system_now() {
            "so far"
        } else if index > 0 && step.at > end_of(&steps[index - 1]) {
            "after an outage"
        } else {
            ""
        };
        [
            format_time(step.at),
            events(step.observed),
            events(step.expected),
            events(step.low),
            events(step.high),
            format!("{:.1}", step.score),
            remark.to_owned(),
            describe_bins(&step.bins),
        ]
    };
    let columns = [
        ("at", Align::Left),
        ("observed", Align::Right),
        ("expected", Align::Right),
        ("low", Align::Right),
        ("high", Align::Right),
        ("score", Align::Right),
        ("", Align::Right),
        ("bins (expected)", Align::Left),
    ];
    let rows: Vec<_> = steps.iter().enumerate().map(row).collect();
    print::table(columns, &rows)
}

/// A number of events, with decimals only where it is small.
pub(crate) fn events(count: f64) -> String {
    print::number(if count >= 10.0 { count.round() } else { count })
}

pub(super) fn describe_bins(bins: &[AnomalyBin]) -> String {
    let describe = |bin: &AnomalyBin| {
        format!(
            "{} {} ({})",
            print::label(&bin.bin),
            events(bin.observed),
            events(bin.expected)
        )
    };
    let shown: Vec<String> = bins.iter().take(SHOWN_BINS).map(describe).collect();
    shown.join(", ")
}
