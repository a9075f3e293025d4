//! Judging whether a failover could lose a primary's acknowledged writes.

use super::finding::{Finding, Verdict};
use crate::redis::routing::{Arrangement, Primary, Setting, Survey};

pub(super) fn replicas(primary: &Primary, survey: &Survey) -> Finding {
    match survey.wait_replicas {
        Some(wanted) => fixed_number(primary, survey, wanted),
        None => by_default(primary, survey),
    }
}

fn found(verdict: Verdict, message: impl Into<String>) -> Finding {
    Finding::new("replicas", verdict, message)
}

fn by_default(primary: &Primary, survey: &Survey) -> Finding {
    let protection = primary.protection;
    let attached = primary.info.number("connected_slaves");
    let Some(required) = protection.required else {
        let message = "writes are refused, since a replica that could be promoted lacks them";
        return found(Verdict::Problem, message).remedy(
            "bring back the replica, and make sure that the sentinels or the other nodes reach \
             this primary",
        );
    };
    if attached.is_none() && protection.forbids_wait {
        let message = "Redis allows neither INFO nor WAIT, so a failover can lose writes";
        return found(Verdict::Unknown, message).remedy("allow INFO and WAIT if it has replicas");
    }
    if required > 0 && protection.forbids_wait {
        let message =
            "Redis does not allow WAIT, so a failover can lose the last seconds of writes";
        return found(Verdict::Warning, message).remedy("add +wait to the user's ACL rule");
    }
    if protection.sentinels_are_limited {
        let message = "the sentinels tell only the primary's address, so a partition can be \
                       mistaken for a replica that has died";
        return found(Verdict::Warning, message).remedy(
            "add +sentinel|master +sentinel|replicas +sentinel|sentinels to the sentinels' user",
        );
    }
    // A server behind one URL keeps no list, so a replica that has gone may have been retired.
    let known = if fails_over(survey) {
        protection.known
    } else {
        attached.map_or(required, |count| count as usize)
    };
    let counts = format!("writes wait for {required} of {known} replicas");
    if required < known {
        let message = format!("{counts}, since the rest are away or syncing");
        return found(Verdict::Warning, message).remedy("bring them back, or remove them");
    }
    if required == 0 {
        return without_replicas(survey);
    }
    found(Verdict::Ok, counts)
}

fn fixed_number(primary: &Primary, survey: &Survey, wanted: usize) -> Finding {
    let setting = (survey.setting_name)(Setting::WaitReplicas);
    let Some(count) = primary.info.number("connected_slaves") else {
        return found(Verdict::Unknown, "Redis does not tell its replicas")
            .remedy(format!("allow INFO, or do without {setting}"));
    };
    let count = count as usize;
    let counts = format!("writes wait for {wanted} of {count} replicas");
    if count < wanted {
        return found(Verdict::Problem, format!("{counts}, so none is confirmed"))
            .remedy(format!("add replicas, or do without {setting}"));
    }
    if count > wanted {
        let message = format!("{counts}, so a failover can lose some with no error");
        return found(Verdict::Warning, message).remedy(format!("do without {setting}"));
    }
    if count == 0 {
        return without_replicas(survey);
    }
    found(Verdict::Ok, counts)
}

fn fails_over(survey: &Survey) -> bool {
    matches!(
        survey.arrangement,
        Arrangement::Cluster | Arrangement::Sentinels(_)
    )
}

fn without_replicas(survey: &Survey) -> Finding {
    if fails_over(survey) {
        found(Verdict::Warning, "there is no replica to fail over to").remedy("add a replica")
    } else {
        found(Verdict::Ok, "no replicas")
    }
}
