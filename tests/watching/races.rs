//! Two workers that have the same watch, as when a lease has run out.

use forgettable::{Config, Service};
use tokio::task::JoinHandle;

use crate::common::*;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Redis, World, wait_until};

/// Texts that only the script which writes pages has, and only the one which saves a watch.
const IN_WRITE_PAGES: &str = "kept:sub";
const IN_SAVE: &str = "delete_fields";

async fn start_visit(world: &World, proxy: &Proxy) -> JoinHandle<forgettable::Result<()>> {
    let config = Config::new(proxy.url()).redis_timeout(seconds(60.0));
    let config = config.clock(world.clock.clone()).watch_worker(false);
    let worker = Service::connect(config).await.unwrap();
    tokio::spawn(async move { worker.catch_up().await })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_worker_does_not_write_over_the_history_that_another_saves() {
    let mut world = World::on(Redis::on_port(&[]), watched()).await;
    start_instance(&mut world).await;
    // A backfill this short would otherwise stay open, and no page would be written.
    world
        .set_policy("d", watched().grace(Some(seconds(0.0))))
        .await
        .unwrap();
    let early = traffic(-200..-100);
    let late = traffic(-100..0);
    // A worker sends a script's source only if Redis lacks it, and the proxies look for that.
    world.redis.run("SCRIPT FLUSH");

    send(&world, "d", &early).await;
    let slow_save = Proxy::to(&world.redis);
    let slow_pages = Proxy::to_port(slow_save.port());
    slow_save.plan(Mishap::Hold, IN_SAVE, 1);
    slow_pages.plan(Mishap::Hold, IN_WRITE_PAGES, 1);
    let slow = start_visit(&world, &slow_pages).await;
    slow_pages.wait_until_holding();

    send(&world, "d", &late).await;
    world.clock.advance(STEP);
    let quick_save = Proxy::to(&world.redis);
    quick_save.plan(Mishap::Hold, IN_SAVE, 1);
    let quick = start_visit(&world, &quick_save).await;
    quick_save.wait_until_holding();

    // The slow worker's pages arrive between the quick one's pages and its save.
    slow_pages.mend();
    wait_until("the slow worker has sent its pages", || {
        slow.is_finished() || slow_save.struck() > 0
    });
    quick_save.mend();
    quick.await.unwrap().unwrap();
    slow_save.mend();
    slow.await.unwrap().unwrap();

    let sent: f64 = early.iter().chain(&late).map(|event| event.2).sum();
    assert_eq!(observed(&world, "d").await, sent);
}
