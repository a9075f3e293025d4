//! Lets concurrent askers of one question share the work of answering it.
//!
//! An asker joins the next round, never one under way. That one may have read Redis before the
//! asker's own write was acknowledged.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use tokio::sync::oneshot;

use crate::error::{ErrorKind, Result};
use crate::sync::{lock, stopping};

type Waiting<Wish, Answer> = Vec<(Wish, oneshot::Sender<Result<Answer>>)>;

/// For each key with a round under way, those who wait for the next.
pub(super) struct Rounds<Key, Wish, Answer>(Arc<Mutex<HashMap<Key, Waiting<Wish, Answer>>>>);

impl<Key, Wish, Answer> Default for Rounds<Key, Wish, Answer> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<Key, Wish, Answer> Rounds<Key, Wish, Answer>
where
    Key: Clone + Eq + Hash + Send + Sync + 'static,
    Wish: Send + 'static,
    Answer: Clone + Send + 'static,
{
    /// Waits for a round for `key`. Rounds run in a task of their own, so one asker's hanging up
    /// leaves nothing half done.
    pub(super) async fn join<Round>(
        &self,
        key: Key,
        wish: Wish,
        round: impl Fn(Key, Vec<Wish>) -> Round + Send + 'static,
    ) -> Result<Answer>
    where
        Round: Future<Output = Result<Answer>> + Send + 'static,
    {
        let (sender, answer) = oneshot::channel();
        let first = match lock(&self.0).entry(key) {
            Entry::Occupied(mut waiting) => {
                waiting.get_mut().push((wish, sender));
                None
            }
            Entry::Vacant(free) => Some(free.insert_entry(vec![(wish, sender)]).key().clone()),
        };
        if let Some(key) = first {
            tokio::spawn(Self(self.0.clone()).run(key, round));
        }
        let answer = answer.await;
        answer.unwrap_or_else(|_| Err(stopping(ErrorKind::Unavailable)))
    }

    async fn run<Round>(self, key: Key, round: impl Fn(Key, Vec<Wish>) -> Round)
    where
        Round: Future<Output = Result<Answer>>,
    {
        let mut outage = None;
        while let Some(waiting) = self.take(&key) {
            let (wishes, senders): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
            // Those that waited behind a failed round would only wait as long again.
            let answer = match outage.take() {
                Some(error) => Err(error),
                None => {
                    let answer = round(key.clone(), wishes).await;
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
    }

    /// Those who wait for `key`. With none, the key is given up.
    fn take(&self, key: &Key) -> Option<Waiting<Wish, Answer>> {
        let mut keys = lock(&self.0);
        let waiting = std::mem::take(keys.get_mut(key)?);
        if waiting.is_empty() {
            keys.remove(key);
            return None;
        }
        Some(waiting)
    }
}
