//! Keeping clap's matches, which its derived parser drops.

use clap::{ArgMatches, Args, Command, FromArgMatches};

/// The flags and variables that were given, and where each value came from.
#[derive(Default)]
pub(super) struct Matches(pub ArgMatches);

impl FromArgMatches for Matches {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// It adds no flag of its own.
impl Args for Matches {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
