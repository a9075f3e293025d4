//! What the tests share: real Redis servers, servers of ours, a client and statistics.

pub mod certificates;
pub mod cluster;
pub mod http;
pub mod http_proxy;
pub mod managed;
pub mod proxy;
pub mod receiver;
pub mod redis;
pub mod sentinel;
pub mod server;
pub mod stats;
pub mod work;
pub mod world;

use std::time::{Duration, Instant};

pub use self::http::{Http, Reply, feed_ids};
pub use self::redis::Redis;
pub use self::server::{Server, forgettable};
pub use self::world::{Api, START, World};

/// Polls until another process has done something. The limit is for a hang, not for speed.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(what, || check().then_some(()));
}

/// Sends a signal, such as `TERM` or `STOP`, to a process that the test started.
pub fn signal(pid: u32, name: &str) {
    let sent = std::process::Command::new("sh")
        .args(["-c", &format!("kill -{name} {pid}")])
        .status();
    assert!(sent.unwrap().success(), "cannot send {name} to {pid}");
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, relative: f64) {
    assert!(
        (actual - expected).abs() <= relative * expected.abs(),
        "{actual} is not within {relative} of {expected}"
    );
}
