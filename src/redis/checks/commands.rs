//! The commands that the service sends, so that `doctor` can name those that a user lacks.
//!
//! Each has arguments that make it well formed, because Redis tells only of a whole command whether
//! it is allowed. `KEY` stands for one of our keys.
//!
//! The ACL rule in the manual grants whole categories, but that of 0.1.0 granted only these
//! commands. To send another, add it here, and tell users in the changelog to update their rule.

pub(super) const ALWAYS: &[&str] = &[
    "time",
    "eval script 1 KEY",
    "evalsha hash 1 KEY",
    "scan 0",
    "watch KEY",
    "unwatch",
    "multi",
    "exec",
    "exists KEY",
    "unlink KEY",
    "rename KEY KEY",
    "persist KEY",
    "pexpire KEY 1",
    "zadd KEY 1 a",
    "zincrby KEY 1 a",
    "zrem KEY a",
    "zremrangebyrank KEY 0 0",
    "zremrangebyscore KEY 0 0",
    "zcard KEY",
    "zcount KEY 0 0",
    "zrange KEY 0 0",
    "zscan KEY 0",
    "zscore KEY a",
    "zmscore KEY a",
    "hset KEY a a",
    "hdel KEY a",
    "hget KEY a",
    "hmget KEY a",
    "hgetall KEY",
    "hlen KEY",
    "hscan KEY 0",
    "hstrlen KEY a",
];
pub(super) const IN_CLUSTER: [&str; 3] = ["asking", "cluster|slots", "cluster|nodes"];
pub(super) const WAIT: &str = "wait 0 1";
/// The service does without these. `OTHER` shows whether the rule covers every key under the prefix.
const OPTIONAL: [&str; 3] = ["info", "config|get save", "eval script 1 OTHER"];

/// Every command to test against the user's ACL.
pub(super) fn samples() -> Vec<&'static str> {
    [ALWAYS, &IN_CLUSTER, &[WAIT], &OPTIONAL].concat()
}

/// The name by which an ACL rule grants a sample's command.
pub(super) fn name(sample: &str) -> &str {
    sample.split(' ').next().unwrap_or(sample)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::{name, samples};

    /// A server that can be tested has already allowed the handshake, and SENTINEL goes to sentinels.
    const UNLISTED: [&str; 6] = ["auth", "hello", "ping", "select", "role", "sentinel"];

    fn commands_sent_in(path: &Path, found: &mut BTreeSet<String>) {
        if let Ok(entries) = path.read_dir() {
            return entries.for_each(|entry| commands_sent_in(&entry.unwrap().path(), found));
        }
        let source = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        for opening in ["call('", "try('", "cmd(\""] {
            let words = source.split(opening).skip(1).map(|rest| {
                let end = rest.find(|c: char| !c.is_ascii_alphabetic());
                rest[..end.unwrap_or(0)].to_lowercase()
            });
            found.extend(words.filter(|word| !word.is_empty()));
        }
    }

    #[test]
    fn every_command_in_the_source_is_listed() {
        let mut sent = BTreeSet::new();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        for folder in ["redis", "upgrade", "watch", "counts", "feeds", "transfer"] {
            commands_sent_in(&source.join(folder), &mut sent);
        }
        assert!(sent.contains("zadd") && sent.contains("watch"), "{sent:?}");
        let listed = samples()
            .into_iter()
            .flat_map(|sample| name(sample).split('|').next());
        for command in listed.chain(UNLISTED) {
            sent.remove(command);
        }
        assert!(sent.is_empty(), "add {sent:?} to {}", file!());
    }
}
