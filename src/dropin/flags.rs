//! Flags as Go parses them: one dash or two, and a value after `=` or in the next word.

/// The words after an old program's command, sorted by whose flags they are.
#[derive(Default)]
pub(crate) struct Flags {
    /// The old program's own, in order.
    own: Vec<(String, String)>,
    /// The flags of `serve`, spelled as it takes them.
    pub for_serve: Vec<String>,
    pub wants_help: bool,
    /// Set if some words were ignored, as Go ignores all from the first that is not a flag.
    pub warning: Option<String>,
}

/// Whether a flag takes a value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FlagKind {
    /// True unless a value follows `=`. The next word is never its value.
    Switch,
    Value,
}

impl Flags {
    /// `own` knows the old program's flags, and `serve` is our own command.
    pub(crate) fn parse(
        words: &[String],
        own: impl Fn(&str) -> Option<FlagKind>,
        serve: &clap::Command,
    ) -> Result<Self, String> {
        let ours = |name: &str| {
            let flag = serve
                .get_arguments()
                .find(|flag| flag.get_long() == Some(name))?;
            let optional = flag
                .get_num_args()
                .is_some_and(|count| count.min_values() == 0);
            let switch = optional || !flag.get_action().takes_values();
            Some(if switch {
                FlagKind::Switch
            } else {
                FlagKind::Value
            })
        };
        let mut flags = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-'));
            let Some(flag) = flag.filter(|flag| !flag.is_empty()) else {
                flags.warning = Some(format!(
                    "warning: word {} is not a flag, so it and all after it are ignored; \
                     a true or false needs `=`, as in -prune=false",
                    flags.own.len() + flags.for_serve.len() + 1
                ));
                break;
            };
            let (name, inline) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (flag, None),
            };
            if matches!(name, "h" | "help") {
                flags.wants_help = true;
                break;
            }
            let takes = own(name).or_else(|| ours(name));
            let value = match (takes, inline) {
                (None, _) => return Err(format!("flag provided but not defined: -{name}")),
                (Some(FlagKind::Value), None) => {
                    let next = words.next().map(String::as_str);
                    Some(next.ok_or_else(|| format!("flag needs an argument: -{name}"))?)
                }
                (_, inline) => inline,
            };
            match (own(name), value) {
                (Some(_), _) => flags
                    .own
                    .push((name.to_owned(), value.unwrap_or("true").to_owned())),
                (None, Some(value)) => flags.for_serve.push(format!("--{name}={value}")),
                (None, None) => flags.for_serve.push(format!("--{name}")),
            }
        }
        Ok(flags)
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
