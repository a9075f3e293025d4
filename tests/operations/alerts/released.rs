//! The outboxes of commit 24196f2 carry on. They are also a quick way to many alerts that wait.

use std::fs::File;
use std::io::Read;
use std::net::TcpStream;

use flate2::read::GzDecoder;
use xxhash_rust::xxh3::xxh3_64;

use super::*;
use crate::support::{Redis, wait_until};

/// A spike, as that release kept it in an outbox.
#[derive(Clone)]
pub struct Released {
    pub id: String,
    pub name: String,
    pub score: f64,
    pub bins: Vec<String>,
    /// 0 for nothing, 1 for firing and 2 for resolved.
    pub told: u8,
    pub has_ended: bool,
    /// 0 for a spike and 3 for a mix.
    pub first_kind: u8,
}

impl Released {
    pub fn waiting(number: usize, score: f64) -> Self {
        Self {
            id: format!("{number:016x}"),
            name: format!("link:{number}"),
            score,
            bins: vec!["BR".to_owned()],
            told: 0,
            has_ended: false,
            first_kind: 0,
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let length = |length: usize| match 2 * length {
            short @ ..128 => vec![short as u8],
            long => vec![long as u8 | 0x80, (long >> 7) as u8],
        };
        let text = |text: &str| [length(text.len()), text.into()].concat();
        let floats = |floats: &[f64]| {
            floats
                .iter()
                .flat_map(|float| float.to_be_bytes())
                .collect::<Vec<_>>()
        };
        let (start, has_ended) = (now().floor() - 60.0, u8::from(self.has_ended));
        let mut bytes = vec![1, self.told, has_ended, self.first_kind, 0, 0];
        bytes.extend(floats(&[0.0, 86_400.0]));
        if self.told == 2 {
            return bytes;
        }
        bytes.extend(
            [
                self.name.as_bytes(),
                &[0xFF, 1],
                &text(&self.id),
                &text("spike"),
            ]
            .concat(),
        );
        bytes.extend(floats(&[self.score, start, start + 1.0, 5_000.0, 20.0]));
        bytes.push(has_ended);
        bytes.extend(floats(&[start + 30.0][..usize::from(has_ended)]));
        bytes.extend(length(self.bins.len()));
        for bin in &self.bins {
            bytes.extend([text(bin), floats(&[4_000.0, 10.0])].concat());
        }
        bytes
    }
}

pub fn key(url: &str, number: u8) -> String {
    format!("ft:o:{{{:016x}}}:{number:032x}", xxh3_64(url.as_bytes()))
}

pub fn leave_in_outbox(redis: &Redis, url: &str, alerts: &[Released]) {
    let mut commands = redis::pipe();
    for alert in alerts {
        commands.hset(key(url, 0), &alert.id, alert.bytes());
        commands.zadd(key(url, 2), &alert.id, now() + 86_400.0);
        if alert.told == 0 || (alert.told == 1 && alert.has_ended) {
            commands.zadd(key(url, 1), &alert.id, now());
        }
    }
    commands.exec(&mut redis.connection().unwrap()).unwrap();
}

#[test]
fn the_alert_that_waited_in_the_recording_is_sent_and_its_bins_leave_the_outbox() {
    const ID: &str = "0ab6b0b0138fcfe8";
    let (redis, receiver) = (Redis::on_port(&[]), Receiver::answering(500));
    let recording = File::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/v2/keys.resp.gz"
    ));
    let mut stream = TcpStream::connect(("127.0.0.1", redis.port())).unwrap();
    std::io::copy(
        &mut GzDecoder::new(recording.unwrap()).chain(&b"QUIT\r\n"[..]),
        &mut stream,
    )
    .unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
    // It was recorded with another port, and its day of retries has passed.
    for number in 0..3 {
        redis.run(&format!(
            "RENAME ft:o:{{5eb72d0b3547ccd9}}:{number:032x} {}",
            key(&receiver.url, number)
        ));
    }
    redis.run(&format!(
        "ZADD {} {} {ID}",
        key(&receiver.url, 2),
        now() + 600.0
    ));
    let has_bin = || redis.keys_with("DE").contains(&key(&receiver.url, 0));
    assert!(has_bin());

    let _server = instance(
        &redis.url(),
        &format!("[[alert]]\nmatch = '*'\nwebhook = '{}'", receiver.url),
    );
    wait_until("it is tried", || !receiver.requests().is_empty());
    assert!(!has_bin());
    receiver.answer(200);
    let is_it = |request: &Received| request.json["id"] == ID;
    let request = eventually("it is sent", || receiver.taken().into_iter().find(is_it));
    assert_eq!(request.headers["idempotency-key"], format!("{ID}:firing"));
    assert_eq!(
        (&request.json["incident"], &request.json["distribution"]),
        (&json!(ID), &json!("site"))
    );
}

#[test]
fn what_was_told_is_not_told_again_and_what_was_firing_ends_with_its_incident() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let finder = instance(&redis.url(), "");
    burst(&finder, &["link:a"]);
    let id = spike_until(&finder, &["link:a"], || {
        finder.get("/v1/incidents").ok()["incidents"][0]["id"]
            .as_str()
            .map(str::to_owned)
    });
    let mut alerts: Vec<_> = (0..4)
        .map(|number| Released::waiting(number, 2.0))
        .collect();
    (alerts[0].id, alerts[0].name) = (id.clone(), "link:a".to_owned());
    for (alert, state) in alerts
        .iter_mut()
        .zip([(1, false), (1, true), (2, true), (0, true)])
    {
        (alert.told, alert.has_ended) = state;
    }
    leave_in_outbox(&redis, &receiver.url, &alerts);
    let _sender = instance(&redis.url(), &table(&receiver.url, ""));
    spike_until(&finder, &["link:a"], || receiver.taken().get(2).map(drop));
    let taken = eventually("it ends", || {
        Some(receiver.taken()).filter(|taken| taken.len() > 3)
    });
    let mut keys: Vec<_> = taken
        .iter()
        .map(|one| one.headers["idempotency-key"].clone())
        .collect();
    assert_eq!(keys.pop(), Some(format!("{id}:resolved")));
    keys.sort();
    let expected = [(1, "resolved"), (3, "firing"), (3, "resolved")];
    assert_eq!(
        keys,
        expected.map(|(number, status)| format!("{number:016x}:{status}"))
    );
}
