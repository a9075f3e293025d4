//! Lets concurrent callers with the same key share one piece of work, such as a fetch.
//!
//! The work runs in rounds, one at a time for each key. A caller joins the next round, never one
//! under way: that one may have read Redis before the caller's own write was acknowledged.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use tokio::sync::oneshot;

use super::sync::{OnAbort, lock, stopping};
use crate::error::{ErrorKind, Result};

type Waiters<Request, Answer> = Vec<(Request, oneshot::Sender<Result<Answer>>)>;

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
    Answer: Clone + Send + 'static,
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
        let answer = answer.await;
        answer.unwrap_or_else(|_| Err(stopping(ErrorKind::Unavailable)))
    }

    /// Runs rounds for `key` until nobody waits.
    fn run<Round>(
        self,
        key: Key,
        round: impl Fn(Key, Vec<Request>) -> Round,
    ) -> impl Future<Output = ()>
    where
        Round: Future<Output = Result<Answer>>,
    {
        // If the task dies, the key must not stay busy. Removing it fails its waiters, and lets the
        // next caller start afresh. The guard is made here in case the task is never polled.
        let (keys, busy_key) = (self.0.clone(), key.clone());
        let guard = OnAbort::new(move || drop(lock(&keys).remove(&busy_key)));
        async move {
            let mut outage = None;
            while let Some(waiters) = self.take_waiters(&key) {
                let (requests, senders): (Vec<_>, Vec<_>) = waiters.into_iter().unzip();
                // Callers who queued behind a round that found Redis away get the same error at
                // once. A round of their own would make them sit through a second timeout.
                let answer = match outage.take() {
                    Some(error) => Err(error),
                    None => {
                        let answer = round(key.clone(), requests).await;
                        let error = answer.as_ref().err();
                        outage = error
                            .filter(|e| e.kind() == ErrorKind::Unavailable)
                            .cloned();
                        answer
                    }
                };
                for sender in senders {
                    let _ = sender.send(answer.clone());
                }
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
    fn a_round_that_panics_fails_its_callers_and_frees_the_key() {
        let numbers = Numbers::default();
        let failed = runtime().block_on(numbers.join("key", (), |_, _| async { panic!("a bug") }));
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::Unavailable);
        assert_eq!(answer_of_next_round(&numbers), Ok(7));
    }

    #[test]
    fn a_round_that_is_dropped_with_its_runtime_frees_the_key() {
        let (numbers, first) = (Numbers::default(), runtime());
        let entered = first.enter();
        let joining = numbers.join("key", (), |_, _| std::future::pending());
        assert!(joining.now_or_never().is_none());
        drop(entered);
        drop(first);
        assert_eq!(answer_of_next_round(&numbers), Ok(7));
    }
}
