//! The command line. It is public only so that the binary can reach it.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::console::error::CliError;
use crate::console::{names, print};
use crate::counts::commands::{distribution, ingest, policy, show, trending};
use crate::feeds::commands::{catalog, evaluate, feed, feedback, sample, viewer};
use crate::server::{doctor, dropin, serve, settings};
use crate::transfer::commands as transfer;
use crate::transport::Client;
use crate::watch::commands::{anomalies, backtest, incidents, window};

/// Counts that fade, alarms when they depart from normal, and feeds that learn.
#[derive(Parser)]
#[command(name = "forgettable", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    Serve(Box<settings::Settings>),
    /// Check the Redis that `serve` would use with the same flags, and say what to mend
    Doctor(Box<doctor::DoctorArgs>),
    /// Count one observation
    Incr(distribution::IncrArgs),
    /// Show a distribution as it stands now
    Show(show::ShowArgs),
    /// Show several distributions at once, or print them as gauges for Prometheus
    Snapshot(show::SnapshotArgs),
    /// Show which bins are rising
    Trending(trending::TrendingArgs),
    /// List the incidents, each the anomalies of one cause, or show one
    Incidents(incidents::IncidentsArgs),
    /// Say that an incident is seen, expected or real
    Verdict(incidents::VerdictArgs),
    /// Set, list and lift the silences in which no alert is sent
    #[command(subcommand)]
    Silence(incidents::SilenceCommand),
    /// List the anomalies of watched distributions, the highest score first
    Anomalies(anomalies::AnomaliesArgs),
    /// Show a watched distribution's recent steps, beside what was expected
    History(anomalies::HistoryArgs),
    /// Show what each bin of a watched distribution counted lately, beside what was expected
    Window(window::WindowArgs),
    /// List the distributions
    List(names::ListArgs),
    /// Delete a distribution, one of its bins, or all that match a pattern
    Delete(distribution::DeleteArgs),
    /// Show how a distribution forgets or, with any flag, change it
    Policy(policy::PolicyArgs),
    /// Count the rows of files
    Ingest(ingest::IngestArgs),
    /// Show the anomalies that a watch would have found in files. It needs no server
    Backtest(backtest::BacktestArgs),
    /// Load, inspect and manage the catalogs that feeds are drawn from
    #[command(subcommand)]
    Catalog(catalog::CatalogCommand),
    /// Draw a feed from a catalog
    Feed(Box<feed::FeedArgs>),
    /// Show, change or erase what is held on a viewer
    #[command(subcommand)]
    Viewer(viewer::ViewerCommand),
    /// Teach a catalog the clicks in files
    Feedback(Box<feedback::FeedbackArgs>),
    /// Replay a click log with no server, and say how often the feed had what was clicked next
    Evaluate(Box<evaluate::EvaluateArgs>),
    /// Draw a weighted sample of the rows of files or a SQLite query, as JSON Lines
    Sample(sample::SampleArgs),
    /// Write all distributions and catalogs to a file or to standard output
    Export(transfer::ExportArgs),
    /// Replace distributions and catalogs with those of an export, or of an older program
    Import(transfer::ImportArgs),
    /// Stand in for bitly's goforget, with its flags and routes
    Goforget(dropin::LegacyArgs),
    /// Stand in for bitly's pyforget, with its flags and routes
    Pyforget(dropin::LegacyArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads our output has seen enough, as with `| head`.
        Err(CliError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            print::failure(&error);
            error.exit_code()
        }
    }
}

fn run(command: Command) -> Result<(), CliError> {
    match command {
        Command::Serve(settings) => serve::run(*settings),
        Command::Doctor(args) => doctor::run(*args),
        Command::Incr(args) => distribution::incr(&args),
        Command::Show(args) => show::show(&args),
        Command::Snapshot(args) => show::snapshot(&args),
        Command::Trending(args) => trending::run(&args),
        Command::List(args) => names::list(Client::list, &args),
        Command::Delete(args) => distribution::delete(&args),
        Command::Incidents(args) => incidents::incidents(&args),
        Command::Verdict(args) => incidents::verdict(&args),
        Command::Silence(command) => incidents::silence(&command),
        Command::Anomalies(args) => anomalies::anomalies(&args),
        Command::History(args) => anomalies::history(&args),
        Command::Window(args) => window::run(&args),
        Command::Policy(args) => policy::run(&args),
        Command::Ingest(args) => ingest::run(&args),
        Command::Backtest(args) => backtest::run(&args),
        Command::Catalog(command) => catalog::run(&command),
        Command::Feed(args) => feed::run(&args),
        Command::Viewer(command) => viewer::run(&command),
        Command::Feedback(args) => feedback::run(&args),
        Command::Evaluate(args) => evaluate::run(&args),
        Command::Sample(args) => sample::run(&args),
        Command::Export(args) => transfer::export(&args),
        Command::Import(args) => transfer::import(&args),
        Command::Goforget(words) => dropin::run_goforget(&words),
        Command::Pyforget(words) => dropin::run_pyforget(&words),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), CliError> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "forgettable", &mut script);
    io::stdout().write_all(&script).map_err(CliError::Output)
}
