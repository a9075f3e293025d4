//! Lets concurrent callers with the same key share one piece of work, such as a fetch or a
//! group commit.
//!
//! The work runs in rounds, one at a time for each key. A caller joins the next round, never one
//! under way: that one may have read Redis before the caller's own write was acknowledged.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use tokio::sync::oneshot;

use super::sync::{OnAbort, lock, stopping};
use crate::error::{Error, ErrorKind, Result};

type Waiters<Request, Answer> = Vec<(Request, oneshot::Sender<Result<Answer>>)>;

/// What a round returns: one answer for all its callers, or a list with one for each.
trait RoundOutput<Answer> {
    /// The error for the callers who queued behind this round, if it found Redis away.
    fn outage(&self) -> Option<Error>;

    fn into_answers(self, callers: usize) -> impl Iterator<Item = Result<Answer>>;
}

impl<Answer: Clone> RoundOutput<Answer> for Result<Answer> {
    fn outage(&self) -> Option<Error> {
        let error = self.as_ref().err()?;
        (error.kind() == ErrorKind::Unavailable).then(|| error.clone())
    }

    fn into_answers(self, callers: usize) -> impl Iterator<Item = Self> {
        std::iter::repeat_n(self, callers)
    }
}

impl<Answer> RoundOutput<Answer> for Vec<Result<Answer>> {
    /// Nothing was sent for those who queued, so their error leaves no doubt about a write.
    fn outage(&self) -> Option<Error> {
        let error = self.first()?.as_ref().err()?;
        let all_failed = self.iter().all(Result::is_err);
        all_failed.then(|| Error::unavailable(error.to_string()))
    }

    fn into_answers(self, _: usize) -> impl Iterator<Item = Result<Answer>> {
        self.into_iter()
    }
}

/// For each key that has a round under way, the callers who wait for the next one.
pub(crate) struct Coalescer<Key, Request, Answer>(
    Arc<Mutex<HashMap<Key, Waiters<Request, Answer>>>>,
);

impl<Key, Request, Answer> Default for Coalescer<Key, Request, Answer> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<Key, Request, Answer> Coalescer<Key, Request, Answer>
where
    Key: Clone + Eq + Hash + Send + Sync + 'static,
    Request: Send + 'static,
    Answer: Send + 'static,
{
    /// Waits for the next round for `key`, which is given the requests of all who joined it.
    /// Rounds run in a task of their own, so a caller who hangs up leaves nothing half done.
    pub(crate) async fn join<Round>(
        &self,
        key: Key,
        request: Request,
        round: impl Fn(Key, Vec<Request>) -> Round + Send + 'static,
    ) -> Result<Answer>
    where
        Round: Future<Output = Result<Answer>> + Send + 'static,
        Answer: Clone,
    {
        answer_of(self.enqueue(key, request, round)).await
    }

    /// As [`Coalescer::join`], for a round that returns an answer for each request, in their order.
    pub(crate) async fn join_batch<Round>(
        &self,
        key: Key,
        request: Request,
        round: impl Fn(Key, Vec<Request>) -> Round + Send + 'static,
    ) -> Result<Answer>
    where
        Round: Future<Output = Vec<Result<Answer>>> + Send + 'static,
    {
        answer_of(self.enqueue(key, request, round)).await
    }

    /// Adds a request to the next round, and starts the rounds if the key was idle.
    fn enqueue<Round>(
        &self,
        key: Key,
        request: Request,
        round: impl Fn(Key, Vec<Request>) -> Round + Send + 'static,
    ) -> oneshot::Receiver<Result<Answer>>
    where
        Round: Future<Output: RoundOutput<Answer>> + Send + 'static,
    {
        let (sender, answer) = oneshot::channel();
        let idle_key = match lock(&self.0).entry(key) {
            Entry::Occupied(mut waiters) => {
                waiters.get_mut().push((request, sender));
                None
            }
            Entry::Vacant(free) => Some(free.insert_entry(vec![(request, sender)]).key().clone()),
        };
        if let Some(key) = idle_key {
            tokio::spawn(Self(self.0.clone()).run(key, round));
        }
        answer
    }

    /// Runs rounds for `key` until nobody waits.
    fn run<Round>(
        self,
        key: Key,
        round: impl Fn(Key, Vec<Request>) -> Round,
    ) -> impl Future<Output = ()>
    where
        Round: Future<Output: RoundOutput<Answer>>,
    {
        // If the task dies, the key must not stay busy. Removing it fails its waiters, and lets the
        // next caller start afresh. The guard is made here in case the task is never polled.
        let keys = self.0.clone();
        let busy_key = key.clone();
        let guard = OnAbort::new(move || drop(lock(&keys).remove(&busy_key)));
        async move {
            let mut outage: Option<Error> = None;
            while let Some(waiters) = self.take_waiters(&key) {
                let (requests, senders): (Vec<_>, Vec<_>) = waiters.into_iter().unzip();
                // Callers who queued behind a round that found Redis away get the same error at
                // once. A round of their own would make them sit through a second timeout.
                if let Some(error) = outage.take() {
                    send_answers(senders, std::iter::repeat(error).map(Err));
                    continue;
                }
                let output = round(key.clone(), requests).await;
                outage = output.outage();
                let answers = output.into_answers(senders.len());
                send_answers(senders, answers);
            }
            guard.finish();
        }
    }

    /// Takes those who wait for `key`. If there are none, the key stops being busy.
    fn take_waiters(&self, key: &Key) -> Option<Waiters<Request, Answer>> {
        let mut keys = lock(&self.0);
        let waiters = std::mem::take(keys.get_mut(key)?);
        if waiters.is_empty() {
            keys.remove(key);
            return None;
        }
        Some(waiters)
    }
}

fn send_answers<T>(senders: Vec<oneshot::Sender<T>>, answers: impl Iterator<Item = T>) {
    for (sender, answer) in senders.into_iter().zip(answers) {
        // The caller may have hung up.
        let _ = sender.send(answer);
    }
}

async fn answer_of<Answer>(receiver: oneshot::Receiver<Result<Answer>>) -> Result<Answer> {
    let answer = receiver.await;
    answer.unwrap_or_else(|_| Err(stopping(ErrorKind::Unavailable)))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;
    use tokio::runtime::{Builder, Runtime};

    use super::*;

    type Numbers = Coalescer<&'static str, (), u8>;

    fn runtime() -> Runtime {
        Builder::new_current_thread().enable_time().build().unwrap()
    }

    fn answer_of_next_round(numbers: &Numbers) -> Result<u8> {
        let joining = numbers.join("key", (), |_, _| async { Ok(7) });
        let bounded = async { tokio::time::timeout(Duration::from_secs(60), joining).await };
        runtime().block_on(bounded).expect("the key stayed busy")
    }

    #[test]
    fn each_caller_in_a_batch_gets_its_own_answer() {
        let batches = Coalescer::<(), u8, (u8, usize)>::default();
        let round = |(), requests: Vec<u8>| async move {
            let answer = |request: &u8| Ok((*request, requests.len()));
            requests.iter().map(answer).collect()
        };
        let callers = [1, 2, 3].map(|request| batches.join_batch((), request, round));
        let answers = runtime().block_on(futures_util::future::join_all(callers));
        assert_eq!(answers, [Ok((1, 3)), Ok((2, 3)), Ok((3, 3))]);
    }

    #[test]
    fn a_round_that_panics_fails_its_callers_and_frees_the_key() {
        let numbers = Numbers::default();
        let failed = runtime().block_on(numbers.join("key", (), |_, _| async { panic!("a bug") }));
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::Unavailable);
        assert_eq!(answer_of_next_round(&numbers), Ok(7));
    }

    #[test]
    fn a_round_that_is_dropped_with_its_runtime_frees_the_key() {
        let numbers = Numbers::default();
        let first = runtime();
        let entered = first.enter();
        let joining = numbers.join("key", (), |_, _| std::future::pending());
        assert!(joining.now_or_never().is_none());
        drop(entered);
        drop(first);
        assert_eq!(answer_of_next_round(&numbers), Ok(7));
    }
}
