//! Flags as Go parses them: one dash or two, and a value after `=` or in the next word.

use clap::{Args, FromArgMatches};

use crate::cli::print;
use crate::cli::serve::Settings;

/// What the words after an old command come to.
pub(super) struct Flags {
    /// The old program's own, in order.
    own: Vec<(String, String)>,
    /// From the flags of `serve` among them, and from the environment.
    pub settings: Settings,
    pub wants_help: bool,
}

/// A flag of the old program.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    /// True unless a value follows `=`. The next word is never its value.
    Switch,
    Value,
}

impl Flags {
    pub(super) fn parse(
        words: &[String],
        own: impl Fn(&str) -> Option<Takes>,
    ) -> Result<Self, String> {
        let serve = Settings::augment_args(clap::Command::new("forgettable").no_binary_name(true));
        let ours = |name: &str| {
            let flag = serve
                .get_arguments()
                .find(|flag| flag.get_long() == Some(name))?;
            let optional = flag
                .get_num_args()
                .is_some_and(|count| count.min_values() == 0);
            let switch = optional || !flag.get_action().takes_values();
            Some(if switch { Takes::Switch } else { Takes::Value })
        };
        let (mut old, mut passed_on, mut wants_help) = (Vec::new(), Vec::new(), false);
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-'));
            let Some(flag) = flag.filter(|flag| !flag.is_empty()) else {
                print::remark(&format!(
                    "warning: word {} is not a flag, so it and all after it are ignored; \
                     a true or false needs `=`, as in -prune=false",
                    old.len() + passed_on.len() + 1
                ));
                break;
            };
            let (name, inline) = flag
                .split_once('=')
                .map_or((flag, None), |(n, v)| (n, Some(v)));
            if matches!(name, "h" | "help") {
                wants_help = true;
                break;
            }
            let takes = own(name).or_else(|| ours(name));
            let value = match (takes, inline) {
                (None, _) => return Err(format!("flag provided but not defined: -{name}")),
                (Some(Takes::Value), None) => {
                    let next = words.next().map(String::as_str);
                    Some(next.ok_or_else(|| format!("flag needs an argument: -{name}"))?)
                }
                (_, inline) => inline,
            };
            match (own(name), value) {
                (Some(_), _) => old.push((name.to_owned(), value.unwrap_or("true").to_owned())),
                (None, Some(value)) => passed_on.push(format!("--{name}={value}")),
                (None, None) => passed_on.push(format!("--{name}")),
            }
        }
        let matches = serve.try_get_matches_from(passed_on);
        let settings = matches.and_then(|matches| Settings::from_arg_matches(&matches));
        let first_line = |error: clap::Error| {
            let text = error.to_string();
            text.lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .to_owned()
        };
        Ok(Self {
            own: old,
            settings: settings.map_err(first_line)?,
            wants_help,
        })
    }

    /// The last value of one of the old program's flags.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        let last = self.own.iter().rev().find(|(other, _)| other == name);
        last.map(|(_, value)| value.as_str())
    }

    pub(super) fn parsed<T>(
        &self,
        name: &str,
        parse: fn(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let parse =
            |text| parse(text).ok_or_else(|| format!("invalid value {text:?} for flag -{name}"));
        self.text(name).map(parse).transpose()
    }
}
