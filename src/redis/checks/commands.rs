//! Every Redis command that the service sends, directly or from a script.
//!
//! To use a new command, add it here and to the ACL rule in docs/operations/redis.md. Tests hold the source
//! and the manual to this list. Users have stored the rule of an earlier release, so a new
//! command can stop their service until they grant it: prefer one that is listed already.

/// When a command is needed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Always,
    /// To open a connection, so a server that can be asked has allowed it already.
    ToConnect,
    InCluster,
    /// The check of replicas reports its lack, unless the user has asked to wait.
    ToWaitForReplicas,
    /// By the checks and to count replicas, which both do without it.
    ToCheck,
}

/// Each command as an ACL rule names it, with arguments that make it well formed, because Redis
/// tells only of a whole command whether it is allowed. `KEY` stands for one of our keys.
pub(super) const COMMANDS: &[(Need, &[&str])] = &[
    (Need::ToConnect, &["hello 2", "ping", "select 0"]),
    (
        Need::Always,
        &[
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
        ],
    ),
    (
        Need::InCluster,
        &["asking", "cluster|slots", "cluster|nodes"],
    ),
    (Need::ToWaitForReplicas, &["wait 0 1"]),
    (Need::ToCheck, &["info"]),
];

/// Samples that are tested too, but are not in the rule. CONFIG GET would reveal the server's
/// passwords. `OTHER` shows whether the rule covers every kind of key under the prefix.
const EXTRA_SAMPLES: [&str; 2] = ["config|get save", "eval script 1 OTHER"];

pub(super) fn samples() -> impl Iterator<Item = &'static str> {
    let listed = COMMANDS.iter().flat_map(|(_, samples)| *samples);
    listed.copied().chain(EXTRA_SAMPLES)
}

/// The names of the commands whose need passes a test.
pub(super) fn names(wanted: impl Fn(Need) -> bool) -> impl Iterator<Item = &'static str> {
    let groups = COMMANDS.iter().filter(move |(need, _)| wanted(*need));
    let samples = groups.flat_map(|(_, samples)| *samples);
    samples.filter_map(|sample| sample.split(' ').next())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::names;

    /// AUTH needs no permission, SENTINEL goes to sentinels, and the service does without the rest.
    const UNLISTED: [&str; 4] = ["auth", "sentinel", "role", "config"];

    fn commands_sent_in(path: &Path, found: &mut BTreeSet<String>) {
        if let Ok(entries) = path.read_dir() {
            return entries.for_each(|entry| commands_sent_in(&entry.unwrap().path(), found));
        }
        let source = std::fs::read_to_string(path).unwrap();
        for opening in ["call('", "try('", "cmd(\""] {
            let words = source.split(opening).skip(1).map(|rest| {
                let end = rest.find(|c: char| !c.is_ascii_alphabetic());
                rest[..end.unwrap_or(0)].to_lowercase()
            });
            found.extend(words.filter(|word| !word.is_empty()));
        }
    }

    fn listed() -> BTreeSet<&'static str> {
        names(|_| true).collect()
    }

    #[test]
    fn every_command_in_the_source_is_listed() {
        let mut sent = BTreeSet::new();
        let store = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/store");
        commands_sent_in(&store, &mut sent);
        assert!(sent.contains("zadd") && sent.contains("watch"), "{sent:?}");
        let listed = listed().into_iter().flat_map(|name| name.split('|').next());
        for name in listed.chain(UNLISTED) {
            sent.remove(name);
        }
        assert!(sent.is_empty(), "add {sent:?} to {}", file!());
    }

    #[test]
    fn the_rule_in_the_manual_grants_the_listed_commands_and_no_other() {
        let manual = include_str!("../../../docs/operations/redis.md");
        let rule = manual.split_once("ACL SETUSER forgettable").unwrap().1;
        let words = rule.split_once("```").unwrap().0.split_whitespace();
        let granted: BTreeSet<&str> = words.filter_map(|word| word.strip_prefix('+')).collect();
        assert_eq!(granted, listed());
    }
}
