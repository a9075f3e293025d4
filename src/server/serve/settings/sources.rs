//! Where a setting came from, which clap's derived parser does not keep.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

#[derive(Default)]
pub(crate) struct Sources {
    /// Whether the command line itself names a Redis, rather than a variable or the config file.
    pub redis_url_is_flag: bool,
}

impl FromArgMatches for Sources {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self {
            redis_url_is_flag: matches.value_source("redis_url") == Some(ValueSource::CommandLine),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// It adds no flag of its own.
impl Args for Sources {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
