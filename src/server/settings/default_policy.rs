//! The policy of new distributions: the flags of [`PolicyChange`], each with a variable and a key
//! of the config file.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use serde_json::{Value, json};

use crate::counts::model::{Policy, PolicyChange};
use crate::feeds::model::plain_text;

#[derive(Default)]
pub(crate) struct DefaultPolicy(pub PolicyChange);

impl DefaultPolicy {
    /// Its keys in the config file.
    pub(crate) fn keys() -> Vec<String> {
        flags()
            .iter()
            .map(|flag| flag.get_id().to_string())
            .collect()
    }
}

fn flags() -> Vec<Arg> {
    let command = PolicyChange::augment_args(Command::new("policy"));
    command.get_arguments().cloned().collect()
}

fn as_setting(flag: Arg) -> Arg {
    let field = flag.get_id().to_string();
    let default = match &json!(Policy::default())[&field] {
        Value::Null => "none".to_owned(),
        value => plain_text(value),
    };
    let help = flag.get_help().cloned().unwrap_or_default();
    flag.help(format!("{help} [default: {default}]"))
        .help_heading("The policy of new distributions")
}

impl Args for DefaultPolicy {
    fn augment_args(command: Command) -> Command {
        command.args(flags().into_iter().map(as_setting))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for DefaultPolicy {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        PolicyChange::from_arg_matches(matches).map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.update_from_arg_matches(matches)
    }
}
