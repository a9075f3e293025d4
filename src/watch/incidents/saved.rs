//! Incidents as an export holds them: some anomalies, with what their incident has besides their sums.
//!
//! Each part stands alone, since an import may send any two in different requests.

use serde::{Deserialize, Serialize};

use super::incident::{Judgement, Verdict};
use super::member::Member;
use super::summary::{Family, MOST_FAMILIES, Summary, family_key};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::time::{WEEK_SECONDS, check_event_time};
use crate::watch::detector::Anomaly;

/// The most anomalies in one part.
pub(crate) const PART_ANOMALIES: usize = 100;
/// No anomaly lists more bins.
const MOST_BINS: usize = 1_000;
/// Sums of any number of these stay finite.
const LARGEST: f64 = 1e100;

/// Times are Unix seconds, except within an `anomaly`, which is as the API gives it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IncidentPart {
    pub id: String,
    rises: bool,
    onset: f64,
    /// The hash of each family of names, and the weight that is usual in it.
    families: Vec<(u32, f64)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    verdict: Option<SavedVerdict>,
    members: Vec<SavedMember>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedVerdict {
    verdict: Verdict,
    comment: Option<String>,
    at: f64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedMember {
    anomaly: Anomaly,
    step: f64,
    judged_until: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    taught: Option<Verdict>,
}

impl IncidentPart {
    /// `is_whole` says that the reader may see all of the incident. If not, the part has neither the
    /// comment nor the other families, which could tell of other names.
    pub(crate) fn new(summary: &Summary, members: &[Member], is_whole: bool) -> Self {
        let is_shown = |family: &&Family| {
            let mut keys = (members.iter()).map(|one| family_key(&one.anomaly.distribution));
            is_whole || keys.any(|key| key == family.key)
        };
        let families = summary.families.iter().filter(is_shown);
        let member = |member: &Member| SavedMember {
            anomaly: member.anomaly.clone(),
            step: member.step,
            judged_until: member.judged_until,
            taught: member.taught,
        };
        Self {
            id: summary.id.clone(),
            rises: summary.rises,
            onset: summary.onset,
            families: families.map(|one| (one.key, one.usual)).collect(),
            verdict: summary.judgement.as_ref().map(|judgement| SavedVerdict {
                verdict: judgement.verdict,
                comment: judgement.comment.clone().filter(|_| is_whole),
                at: judgement.at,
            }),
            members: members.iter().map(member).collect(),
        }
    }

    pub(crate) fn anomalies(&self) -> impl ExactSizeIterator<Item = &Anomaly> {
        self.members.iter().map(|member| &member.anomaly)
    }

    /// None of them is news, until its watch finds that it goes on.
    pub(crate) fn members(&self) -> impl Iterator<Item = Member> {
        self.members.iter().map(|saved| {
            let mut member = Member::past(saved.anomaly.clone(), saved.step, saved.judged_until);
            member.taught = saved.taught;
            member
        })
    }

    /// The incident before it has any members.
    pub(crate) fn empty_summary(&self) -> Summary {
        Summary {
            id: self.id.clone(),
            rises: self.rises,
            onset: self.onset,
            ..Summary::default()
        }
    }

    /// Gives an incident the families that it lacks, and the verdict unless it has a later one.
    pub(crate) fn fill_in(&self, summary: &mut Summary) {
        for &(key, usual) in &self.families {
            let families = &mut summary.families;
            if families.len() < MOST_FAMILIES && families.iter().all(|known| known.key != key) {
                families.push(Family {
                    key,
                    usual,
                    ..Family::default()
                });
            }
        }
        if let Some(saved) = &self.verdict
            && (summary.judgement.as_ref()).is_none_or(|known| {
                // A part for a narrow scope may have brought the same verdict without its comment.
                known.at < saved.at || (known.at == saved.at && known.comment.is_none())
            })
        {
            summary.judgement = Some(Judgement {
                verdict: saved.verdict,
                comment: saved.comment.clone(),
                at: saved.at,
            });
        }
    }

    pub(crate) fn check(&self, now: f64) -> Result<()> {
        check_id(&self.id)?;
        limits::check_count("members", self.members.len(), PART_ANOMALIES)?;
        limits::check_repeats("families", self.families.len(), MOST_FAMILIES)?;
        check_times([self.onset])?;
        check_amounts(self.families.iter().map(|family| family.1))?;
        if let Some(verdict) = &self.verdict {
            limits::check_comment(verdict.comment.as_deref())?;
            check_event_time(verdict.at, now).map_err(|error| error.at("verdict"))?;
        }
        self.members.iter().try_for_each(|member| {
            let checked = member.check(&self.id);
            checked
                .map_err(|error| error.at(format_args!("anomaly {}", quoted(&member.anomaly.id))))
        })
    }
}

impl SavedMember {
    fn check(&self, incident: &str) -> Result<()> {
        let anomaly = &self.anomaly;
        check_id(&anomaly.id)?;
        limits::check_name("distribution", &anomaly.distribution)?;
        let times = [anomaly.started_at, anomaly.detected_at, self.judged_until];
        check_times(times.into_iter().chain(anomaly.ended_at))?;
        check_amounts([anomaly.score, anomaly.observed, anomaly.expected])?;
        limits::check_repeats("bins", anomaly.bins.len(), MOST_BINS)?;
        for bin in &anomaly.bins {
            // The old dialects allow a bin with no name.
            if !bin.bin.is_empty() {
                limits::check_bin(&bin.bin)?;
            }
            check_amounts([bin.observed, bin.expected])?;
        }
        let problem = match anomaly.ended_at {
            _ if anomaly.incident != incident => "it names another incident than its line does",
            _ if !(0.0..=WEEK_SECONDS).contains(&self.step) => "its step is not from 0 to 7 days",
            Some(_) if anomaly.unfinished => "it has an end, and is unfinished",
            None if anomaly.ended.is_some() => "it says why it ended, and has no end",
            _ => return Ok(()),
        };
        Err(Error::invalid(problem))
    }
}

fn check_id(id: &str) -> Result<()> {
    if Summary::is_id(id) {
        return Ok(());
    }
    Err(Error::invalid("an id must be 16 hexadecimal digits"))
}

fn check_times(times: impl IntoIterator<Item = f64>) -> Result<()> {
    (times.into_iter()).try_for_each(|time| limits::check_time("a time", time))
}

fn check_amounts(amounts: impl IntoIterator<Item = f64>) -> Result<()> {
    if (amounts.into_iter()).all(|amount| (0.0..=LARGEST).contains(&amount)) {
        return Ok(());
    }
    Err(Error::invalid("scores and counts must be from 0 to 1e100"))
}
