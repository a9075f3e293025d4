//! A record's course through time.

use super::*;
use crate::watch::detector::{AnomalyEnd, AnomalyKind};

const RULES: Rules = Rules {
    retry_for: 1_000.0,
    needs_repeats: false,
};
const ALERTMANAGER: Rules = Rules {
    needs_repeats: true,
    ..RULES
};

fn report(distributions: u64, observed: f64) -> Report {
    let anomaly = serde_json::json!({
        "id": format!("a{distributions}"), "distribution": "d", "kind": "spike", "score": 2,
        "started_at": "1970-01-01T00:00:00Z", "detected_at": "1970-01-01T00:00:00Z", "ended_at": null,
        "observed": observed, "expected": 100, "bins": [{"bin": "private", "observed": 9, "expected": 1}],
    });
    Report {
        distributions,
        ..Report::of_anomaly(serde_json::from_value(anomaly).unwrap())
    }
}

fn seen(report: Report, is_silenced: bool) -> Sighting {
    Sighting::Seen {
        report: Box::new(report),
        is_news: !is_silenced,
        is_silenced,
    }
}

fn under_way(distributions: u64, observed: f64) -> Sighting {
    seen(report(distributions, observed), false)
}

fn ended(time: f64, is_silenced: bool) -> Sighting {
    let mut report = report(1, 200.0);
    report.end(Some(AnomalyEnd::Recovered), time);
    seen(report, is_silenced)
}

/// A record that goes through its stored form at each step, and a clock.
struct Course {
    record: Record,
    rules: Rules,
    now: f64,
    lost: usize,
}

impl Course {
    fn new(rules: Rules) -> Self {
        Self {
            record: Record::begin(under_way(1, 200.0), 0.0, rules, 0.0).unwrap(),
            rules,
            now: 0.0,
            lost: 0,
        }
    }

    fn firing(rules: Rules) -> Self {
        let mut course = Self::new(rules);
        assert_eq!(course.taken(4, &under_way(1, 200.0)), [Notice::Start]);
        course
    }

    /// Runs for some seconds as a sender does, and returns what it tried to send.
    fn run(&mut self, seconds: u32, sighting: &Sighting, outcome: Outcome) -> Vec<(f64, Alert)> {
        let (rules, mut sent) = (self.rules, Vec::new());
        self.record.observe(sighting.clone(), rules, self.now);
        for _ in 0..seconds {
            self.now += 1.0;
            let json = serde_json::to_string(&self.record).unwrap();
            assert!(!json.contains("private") && !json.contains(&hex::encode("private")));
            self.record = serde_json::from_str(&json).unwrap();
            let (record, now) = (&mut self.record, self.now);
            self.lost += usize::from(record.expire(rules, now));
            assert!(
                record.wakes_at(now) > now,
                "it would wake for ever: {record:?}"
            );
            if !record.is_ready(now) {
                continue;
            }
            record.observe(sighting.clone(), rules, now);
            match record.alert("i", rules, now) {
                Some(alert) => {
                    self.lost += usize::from(record.settle(&alert, outcome, rules, now));
                    sent.push((now, alert));
                }
                None => assert!(
                    !record.is_ready(now),
                    "it would be ready for ever: {record:?}"
                ),
            }
        }
        sent
    }

    fn taken(&mut self, seconds: u32, sighting: &Sighting) -> Vec<Notice> {
        let sent = self.run(seconds, sighting, Outcome::Taken);
        sent.iter().map(|(_, alert)| alert.notice).collect()
    }
}

#[test]
fn it_is_told_at_its_start_at_each_tenfold_growth_and_at_its_end() {
    let mut course = Course::new(RULES);
    assert_eq!(course.taken(2, &under_way(1, 200.0)), []);
    assert_eq!(course.taken(1, &under_way(3, 200.0)), [Notice::Start]);
    assert_eq!(course.taken(9, &under_way(29, 1_099.0)), []);
    let mut keys = Vec::new();
    for sighting in [
        under_way(30, 200.0),
        under_way(30, 1_100.0),
        ended(30.0, false),
    ] {
        for (_, alert) in course.run(9, &sighting, Outcome::Taken) {
            assert_eq!(alert.identity.anomaly, "a3");
            keys.push((alert.notice, alert.round));
        }
    }
    assert_eq!(
        keys,
        [(Notice::Growth, 1), (Notice::Growth, 2), (Notice::End, 2)]
    );
    assert_eq!(course.taken(9, &ended(30.0, false)), []);
    let again = course.run(9, &under_way(1, 200.0), Outcome::Taken);
    assert_eq!((again[0].1.notice, again[0].1.round), (Notice::Start, 3));
}

#[test]
fn a_mix_grows_by_its_leading_bin() {
    let mix = |observed| {
        let mut report = report(1, 100.0);
        report.kind = AnomalyKind::Mix;
        report.bins[0].observed = observed;
        seen(report, false)
    };
    let mut course = Course::new(RULES);
    assert_eq!(course.taken(9, &mix(51.0)), [Notice::Start]);
    assert_eq!(course.taken(9, &mix(500.0)), []);
    assert_eq!(course.taken(9, &mix(501.0)), [Notice::Growth]);
}

#[test]
fn a_silence_stops_a_start_and_a_growth_but_no_end() {
    let mut course = Course::new(RULES);
    assert_eq!(course.taken(9, &seen(report(1, 200.0), true)), []);
    assert_eq!(course.taken(9, &under_way(1, 200.0)), [Notice::Start]);
    assert_eq!(course.taken(9, &seen(report(500, 200.0), true)), []);
    assert_eq!(course.taken(9, &ended(20.0, true)), [Notice::End]);
}

#[test]
fn a_withdrawn_incident_is_resolved_only_if_its_start_may_have_been_heard() {
    let withdrawn = Sighting::Withdrawn(AnomalyEnd::Unwatched);
    for (outcome, ends) in [
        (Outcome::Taken, 1),
        (Outcome::Unanswered, 1),
        (Outcome::Failed, 0),
    ] {
        let mut course = Course::new(RULES);
        course.run(3, &under_way(1, 200.0), outcome);
        course.record.observe(withdrawn.clone(), RULES, course.now);
        let sent = course.run(60, &Sighting::Missing, Outcome::Taken);
        let why: Vec<_> = sent
            .iter()
            .map(|(_, alert)| alert.report.highest.ended)
            .collect();
        assert_eq!(why, vec![Some(AnomalyEnd::Unwatched); ends]);
    }
    let mut lost = Course::firing(RULES);
    assert_eq!(lost.taken(9, &Sighting::Missing), []);
    assert_eq!(lost.taken(9, &Sighting::Missing), [Notice::End]);
}

#[test]
fn an_end_that_may_have_been_heard_is_taken_back_if_the_incident_goes_on() {
    for (outcome, firings) in [(Outcome::Unanswered, 1), (Outcome::Failed, 0)] {
        let mut course = Course::firing(RULES);
        course.run(1, &ended(4.0, false), outcome);
        assert_eq!(
            course.taken(9, &under_way(1, 200.0)),
            vec![Notice::Growth; firings]
        );
    }
}

#[test]
fn it_backs_off_and_gives_up_once() {
    let mut course = Course::new(RULES);
    let tries = course.run(2_000, &ended(1.0, false), Outcome::Failed);
    let times: Vec<_> = tries.iter().map(|(time, _)| *time).collect();
    assert_eq!(times[..8], [3.0, 4.0, 6.0, 10.0, 18.0, 34.0, 64.0, 94.0]);
    assert_eq!((times.last(), course.lost), (Some(&994.0), 1));
}

#[test]
fn a_refused_start_is_tried_without_bins_and_is_then_all_that_is_lost() {
    let (mut course, refused) = (Course::new(RULES), Outcome::Refused { alerts: 1 });
    let tries = course.run(60, &under_way(1, 200.0), refused);
    let bins: Vec<_> = tries
        .iter()
        .map(|(_, alert)| alert.report.bins.len())
        .collect();
    assert_eq!(bins, [1, 0]);
    assert_eq!(course.taken(9, &under_way(99, 200.0)), []);
    assert_eq!(course.taken(9, &ended(70.0, false)), []);
    assert_eq!(course.lost, 1);
}

#[test]
fn alertmanager_hears_a_firing_each_minute_and_an_end_for_five_minutes() {
    let mut course = Course::firing(ALERTMANAGER);
    assert_eq!(
        course.taken(120, &under_way(1, 200.0)),
        [Notice::StillFiring; 2]
    );
    let sent = course.run(900, &ended(124.0, false), Outcome::Taken);
    assert!(sent.iter().all(|(_, alert)| alert.notice.is_resolved()));
    let after: Vec<_> = sent.iter().map(|(time, _)| time - sent[0].0).collect();
    assert_eq!(after, [0.0, 10.0, 20.0, 40.0, 80.0, 140.0, 200.0, 260.0]);
}

#[test]
fn an_ended_incident_is_not_told_again_once_it_is_forgotten() {
    let (mut course, mut progress) = (Course::firing(RULES), Progress::new(0.0));
    assert_eq!(course.taken(4_000, &ended(4.0, false)), [Notice::End]);
    assert!(!course.record.can_be_forgotten(progress.horizon));
    progress.catch_up(course.now);
    assert!(course.record.can_be_forgotten(progress.horizon));
    let begin = |sighting| Record::begin(sighting, progress.horizon, RULES, course.now);
    assert!(begin(ended(4.0, false)).is_none());
    assert!(begin(ended(3_999.0, false)).is_some());
}

#[test]
fn a_start_goes_before_any_end() {
    let (mut start, mut end) = (Course::new(RULES), Course::firing(RULES));
    end.record.observe(ended(4.0, false), RULES, 4.0);
    start.record.report.as_mut().unwrap().score = 1.0;
    assert!(start.record.priority() > end.record.priority());
}

#[test]
fn singles_give_way_to_groups_and_a_pause_holds_only_its_url() {
    let mut progress = Progress::new(0.0);
    progress.count_singles(7, 100.0);
    assert_eq!(
        progress.allowance(Some(9), 1, 101.0),
        Some(Allowance::Singles(2))
    );
    progress.count_singles(2, 101.0);
    assert_eq!(
        progress.allowance(Some(9), 1, 101.0),
        Some(Allowance::Groups)
    );
    progress.count_groups(101.0);
    assert_eq!(progress.allowance(Some(9), 1, 105.0), None);
    progress.pause(1, 200.0);
    assert_eq!(progress.allowance(Some(9), 1, 160.0), None);
    assert_eq!(
        progress.allowance(Some(9), 2, 160.0),
        Some(Allowance::Singles(8))
    );
}
