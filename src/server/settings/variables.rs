//! Noticing a misspelt variable, which would otherwise leave a setting such as a token unset.

use clap::{Args, Command};

use super::config_file::named_variables;
use super::{Settings, VARIABLE_PREFIX};

/// Jaro similarity. Names that are less alike are left alone: the client commands have their own,
/// and Kubernetes sets `FORGETTABLE_PORT` and more for a service of this name.
const ALIKE: f64 = 0.8;
/// Other words for a token. They are taken for one only on a server that has none.
const SYNONYMS: [&str; 6] = ["APIKEY", "AUTH", "BEARER", "KEY", "PASSWORD", "SECRET"];

impl Settings {
    pub(crate) fn warn_of_misspelt_variables(&self) {
        let known = known_names();
        for name in unread(&known, &named_variables(&self.file)) {
            if let Some(meant) = meant(&name, &known) {
                tracing::warn!("the variable {name:?} is not a setting; did you mean {meant}?");
            }
        }
    }
}

/// A variable that seems to be meant to guard the server, but that the server does not read.
/// `named` are the variables that the config file reads.
pub(super) fn stray_token(named: &[String], has_token: bool) -> Option<String> {
    let known = known_names();
    let has_value = |name: &String| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let mut names = unread(&known, named).filter(has_value);
    names.find(|name| looks_like_token(name, &known, has_token))
}

fn known_names() -> Vec<String> {
    let command = Settings::augment_args(Command::new("serve"));
    let names = command.get_arguments().filter_map(|flag| flag.get_env());
    names.map(|name| name.display().to_string()).collect()
}

/// The variables of the environment that neither a setting nor the config file reads.
fn unread(known: &[String], named: &[String]) -> impl Iterator<Item = String> {
    let names = std::env::vars_os().map(|(name, _)| name.display().to_string());
    names.filter(|name| !known.contains(name) && !named.contains(name))
}

fn meant<'a>(name: &str, known: &'a [String]) -> Option<&'a str> {
    let capitals = name.to_ascii_uppercase();
    let given = capitals.strip_prefix(VARIABLE_PREFIX)?;
    let likeness = |other: &str| strsim::jaro(given, other.trim_start_matches(VARIABLE_PREFIX));
    let nearest = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(nearest) >= ALIKE).then_some(nearest)
}

fn looks_like_token(name: &str, known: &[String], has_token: bool) -> bool {
    let capitals = name.to_ascii_uppercase();
    let words: Vec<&str> = capitals.split(['_', '-', '.']).collect();
    let edits = strsim::damerau_levenshtein;
    let [first, rest @ ..] = &words[..] else {
        return false;
    };
    if edits(first, "FORGETTABLE") > 2 {
        return false;
    }
    // Kubernetes sets variables with these words for every service whose name begins with ours.
    if rest.contains(&"SERVICE") || rest.contains(&"PORT") {
        return false;
    }
    // This one is the clients', and they may well share an environment with a guarded server.
    if name == "FORGETTABLE_TOKEN" {
        return !has_token;
    }
    let is_token = |word: &&str| word.contains("TOKEN") || edits(word, "TOKEN") <= 1;
    if rest.iter().any(is_token) {
        return true;
    }
    match meant(name, known) {
        Some(setting) => setting.ends_with("_TOKEN"),
        None => !has_token && rest.last().is_some_and(|word| SYNONYMS.contains(word)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_taken_for_a_token_by_its_words() {
        let known = known_names();
        // Whether it is refused on a server with no token, and on one that has a token.
        for (name, expected) in [
            ("FORGETTABLE_WRITE_TOKN", [true, true]),
            ("FORGETTABLE_READ_TOEKN", [true, true]),
            ("FORGETTABLE_WRITETOKEN", [true, true]),
            ("FORGETTABLE_WRITE_TOKEN_FILE", [true, true]),
            ("FORGETTABLE_FEED_TOKEN", [true, true]),
            ("FORGETTABLE_TOKENS", [true, true]),
            ("FORGETTABLE_WRITE_KEY", [true, true]),
            ("FORGETABLE_WRITE_TOKEN", [true, true]),
            ("forgettable_write_token", [true, true]),
            ("FORGETTABLE_TOKEN", [true, false]),
            ("FORGETTABLE_API_KEY", [true, false]),
            ("FORGETTABLE_URL", [false, false]),
            ("FORGETTABLE_HALFLIFE", [false, false]),
            ("FORGETTABLE_REDIS_PASWORD", [false, false]),
            ("FORGETTABLE_PORT_8080_TCP", [false, false]),
            ("FORGETTABLE_WRITE_PORT", [false, false]),
            ("FORGETTABLE_TOKENS_SERVICE_HOST", [false, false]),
            ("GITHUB_TOKEN", [false, false]),
        ] {
            let found = [false, true].map(|has_token| looks_like_token(name, &known, has_token));
            assert_eq!(found, expected, "{name}");
        }
    }
}
