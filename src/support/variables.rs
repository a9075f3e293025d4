//! Secrets that a config file takes from the environment.

/// The variable that the file's `KEY_env` names. The error shows only a name in capitals, since
/// anything else may be the secret itself.
pub(crate) fn secret_in_variable(key: &str, variable: &str) -> Result<String, String> {
    std::env::var(variable).map_err(|_| {
        let is_name = variable.starts_with(|first: char| first.is_ascii_uppercase())
            && !variable.contains(char::is_lowercase);
        let shown = if is_name { variable } else { "a variable" };
        format!("{key}_env names {shown}, which is not set")
    })
}
