//! The `goforget` and `pyforget` commands: the old programs' flags in front of `serve`.

use clap::{Args, FromArgMatches};

use super::serve;
use super::settings::Settings;
use crate::console::error::CliError;
use crate::console::print;
use crate::dropin::flags::{FlagKind, Flags};
use crate::dropin::{LegacyServer, goforget, pyforget};

/// The words after the command, which the old programs parse in ways of their own.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct LegacyArgs {
    #[arg(
        allow_hyphen_values = true,
        trailing_var_arg = true,
        value_name = "FLAGS"
    )]
    words: Vec<String>,
}

impl LegacyArgs {
    /// Returns the old program's flags, and the settings that ours and the environment make.
    fn parse(&self, own: fn(&str) -> Option<FlagKind>) -> Result<(Flags, Settings), String> {
        let serve = Settings::augment_args(clap::Command::new("forgettable").no_binary_name(true));
        let flags = Flags::parse(&self.words, own, &serve)?;
        if let Some(warning) = &flags.warning {
            print::remark(warning);
        }
        let matches = serve.try_get_matches_from(&flags.for_serve);
        let settings = matches.and_then(|matches| Settings::from_arg_matches(&matches));
        let first_line = |error: clap::Error| {
            let text = error.to_string();
            let line = text.lines().next().unwrap_or_default();
            line.trim_start_matches("error: ").to_owned()
        };
        Ok((flags, settings.map_err(first_line)?))
    }
}

pub(crate) fn run_goforget(args: &LegacyArgs) -> Result<(), CliError> {
    let misused = |problem| CliError::Flags(format!("{problem}\n{}", goforget::USAGE));
    let (flags, mut settings) = args.parse(goforget::flag_kind).map_err(misused)?;
    if flags.wants_help {
        print::remark(goforget::USAGE);
        return Ok(());
    }
    let mut server = LegacyServer::goforget(&flags).map_err(misused)?;
    if goforget::wants_version(&flags).map_err(misused)? {
        return print::line(goforget::VERSION);
    }
    server.redis_url = goforget::redis_url(&flags).map_err(CliError::Usage)?;
    settings.legacy = Some(server);
    serve::run(settings)
}

pub(crate) fn run_pyforget(args: &LegacyArgs) -> Result<(), CliError> {
    let misused = |problem| CliError::Usage(format!("{problem}\n{}", pyforget::USAGE));
    let (flags, mut settings) = args.parse(pyforget::flag_kind).map_err(misused)?;
    if flags.wants_help {
        return print::line(pyforget::USAGE);
    }
    let port = pyforget::port(&flags).map_err(misused)?;
    let listen = pyforget::listen(settings.listen.as_deref(), port);
    settings.legacy = Some(LegacyServer::pyforget(listen)?);
    serve::run(settings)
}
