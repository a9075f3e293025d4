//! The settings of a running server, after its config file has changed.

use super::Settings;
use super::default_policy::DefaultPolicy;
use super::matches::Matches;
use crate::console::error::CliError;

/// The keys that a reload puts in force, besides those of the default policy.
const RELOADED: [&str; 6] = [
    "write_token",
    "read_token",
    "token",
    "policy",
    "alert",
    "demo_alerts",
];

impl Settings {
    /// Reads the file under the same flags and variables, and checks it as a start would.
    pub(crate) fn read_again(&self) -> Result<Self, CliError> {
        let refusal = |reason: &str| Err(CliError::Usage(reason.to_owned()));
        let Some(path) = &self.config else {
            return refusal("the server was started with no --config");
        };
        // A pipe that was read at the start would now seem to be an empty file.
        if path.metadata().is_ok_and(|file| !file.is_file()) {
            return refusal("--config is not a regular file, so it cannot be read again");
        }
        let given = Self {
            config: self.config.clone(),
            matches: Matches(self.matches.0.clone()),
            ..Self::default()
        };
        let mut fresh = given.over_config_file()?;
        // The checks must be of this server, whose address and purpose no file can change.
        fresh.listen.clone_from(&self.listen);
        fresh.demo = self.demo;
        if self.legacy.is_some() {
            fresh.redis_url.clone_from(&self.redis_url);
        }
        let fresh = fresh.checked()?;
        // A start would allow this on loopback. But a proxy may stand before it, and the file may
        // be only half written.
        if self.has_token() && !fresh.has_token() && fresh.allow_open != Some(true) {
            return refusal(
                "no token is left, which would open the server; set allow_open = true if this is meant",
            );
        }
        self.warn_of_keys_that_wait(&fresh);
        Ok(fresh)
    }

    fn warn_of_keys_that_wait(&self, fresh: &Self) {
        let policy_keys = DefaultPolicy::keys();
        let added = fresh
            .file
            .keys()
            .filter(|key| !self.file.contains_key(*key));
        for key in self.file.keys().chain(added) {
            let is_reloaded = RELOADED.contains(&key.as_str()) || policy_keys.contains(key);
            let waits = !is_reloaded && key != "allow_open";
            if waits && self.file.get(key) != fresh.file.get(key) {
                tracing::warn!("`{key}` has changed in the config file, which takes a restart");
            }
        }
    }
}
