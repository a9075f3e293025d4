//! The command line. It is public only so that the binary can reach it.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::console::error::CliError;
use crate::transport::Client;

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
    Serve(Box<crate::server::settings::Settings>),
    /// Check the Redis that `serve` would use with the same flags, and say what to mend
    Doctor(Box<crate::server::doctor::DoctorArgs>),
    /// Count one observation
    Incr(crate::counts::commands::distribution::IncrArgs),
    /// Show a distribution as it stands now
    Show(crate::counts::commands::show::ShowArgs),
    /// Show several distributions at once, or print them as gauges for Prometheus
    Snapshot(crate::counts::commands::show::SnapshotArgs),
    /// Show which bins are rising
    Trending(crate::counts::commands::trending::TrendingArgs),
    /// List the anomalies of watched distributions, the highest score first
    Anomalies(crate::watch::commands::anomalies::AnomaliesArgs),
    /// Show a watched distribution's recent steps, beside what was expected
    History(crate::watch::commands::anomalies::HistoryArgs),
    /// List the distributions
    List(crate::console::names::ListArgs),
    /// Delete a distribution, one of its bins, or all that match a pattern
    Delete(crate::counts::commands::distribution::DeleteArgs),
    /// Show how a distribution forgets or, with any flag, change it
    Policy(crate::counts::commands::policy::PolicyArgs),
    /// Count the rows of files
    Ingest(crate::counts::commands::ingest::IngestArgs),
    /// Show the anomalies that a watch would have found in files. It needs no server
    Backtest(crate::watch::commands::backtest::BacktestArgs),
    /// Load, inspect and manage the catalogs that feeds are drawn from
    #[command(subcommand)]
    Catalog(crate::feeds::commands::catalog::CatalogCommand),
    /// Draw a feed from a catalog
    Feed(Box<crate::feeds::commands::feed::FeedArgs>),
    /// Show, change or erase what is held on a viewer
    #[command(subcommand)]
    Viewer(crate::feeds::commands::viewer::ViewerCommand),
    /// Teach a catalog the clicks in files
    Feedback(Box<crate::feeds::commands::feedback::FeedbackArgs>),
    /// Replay a click log with no server, and say how often the feed had what was clicked next
    Evaluate(Box<crate::feeds::commands::evaluate::EvaluateArgs>),
    /// Draw a weighted sample of the rows of files or a SQLite query, as JSON Lines
    Sample(crate::feeds::commands::sample::SampleArgs),
    /// Write all distributions and catalogs to a file or to standard output
    Export(crate::transfer::commands::ExportArgs),
    /// Replace distributions and catalogs with those of an export, or of an older program
    Import(crate::transfer::commands::ImportArgs),
    /// Stand in for bitly's goforget, with its flags and routes
    Goforget(crate::server::dropin::LegacyArgs),
    /// Stand in for bitly's pyforget, with its flags and routes
    Pyforget(crate::server::dropin::LegacyArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads our output has seen enough, as with `| head`.
        Err(CliError::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            error.report();
            error.exit_code()
        }
    }
}

fn run(command: Command) -> Result<(), CliError> {
    match command {
        Command::Serve(settings) => crate::server::serve::run(*settings),
        Command::Doctor(args) => crate::server::doctor::run(*args),
        Command::Incr(args) => crate::counts::commands::distribution::incr(&args),
        Command::Show(args) => crate::counts::commands::show::show(&args),
        Command::Snapshot(args) => crate::counts::commands::show::snapshot(&args),
        Command::Trending(args) => crate::counts::commands::trending::run(&args),
        Command::List(args) => crate::console::names::list(Client::list, &args),
        Command::Delete(args) => crate::counts::commands::distribution::delete(&args),
        Command::Anomalies(args) => crate::watch::commands::anomalies::anomalies(&args),
        Command::History(args) => crate::watch::commands::anomalies::history(&args),
        Command::Policy(args) => crate::counts::commands::policy::run(&args),
        Command::Ingest(args) => crate::counts::commands::ingest::run(&args),
        Command::Backtest(args) => crate::watch::commands::backtest::run(&args),
        Command::Catalog(command) => crate::feeds::commands::catalog::run(&command),
        Command::Feed(args) => crate::feeds::commands::feed::run(&args),
        Command::Viewer(command) => crate::feeds::commands::viewer::run(&command),
        Command::Feedback(args) => crate::feeds::commands::feedback::run(&args),
        Command::Evaluate(args) => crate::feeds::commands::evaluate::run(&args),
        Command::Sample(args) => crate::feeds::commands::sample::run(&args),
        Command::Export(args) => crate::transfer::commands::export(&args),
        Command::Import(args) => crate::transfer::commands::import(&args),
        Command::Goforget(words) => crate::server::dropin::run_goforget(&words),
        Command::Pyforget(words) => crate::server::dropin::run_pyforget(&words),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), CliError> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "forgettable", &mut script);
    std::io::Write::write_all(&mut std::io::stdout(), &script).map_err(CliError::Output)
}
