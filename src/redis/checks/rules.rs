//! Judging what the primaries said of themselves. Nothing here talks to Redis.

use super::commands;
use super::finding::{Finding, Verdict};
use super::replicas::replicas;
use crate::error::Error;
use crate::redis::routing::{Arrangement, Primary, Setting, Survey};

pub(super) const EVICTION: &str = "eviction";
/// A half-life can be as short as a second, but NTP keeps clocks far closer than this.
const CLOCK_TOLERANCE_SECONDS: f64 = 2.0;

/// Servers that speak Redis's protocol and are not tested, by a field that only they report.
const OTHER_SERVERS: [(&str, &str); 3] = [
    ("dragonfly_version", "Dragonfly"),
    ("kvrocks_version", "Kvrocks"),
    ("garnet_version", "Garnet"),
];

const ACL_REMEDY: &str = "grant the user the ACL rule in the manual, for the key prefix in use";
/// A part of the probe's error when too few replicas confirmed its write.
const UNCONFIRMED: &str = "replicas answered";
/// The same, when writes are held back for a replica, and when Redis may evict keys.
const HELD_BACK: &str = "held back";
const MAY_EVICT: &str = "may evict keys";

/// Remedies for a failed probe, by a part of its error.
const PROBE_REMEDIES: [(&str, &str); 12] = [
    ("OOM", "raise maxmemory, or delete data"),
    ("READONLY", "give the address of the primary"),
    ("MISCONF", "free Redis's disk, and see its log"),
    (
        "NOREPLICAS",
        "bring back a replica, or lower min-replicas-to-write",
    ),
    (UNCONFIRMED, "bring back the replicas, or wait for fewer"),
    (HELD_BACK, "bring back the replica"),
    ("NOPERM", ACL_REMEDY),
    // A refusal inside a script has no code. Redis 7.0 words it the first way, and later
    // versions and Valkey the second.
    ("The user executing the script can't", ACL_REMEDY),
    ("ACL failure in script", ACL_REMEDY),
    ("LOADING", "wait until Redis has loaded its data"),
    (
        "CLUSTERDOWN",
        "bring back the failed nodes, and run `redis-cli --cluster check`",
    ),
    ("slots", "assign every slot, with `redis-cli --cluster fix`"),
];

/// The finding on whether every primary takes a write.
pub(super) fn judge_probe(outcome: &Result<(), Error>) -> Finding {
    let Err(error) = outcome else {
        return Finding::new("connection", Verdict::Ok, "every primary takes writes");
    };
    let mut finding = Finding::from_error("connection", error);
    // Redis ends a script's error with the script's hash and line, which help no operator.
    if let Some(start) = finding.message.rfind(" script: ")
        && finding.message[start..].contains("@user_script")
    {
        finding.message.truncate(start);
    }
    if finding.remedy.is_some() {
        return finding;
    }
    let known = PROBE_REMEDIES
        .iter()
        .find(|(part, _)| finding.message.contains(part));
    finding.remedy(known.map_or("check the URL, and that Redis is running", |known| known.1))
}

/// Whether the probe failed for a problem that one of `others` already reports.
pub(super) fn is_explained_by(probe: &Finding, others: &[Finding]) -> bool {
    let causes = [
        (UNCONFIRMED, "replicas"),
        (HELD_BACK, "replicas"),
        (MAY_EVICT, EVICTION),
    ];
    causes.iter().any(|(part, check)| {
        let reports = |other: &Finding| other.check == *check && other.verdict == Verdict::Problem;
        probe.message.contains(part) && others.iter().any(reports)
    })
}

/// Every other finding. Primaries that have the same finding share one.
pub(super) fn judge(survey: &Survey) -> Vec<Finding> {
    let rules = [version, eviction, persistence, acl, replicas, clock];
    let mut findings = vec![topology(survey)];
    for rule in rules {
        for primary in &survey.primaries {
            let mut finding = rule(primary, survey);
            let same = |other: &&mut Finding| other.message == finding.message;
            match findings.iter_mut().find(same) {
                Some(same) => same.servers.push(primary.address.clone()),
                None => {
                    finding.servers.push(primary.address.clone());
                    findings.push(finding);
                }
            }
        }
    }
    findings
}

fn topology(survey: &Survey) -> Finding {
    let found = |verdict, message: &str| Finding::new("topology", verdict, message);
    match survey.arrangement {
        Arrangement::Single => found(Verdict::Ok, "one server"),
        Arrangement::Proxy => found(
            Verdict::Ok,
            "shards behind one address, so each call keeps to one slot",
        ),
        Arrangement::Cluster => {
            let count = survey.primaries.len();
            found(Verdict::Ok, &format!("a cluster; primaries: {count}"))
        }
        Arrangement::Sentinels(1) => found(
            Verdict::Warning,
            "only one sentinel is known, so a failover is missed while it is away",
        )
        .remedy("give the URL of every sentinel"),
        Arrangement::Sentinels(count) => {
            found(Verdict::Ok, &format!("a primary under {count} sentinels"))
        }
    }
}

/// A version that is too old never gets this far: connecting to it fails.
fn version(primary: &Primary, _: &Survey) -> Finding {
    let found = |verdict, message: String| Finding::new("version", verdict, message);
    let other = OTHER_SERVERS
        .iter()
        .find_map(|(field, name)| Some((name, primary.info.text(field)?)));
    match (
        other,
        primary.info.text("server"),
        primary.info.text("version"),
    ) {
        (Some((name, version)), ..) => {
            found(Verdict::Warning, format!("{name} {version} is not tested"))
                .remedy("use Redis 7.0 or later, or Valkey")
        }
        (None, Some(server), Some(version)) => found(Verdict::Ok, format!("{server} {version}")),
        _ => found(Verdict::Unknown, "Redis does not tell its version".into())
            .remedy("allow HELLO, or make sure that it is 7.0 or later"),
    }
}

fn eviction(primary: &Primary, survey: &Survey) -> Finding {
    let Some(policy) = primary.info.eviction_policy() else {
        let message = "Redis does not tell its eviction policy, so eviction would go unnoticed";
        return Finding::new(EVICTION, Verdict::Warning, message)
            .remedy("allow INFO, or make sure that maxmemory-policy is noeviction");
    };
    if policy == "noeviction" {
        return Finding::new(EVICTION, Verdict::Ok, "maxmemory-policy is noeviction");
    }
    let harm = if policy.starts_with("volatile") {
        "drops keys that expire, so mutes and alerts vanish and a retry can count twice"
    } else {
        "drops whole distributions and catalogs, with no error"
    };
    let message = format!("maxmemory-policy is {policy}: a full Redis {harm}");
    let remedy = "set maxmemory-policy to noeviction";
    if survey.allow_eviction {
        return Finding::new(EVICTION, Verdict::Warning, message).remedy(remedy);
    }
    let allow = (survey.setting_name)(Setting::AllowEviction);
    Finding::new(EVICTION, Verdict::Problem, message)
        .remedy(format!("{remedy}, or accept the loss with {allow}"))
}

fn persistence(primary: &Primary, _: &Survey) -> Finding {
    let found = |verdict, message: &str| Finding::new("persistence", verdict, message);
    let at_risk = |message| found(Verdict::Warning, message).remedy("set appendonly to yes");
    let settings = ["aof_enabled", "appendfsync", "save"].map(|field| primary.info.text(field));
    match settings {
        [None, ..] => found(Verdict::Unknown, "Redis does not tell how it saves")
            .remedy("allow INFO, or make sure that appendonly is yes"),
        [Some("1"), Some("no"), _] => found(
            Verdict::Warning,
            "appendfsync is no, so a crash of Redis's host can lose half a minute of writes",
        )
        .remedy("set appendfsync to everysec or always"),
        [Some("1"), Some(when), _] => found(
            Verdict::Ok,
            &format!("an append-only file, with appendfsync {when}"),
        ),
        [Some("1"), None, _] => found(Verdict::Ok, "an append-only file"),
        [_, _, Some("")] => at_risk("Redis saves nothing, so a restart loses all the data"),
        _ => at_risk("Redis has no append-only file, so a crash loses all since its last snapshot"),
    }
}

fn acl(primary: &Primary, survey: &Survey) -> Finding {
    let found = |verdict, message: &str| Finding::new("acl", verdict, message);
    if primary.denied.is_none() {
        return found(Verdict::Unknown, "Redis does not tell what the user may do")
            .remedy("compare the user's ACL rule with the one in the manual");
    }
    let mut needed = commands::ALWAYS.to_vec();
    if survey.arrangement == Arrangement::Cluster {
        needed.extend(commands::IN_CLUSTER);
    }
    // By default the lack of WAIT is only a warning, which the check of replicas gives.
    if survey.wait_replicas > Some(0) {
        needed.push(commands::WAIT);
    }
    let names = needed.into_iter().map(commands::name);
    let missing: Vec<&str> = names.filter(|name| primary.denies(name)).collect();
    if !missing.is_empty() {
        let message = format!("the user cannot run {}", missing.join(", "));
        let remedy = format!(
            "add +{} to its ACL rule, and undo any rename-command",
            missing.join(" +")
        );
        return found(Verdict::Problem, &message).remedy(remedy);
    }
    if primary.denies("OTHER") {
        let prefix = (survey.setting_name)(Setting::KeyPrefix);
        return found(
            Verdict::Warning,
            "the user may use only some keys under the prefix",
        )
        .remedy(format!("grant it every key that begins with {prefix}"));
    }
    found(Verdict::Ok, "the user may run every command that is needed")
}

fn clock(primary: &Primary, _: &Survey) -> Finding {
    let found = |verdict, message: &str| Finding::new("clock", verdict, message);
    match primary.clock_lead {
        None => found(Verdict::Unknown, "Redis does not tell its time").remedy("allow TIME"),
        Some(lead) if lead.abs() <= CLOCK_TOLERANCE_SECONDS => {
            found(Verdict::Ok, "Redis's clock agrees with this machine's")
        }
        Some(lead) => {
            let side = if lead > 0.0 { "ahead of" } else { "behind" };
            let message = format!(
                "Redis's clock is {:.0} s {side} this machine's, and counts fade by Redis's",
                lead.abs()
            );
            found(Verdict::Warning, &message).remedy("synchronise both with NTP")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict and the words of one check, for a primary that a test cannot start.
    fn judged(check: &str, fields: &[(&str, &str)], clock_lead: f64) -> (Verdict, String) {
        let fields = fields
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        let mut primary = Primary {
            clock_lead: Some(clock_lead),
            ..Primary::default()
        };
        primary.info.0.extend(fields);
        let survey = Survey {
            arrangement: Arrangement::Single,
            primaries: vec![primary],
            wait_replicas: Some(1),
            allow_eviction: false,
            setting_name: |_| "the setting",
        };
        let found = judge(&survey)
            .into_iter()
            .find(|f| f.check == check)
            .unwrap();
        (found.verdict, found.message)
    }

    #[test]
    fn a_clock_is_warned_of_when_it_is_off_in_either_direction() {
        assert_eq!(judged("clock", &[], 1.9).0, Verdict::Ok);
        for (lead, words) in [(90.0, "90 s ahead of"), (-3.0, "3 s behind")] {
            let (verdict, message) = judged("clock", &[], lead);
            assert!(
                verdict == Verdict::Warning && message.contains(words),
                "{message}"
            );
        }
    }

    #[test]
    fn another_server_is_named_although_it_calls_itself_redis() {
        let fields = [
            ("server", "redis"),
            ("version", "7.0.0"),
            ("kvrocks_version", "2.15.0"),
        ];
        let expected = (Verdict::Warning, "Kvrocks 2.15.0 is not tested".to_owned());
        assert_eq!(judged("version", &fields, 0.0), expected);
    }

    #[test]
    fn writes_must_wait_for_every_replica() {
        let verdict = |count| judged("replicas", &[("connected_slaves", count)], 0.0).0;
        let expected = [Verdict::Problem, Verdict::Ok, Verdict::Warning];
        assert_eq!(["0", "1", "2"].map(verdict), expected);
    }
}
