use std::io::Write;
use std::sync::Arc;

use futures_util::FutureExt;

use super::*;
use crate::error::{ErrorKind, Result};
use crate::limits::MIB;

fn is_told_to_retry(outcome: Result<Reservation>) -> bool {
    outcome.is_err_and(|error| error.is_over_budget() && error.kind() == ErrorKind::Unavailable)
}

impl Cacheable for Arc<Charge> {
    fn charge(&self) -> Option<&Charge> {
        Some(self)
    }
}

type Numbered = Lru<usize, Arc<Charge>>;

fn insert(cache: &Numbered, key: usize, budget: &Budget, bytes: usize) -> Arc<Charge> {
    let value = Arc::new(budget.charge(bytes));
    cache.insert(key, value.clone(), 0);
    value
}

#[test]
fn large_requests_leave_room_for_modest_ones_and_small_ones_need_none() {
    let budget = Budget::new(Some(64 * MIB));
    let large: Vec<_> = std::iter::from_fn(|| budget.reserve(2 * MIB).ok()).collect();
    assert_eq!(large.len(), 28);
    let modest: Vec<_> = std::iter::from_fn(|| budget.reserve(MIB).ok()).collect();
    assert_eq!((modest.len(), budget.used()), (8, 64 * MIB));
    assert!(budget.reserve(BLOCK_BYTES).is_ok());
    assert!(is_told_to_retry(budget.reserve(BLOCK_BYTES + 1)));
    assert!(large[0].grow(1).is_err());
    assert_eq!(large[0].bytes(), 2 * MIB);
    drop((large, modest));
    assert_eq!(budget.used(), 0);
}

#[test]
fn a_request_that_is_alone_may_take_the_whole_budget_and_no_more() {
    let budget = Budget::new(Some(768 * MIB));
    let error = budget.reserve(768 * MIB + 1).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert!(error.to_string().contains("--memory-mib"), "{error}");
    assert!(budget.reserve(768 * MIB).is_ok());
    let _other = budget.reserve(100 * MIB).unwrap();
    assert!(is_told_to_retry(budget.reserve(600 * MIB)));

    let default = Budget::new(None);
    assert!(default.reserve(default.limit() + 1).is_err());
}

#[test]
fn a_request_evicts_only_what_it_needs_and_the_least_recently_used_of_all_caches_first() {
    let budget = Budget::new(Some(64 * MIB));
    let caches = [Numbered::new(&budget), Numbered::new(&budget)];
    for key in 0..6 {
        insert(&caches[key % 2], key, &budget, 10 * MIB);
    }
    caches[0].get(&0).unwrap();
    let _first = budget.reserve(10 * MIB).unwrap();
    assert_eq!(budget.evictions(), 1);
    let _second = budget.reserve(10 * MIB).unwrap();
    let kept = (0..6).filter(|key| caches[key % 2].get(key).is_some());
    assert_eq!(Vec::from_iter(kept), [0, 3, 4, 5]);
}

#[test]
fn a_request_that_is_refused_or_only_announced_evicts_nothing() {
    let budget = Budget::new(Some(64 * MIB));
    let cache = Numbered::new(&budget);
    insert(&cache, 0, &budget, 30 * MIB);
    budget.reservation().check_room(60 * MIB).unwrap();
    let _other = budget.reserve(30 * MIB).unwrap();
    assert!(is_told_to_retry(budget.reserve(30 * MIB)));
    assert!(budget.reservation().check_room(30 * MIB).is_err());
    assert_eq!(budget.evictions(), 0);
}

#[test]
fn an_evicted_value_counts_until_its_last_user_drops_it() {
    let budget = Budget::new(Some(64 * MIB));
    let cache = Numbered::new(&budget);
    let in_use = insert(&cache, 0, &budget, 40 * MIB);
    assert!(is_told_to_retry(budget.reserve(40 * MIB)));
    assert_eq!((budget.used(), budget.cached()), (40 * MIB, 0));
    drop(in_use);
    assert_eq!(budget.used(), 0);
}

#[test]
fn what_a_cached_value_keeps_alive_is_evicted_with_it() {
    let budget = Budget::new(Some(64 * MIB));
    let cache = Numbered::new(&budget);
    let kept = insert(&cache, 0, &budget, 40 * MIB);
    insert(&cache, 1, &budget, MIB).keep(kept);
    cache.remove(&0);
    assert!(budget.cached() > 41 * MIB);
    let _request = budget.reserve(40 * MIB).unwrap();
    assert_eq!((budget.used(), budget.cached()), (40 * MIB, 0));
}

#[test]
fn a_cached_value_that_grows_evicts_others() {
    let budget = Budget::new(Some(64 * MIB));
    let cache = Numbered::new(&budget);
    insert(&cache, 0, &budget, 30 * MIB);
    let growing = insert(&cache, 1, &budget, 30 * MIB);
    let answer = growing.keep_bytes(vec![0; 5 * MIB]);
    assert!(cache.get(&0).is_none() && cache.get(&1).is_some());
    cache.remove(&1);
    drop(growing);
    assert_eq!((budget.used(), budget.cached()), (answer.len(), 0));
}

#[test]
fn full_caches_refuse_no_request_however_threads_interleave() {
    let budget = Budget::new(Some(64 * MIB));
    let cache = Numbered::new(&budget);
    std::thread::scope(|threads| {
        for thread in 0..4 {
            let (budget, cache) = (&budget, &cache);
            threads.spawn(move || {
                for round in 0..2_000 {
                    let value = budget.reserve(4 * MIB).unwrap().into_charge(3 * MIB);
                    cache.insert(round % 50 * 4 + thread, Arc::new(value), 0);
                }
            });
        }
    });
    assert!((48 * MIB..=64 * MIB).contains(&budget.cached()));
    drop(cache);
    assert_eq!((budget.used(), budget.pinned()), (0, 0));
}

#[tokio::test]
async fn a_write_counts_once_its_caller_has_gone() {
    let budget = Budget::new(Some(8 * MIB));
    let (finish, finished) = tokio::sync::oneshot::channel::<()>();
    let mut waiting = Box::pin(budget.carry_through(MIB, async { Ok(finished.await) }));
    assert!((&mut waiting).now_or_never().is_none());
    assert_eq!(budget.used(), 0);
    drop(waiting);
    assert_eq!(budget.used(), MIB);
    finish.send(()).unwrap();
    tokio::task::yield_now().await;
    assert_eq!(budget.used(), 0);
}

#[test]
fn held_bytes_count_until_their_last_part_is_dropped() {
    let budget = Budget::new(Some(8 * MIB));
    let tail = budget.reservation().hold(vec![0; MIB]).slice(MIB - 1..);
    assert_eq!(budget.used(), MIB);
    drop(tail);
    assert_eq!(budget.used(), 0);
}

#[test]
fn a_buffer_stops_at_the_limit_and_says_why() {
    let memory = Budget::new(Some(8 * MIB)).reservation();
    let mut buffer = Buffer::new(&memory);
    while buffer.write_all(&[0; 1_024]).is_ok() {}
    assert_eq!((buffer.len(), memory.bytes()), (4 * MIB, 4 * MIB));
    assert_eq!(buffer.finish().unwrap_err().kind(), ErrorKind::TooLarge);
}
