//! When a failed request is sent again, and how long each attempt waits.
//!
//! `retry_for` runs from the first failure, and the last attempt is the first that begins after it.
//! So a lost answer is followed by another attempt, whatever the timeout is.

use std::ops::ControlFlow;
use std::time::Duration;

use super::error::{Error, ErrorKind, Result};
use crate::time::system_now;

/// The most that `retry_for` may be. An attempt that is not the last waits up to two minutes for
/// its answer, so with one before this time and one at its end, the last begins within
/// [`RESEND_WITHIN`].
pub(crate) const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// The server forgets an idempotency key after ten minutes. One is left for the request to travel.
const RESEND_WITHIN: Duration = Duration::from_secs(540);

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(3_200);

/// A request that does no harm twice need not wait the whole timeout for an answer that may be
/// lost. This is under a counter's `close_timeout`, and doubles with each answer that is lost.
const FIRST_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_EARLY_TIMEOUT: Duration = Duration::from_secs(30);

/// After which transient failures a request is sent again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resend {
    /// After a refusal that changed nothing: a 429, or the server's `unavailable`.
    IfNotDone,
    /// After any refusal, a proxy's 502, 503 and 504 too. Doing it twice has the same result.
    IfRefused,
    /// When no answer comes, too. It has an idempotency key, or only reads.
    Always,
}

impl Resend {
    fn covers(self, error: &Error) -> bool {
        let is_refusal = error.kind() == ErrorKind::Refused;
        let is_safe = match self {
            Self::IfNotDone => is_refusal && !error.is_outcome_unknown(),
            Self::IfRefused => is_refusal,
            Self::Always => true,
        };
        is_safe && error.is_transient()
    }
}

/// Pauses between two attempts, given the failure and the time to wait. `Break` gives up.
pub(super) trait Wait: FnMut(&Error, Duration) -> ControlFlow<()> {}

impl<F: FnMut(&Error, Duration) -> ControlFlow<()>> Wait for F {}

#[derive(Clone, Copy)]
pub(crate) struct RetryPolicy {
    pub timeout: Duration,
    pub(super) retry_for: Duration,
    /// Called with a call's first failure, if the call goes on.
    pub(super) on_retry: Option<fn(&Error)>,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            retry_for: Duration::from_secs(60),
            on_retry: None,
        }
    }
}

impl RetryPolicy {
    /// Calls `attempt`, with the timeout to use, until it succeeds or may not be repeated.
    pub(super) fn run<T>(
        &self,
        resend: Resend,
        wait: impl Wait,
        attempt: impl FnMut(Duration) -> Result<T>,
    ) -> Result<T> {
        // The server forgets a key even while this machine sleeps, so this is the wall clock.
        self.run_with_clock(system_now, resend, wait, attempt)
    }

    fn run_with_clock<T>(
        &self,
        now: impl Fn() -> f64,
        resend: Resend,
        mut wait: impl Wait,
        mut attempt: impl FnMut(Duration) -> Result<T>,
    ) -> Result<T> {
        let mut pause = FIRST_PAUSE;
        let mut early_timeout = FIRST_TIMEOUT;
        let mut is_last = self.retry_for.is_zero();
        let mut first_failure = None;
        // When the first attempt that may have been carried out began.
        let mut doubted_since = None;
        loop {
            let began = now();
            let timeout = if resend == Resend::Always && !is_last {
                self.timeout.min(early_timeout)
            } else {
                self.timeout
            };
            let error = match attempt(timeout) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            if error.is_outcome_unknown() {
                doubted_since.get_or_insert(began);
            }
            // A later refusal says nothing about an earlier attempt.
            let error = error.with_doubt(doubted_since.is_some());
            let asked_pause = error.retry_after;
            let asks_too_much = asked_pause > self.retry_for.max(LONGEST_PAUSE);
            if is_last || asks_too_much || !resend.covers(&error) {
                return Err(error);
            }
            let deadline = *first_failure.get_or_insert(now()) + self.retry_for.as_secs_f64();
            if wait(&error, pause.max(asked_pause)).is_break() {
                return Err(error);
            }
            if doubted_since.is_some_and(|since| now() - since > RESEND_WITHIN.as_secs_f64()) {
                return Err(error);
            }
            is_last = now() >= deadline;
            pause = LONGEST_PAUSE.min(pause * 2);
            if error.is_answer_lost {
                early_timeout = LONGEST_EARLY_TIMEOUT.min(early_timeout * 2);
            }
        }
    }

    /// Pauses on the caller's thread.
    pub(super) fn sleep(self) -> impl Wait {
        let mut on_retry = self.on_retry;
        move |error: &Error, pause| {
            if let Some(report) = on_retry.take() {
                report(error);
            }
            std::thread::sleep(pause);
            ControlFlow::Continue(())
        }
    }
}

/// Reads a `Retry-After` header, which is a number of seconds or a date.
pub(super) fn parse_retry_after(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = jiff::fmt::rfc2822::parse(text).ok()?;
    Duration::try_from_secs_f64(date.timestamp().as_second() as f64 - system_now()).ok()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn policy(timeout: f64, retry_for: f64) -> RetryPolicy {
        RetryPolicy {
            timeout: Duration::from_secs_f64(timeout),
            retry_for: Duration::from_secs_f64(retry_for),
            on_retry: None,
        }
    }

    /// When each attempt begins. `fail` is given its timeout, and returns how long it took and why.
    fn attempts(
        policy: &RetryPolicy,
        resend: Resend,
        fail: impl Fn(f64) -> (f64, Error),
    ) -> Vec<f64> {
        let now = Cell::new(0.0);
        let mut starts = Vec::new();
        let wait = |_: &Error, pause: Duration| {
            now.set(now.get() + pause.as_secs_f64());
            ControlFlow::Continue(())
        };
        let attempt = |timeout: Duration| {
            starts.push(now.get());
            let (seconds, error) = fail(timeout.as_secs_f64());
            now.set(now.get() + seconds);
            Err::<(), _>(error)
        };
        let outcome = policy.run_with_clock(|| now.get(), resend, wait, attempt);
        assert!(outcome.is_err());
        starts
    }

    fn lost() -> Error {
        let mut error = Error::new(ErrorKind::NoAnswer, "lost").with_doubt(true);
        error.is_answer_lost = true;
        error
    }

    fn refusal(status: u16, code: Option<&str>, retry_after: u64) -> Error {
        let mut error = Error::refused(status, code.map(str::to_owned), String::new());
        error.retry_after = Duration::from_secs(retry_after);
        error
    }

    #[test]
    fn a_lost_answer_is_sent_again_while_its_key_lives_whatever_the_settings() {
        for timeout in [0.01, 1.0, 30.0, 120.0, 86_400.0] {
            for retry_for in [0.001, 1.0, 60.0, 300.0] {
                // A large request waits four times as long.
                for stretch in [1.0, 4.0] {
                    let policy = policy(timeout, retry_for);
                    let starts = attempts(&policy, Resend::Always, |wait| (stretch * wait, lost()));
                    let last = starts[starts.len() - 1];
                    assert!(last > retry_for && last <= 540.0, "{timeout} {starts:?}");
                }
            }
        }
    }

    #[test]
    fn nothing_is_sent_again_after_a_sleep_that_outlasts_the_key() {
        let starts = attempts(&policy(30.0, 60.0), Resend::Always, |_| (600.0, lost()));
        assert_eq!(starts, [0.0]);
    }

    #[test]
    fn only_what_is_safe_is_sent_again_and_by_default_for_a_minute() {
        let policy = RetryPolicy::default();
        for (error, expected) in [
            (refusal(429, None, 0), [true, true, true]),
            (refusal(503, Some("unavailable"), 1), [true, true, true]),
            (
                refusal(503, Some("outcome_unknown"), 1),
                [false, true, true],
            ),
            (refusal(502, None, 0), [false, true, true]),
            (refusal(503, None, 0), [false, true, true]),
            (refusal(504, None, 0), [false, true, true]),
            (lost(), [false, false, true]),
            (refusal(404, Some("not_found"), 0), [false, false, false]),
        ] {
            let kinds = [Resend::IfNotDone, Resend::IfRefused, Resend::Always];
            for (resend, is_sent_again) in kinds.into_iter().zip(expected) {
                let starts = attempts(&policy, resend, |_| (0.0, error.clone()));
                let span = if is_sent_again { 60.0..63.3 } else { 0.0..0.1 };
                assert!(span.contains(&starts[starts.len() - 1]), "{error:?}");
            }
        }
    }

    #[test]
    fn no_attempt_comes_sooner_than_a_proxy_asks() {
        let after = |seconds| {
            let fail = |_| (0.0, refusal(429, None, seconds));
            attempts(&policy(30.0, 60.0), Resend::IfNotDone, fail)
        };
        assert_eq!(after(40), [0.0, 40.0, 80.0]);
        assert_eq!(after(60), [0.0, 60.0]);
        assert_eq!(after(u64::MAX), [0.0]);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(parse_retry_after("7"), Some(Duration::from_secs(7)));
        let until_2200 = parse_retry_after("Wed, 01 Jan 2200 00:00:00 GMT").unwrap();
        assert!((until_2200.as_secs_f64() + system_now() - 7_258_118_400.0).abs() < 60.0);
        for text in ["Sun, 06 Nov 1994 08:49:37 GMT", "-1", "soon", ""] {
            assert_eq!(parse_retry_after(text), None);
        }
    }
}
