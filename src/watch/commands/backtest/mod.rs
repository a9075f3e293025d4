//! `backtest`: what a watch would have found in files. It needs no server.

mod replay;
mod spacing;

use std::time::Duration;

use foldhash::HashSet;
use replay::{Outcome, Replay};

use super::anomalies::anomaly_table;
use super::incidents::incident_table;
use crate::console::error::CliError;
use crate::console::print::{self, counted};
use crate::error::Error;
use crate::input::Columns;
use crate::input::observations::CountArgs;
use crate::input::pass::{EventReader, FileArgs, Skip};
use crate::input::spool::{Spool, Spooled};
use crate::limits::{CLOCK_SKEW_SECONDS, check_by};
use crate::time::{
    check_once_per, check_step, format_duration, format_time, parse_duration, system_now,
};
use crate::watch::detector::{Anomaly, AnomalyKind};
use crate::watch::incidents::{Incident, group};

/// Each distribution takes about 1 KB of memory while the files are replayed.
const MOST_DISTRIBUTIONS: usize = 2_000_000;

#[derive(clap::Args)]
pub(crate) struct BacktestArgs {
    /// The column that holds when
    #[arg(long, value_name = "COLUMN")]
    time_column: String,
    /// The length of a step, as in the policy's `watch`
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    step: Duration,
    #[command(flatten)]
    counts: CountArgs,
    /// Count an actor once a bin in this time, as the policy's `once_per` does
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "actor_column")]
    once_per: Option<Duration>,
    /// Does nothing, since every distribution is judged up to the end of the input
    #[arg(long, hide = true)]
    to_end: bool,
    /// Only spike, drop, silence or mix; repeatable
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    kind: Vec<AnomalyKind>,
    /// Only anomalies of this score or more, and their incidents; 0 shows the routine incidents too
    #[arg(long, value_name = "SCORE", default_value_t = 1.0)]
    min_score: f64,
    /// Print JSON instead of text for people
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(serde::Serialize)]
struct Findings {
    /// In the order of their detection.
    anomalies: Vec<Anomaly>,
    /// The highest score first.
    incidents: Vec<Incident>,
}

pub(crate) fn run(args: &BacktestArgs) -> Result<(), CliError> {
    let bad_flag = |error: Error| CliError::Flags(error.to_string());
    check_step("--step", args.step).map_err(bad_flag)?;
    if let Some(window) = args.once_per {
        check_once_per("--once-per", window).map_err(bad_flag)?;
    }
    let mut columns = Columns::default();
    let counts = args.counts.resolve(&mut columns, Some(("events", "all")))?;
    columns.time(&args.time_column);
    let pass = args.files.open(columns, false)?;

    let latest = system_now() + CLOCK_SKEW_SECONDS;
    let (mut has_past, mut future) = (false, (f64::INFINITY, 0.0_f64));
    let mut spool = Spool::sorted();
    pass.run(|location, record| {
        counts.read(&pass, location, record, |event| {
            check(&event)?;
            let at = event.at.unwrap_or_default();
            if at > latest {
                future = (future.0.min(at), future.1.max(at));
            } else {
                has_past = true;
            }
            Ok(spool.push(&event)?)
        })
    })?;
    // One mistyped year would make a silence of all the time until then. `ingest` skips it too.
    let stray = (has_past && future.0 == future.1).then_some(future.0);
    let mut replay = Replay::new(args.step, args.once_per);
    pass.replay(spool, |event| {
        let at = event.at.unwrap_or_default();
        if stray != Some(at) {
            replay.add(&event.into(), at);
        }
        if replay.distributions() > MOST_DISTRIBUTIONS {
            return Err(CliError::Usage(format!(
                "the input has over {MOST_DISTRIBUTIONS} distributions; take a part of them with --where"
            )));
        }
        Ok(())
    })?;
    let mut outcome = replay.finish();
    pass.finish();

    let until = outcome.span.map_or(0.0, |(_, last)| last);
    let mut anomalies = std::mem::take(&mut outcome.anomalies);
    let mut incidents = group(&mut anomalies, args.step.as_secs_f64(), until);
    anomalies.retain(|anomaly| {
        anomaly.score >= args.min_score
            && (args.kind.is_empty() || args.kind.contains(&anomaly.kind))
    });
    let wanted: HashSet<&str> = anomalies.iter().map(|one| &*one.incident).collect();
    incidents.retain(|one| wanted.contains(&*one.id) && (!one.routine || args.min_score < 1.0));
    print::answer(
        &Findings {
            anomalies,
            incidents,
        },
        args.json,
        |found| {
            let mut parts = vec![summary(found, &outcome, args.step)];
            // Where each anomaly is an incident of its own, the two tables would say the same.
            if (1..found.anomalies.len()).contains(&found.incidents.len()) {
                parts.insert(0, format!("\n{}", incident_table(&found.incidents)));
            }
            if !found.anomalies.is_empty() {
                parts.insert(0, anomaly_table(&found.anomalies));
            }
            parts.join("\n")
        },
    )?;
    if let Some(at) = stray {
        print::remark(&format!(
            "note: what is dated {} was left out, since no other time is in the future",
            format_time(at)
        ));
    }
    if let Some(advice) = outcome.spacing.advice(args.step) {
        print::remark(&advice);
    }
    if outcome.learning > 0 {
        print::remark(&format!(
            "note: {} of {} ended while still learning, and could raise no alarm; a shorter --step learns sooner",
            outcome.learning,
            counted(outcome.distributions, "distribution"),
        ));
    }
    Ok(())
}

fn check(event: &Spooled) -> Result<(), Skip> {
    if event.at.is_none_or(|at| at < 0.0) {
        return Err("its time is not after 1970".to_owned().into());
    }
    Ok(check_by(event.by.unwrap_or(1.0))?)
}

fn summary(found: &Findings, outcome: &Outcome, step: Duration) -> String {
    let incidents = found.incidents.len();
    let found = match found.anomalies.len() {
        0 => "no anomalies".to_owned(),
        1 => "1 anomaly".to_owned(),
        number if number == incidents => format!("{number} anomalies"),
        number => format!(
            "{number} anomalies, or {},",
            counted(incidents as u64, "incident")
        ),
    };
    let span = outcome.span.map(|(first, last)| {
        format!(
            " from {} to {}",
            format_time(first.floor()),
            format_time(last.floor())
        )
    });
    let repeats =
        (outcome.repeats > 0).then(|| format!("; --once-per left out {} more", outcome.repeats));
    format!(
        "{found} in {}, by steps of {}: {}{}{}",
        counted(outcome.distributions, "distribution"),
        format_duration(step),
        counted(outcome.events, "event"),
        span.unwrap_or_default(),
        repeats.unwrap_or_default(),
    )
}
