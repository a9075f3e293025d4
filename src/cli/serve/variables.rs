//! Noticing a misspelt variable, which would otherwise leave a setting such as a token unset.

use clap::{Args, Command};

use super::Settings;

const PREFIX: &str = "FORGETTABLE_";
/// Jaro similarity. Names that are less alike are left alone: the client commands have their own,
/// and Kubernetes sets `FORGETTABLE_PORT` and more for a service of this name.
const ALIKE: f64 = 0.8;

pub(super) fn warn_of_misspellings() {
    let command = Settings::augment_args(Command::new("serve"));
    let known: Vec<&str> = (command.get_arguments())
        .filter_map(|flag| flag.get_env()?.to_str())
        .collect();
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if let Some(meant) = meant(&name, &known) {
            tracing::warn!("the variable {name:?} is not a setting; did you mean {meant}?");
        }
    }
}

fn meant<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let capitals = name.to_ascii_uppercase();
    let given = capitals.strip_prefix(PREFIX)?;
    let likeness = |other: &str| strsim::jaro(given, other.trim_start_matches(PREFIX));
    let nearest = (known.iter()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (*nearest != name && likeness(nearest) >= ALIKE).then_some(nearest)
}
