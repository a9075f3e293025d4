//! Posting messages at a pace that the receiver can take.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::timeout;

use super::messages::Message;
use super::turn::Turn;
use crate::transport::receiver::{Failure, FailureKind, Receiver};
use crate::watch::outbox::Allowance;

/// A receiver has this long to answer.
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// A message waits this long for the answer to the one before it. So a prompt receiver gets them in
/// order, and a slow one still gets several at once.
const HEAD_START: Duration = Duration::from_millis(500);
/// The pause after a failure, however many alerts wait, and between two messages to a chat.
const PAUSE_SECONDS: f64 = 1.0;

/// A message that was sent, and why it failed if it did.
pub(super) type Posted = (Message, Option<Failure>);

/// Sends the messages in order, until one fails for a reason that the next would meet too.
pub(super) async fn post(receiver: &Receiver, messages: Vec<Message>) -> Vec<Posted> {
    let (mut under_way, mut posted) = (JoinSet::new(), Vec::<Posted>::new());
    for message in messages {
        let mut failures = posted.iter().filter_map(|(_, failure)| failure.as_ref());
        if failures.any(|failure| !is_refusal(failure)) {
            break;
        }
        let receiver = receiver.clone();
        under_way.spawn_blocking(move || {
            let failure = receiver
                .post(&message.headers, &message.body, ANSWER_TIME)
                .err();
            (message, failure)
        });
        if let Ok(Some(Ok(answered))) = timeout(HEAD_START, under_way.join_next()).await {
            posted.push(answered);
        }
    }
    while let Some(answered) = under_way.join_next().await {
        posted.extend(answered);
    }
    posted
}

fn is_refusal(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::TooLarge | FailureKind::Refused)
}

/// Settles when the next messages may go, on any instance.
pub(super) fn pace(turn: &mut Turn<'_>, allowance: Allowance, posted: &[Posted]) {
    let now = turn.watches.now();
    let failures: Vec<_> = posted
        .iter()
        .filter_map(|(_, failure)| failure.as_ref())
        .collect();
    match allowance {
        Allowance::Singles(_) => {
            let failed = failures
                .iter()
                .filter(|failure| !is_refusal(failure))
                .count();
            turn.progress.count_singles(posted.len() - failed, now);
        }
        // The parts of a refused group follow after the short pause, so that the rest is not held up.
        Allowance::Groups if failures.is_empty() => turn.progress.count_groups(now),
        Allowance::Groups => {}
    }
    if !failures.is_empty() || turn.destination.manner.format.is_chat() {
        let asked = failures.iter().filter_map(|failure| match failure.kind {
            FailureKind::Wait(pause) => Some(pause.as_secs_f64()),
            _ => None,
        });
        let seconds = asked.fold(PAUSE_SECONDS, f64::max);
        turn.progress
            .pause(turn.destination.claim.address, now + seconds);
    }
}
