//! The service inside the test's own process, where its clock and its seed can be set.

use std::ops::Deref;
use std::time::Duration;

use forgettable::{Config, ManualClock, PolicyChange, Service, http};
use tokio::runtime::Runtime;

use super::{Http, Redis};

/// Where every manual clock starts: 2026-01-05T10:00:00Z.
pub const START: f64 = 1_767_607_200.0;

/// A Redis, a clock and a seeded service, for tests of the library.
pub struct World {
    pub service: Service,
    pub clock: ManualClock,
    pub redis: Redis,
}

pub fn half_life(text: &str) -> PolicyChange {
    PolicyChange::new().half_life(text.parse().unwrap())
}

fn config(redis: &Redis, clock: &ManualClock) -> Config {
    config_at(&redis.url(), clock)
}

fn config_at(redis_url: &str, clock: &ManualClock) -> Config {
    // A busy test machine is no outage.
    let config = Config::new(redis_url).redis_timeout(Duration::from_secs(60));
    config.clock(clock.clone()).seed(1)
}

impl World {
    /// One whose new distributions have this policy.
    pub async fn new(policy: PolicyChange) -> Self {
        Self::on(Redis::start(), policy).await
    }

    /// The same on a given Redis, such as one that a proxy can reach.
    pub async fn on(redis: Redis, policy: PolicyChange) -> Self {
        let clock = ManualClock::new(START);
        let service = Service::connect(config(&redis, &clock).default_policy(policy));
        Self {
            service: service.await.unwrap(),
            clock,
            redis,
        }
    }

    /// The configuration of another instance on the same Redis and clock.
    pub fn config(&self) -> Config {
        config(&self.redis, &self.clock).seed(2)
    }

    /// Adds `by` to each of the bins `b0`, `b1`, … of a distribution.
    pub async fn fill(&self, name: &str, bins: usize, by: impl Fn(usize) -> f64) {
        let mut batch = self.service.batch();
        for bin in 0..bins {
            batch.add(name, &format!("b{bin}"), by(bin)).unwrap();
        }
        self.service.submit(batch).await.unwrap();
    }
}

impl Deref for World {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

/// The same behind HTTP, for tests of the routes.
pub struct Api {
    http: Http,
    runtime: Runtime,
    pub clock: ManualClock,
    pub redis: Redis,
}

impl Api {
    pub fn start() -> Self {
        Self::start_with(Redis::start(), |config| config, http::Options::new())
    }

    pub fn start_with(
        redis: Redis,
        configure: impl FnOnce(Config) -> Config,
        options: http::Options,
    ) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build();
        let mut api = Self {
            http: Http::new(""),
            runtime: runtime.unwrap(),
            clock: ManualClock::new(START),
            redis,
        };
        api.http = api.instance(configure, options);
        api
    }

    /// Another instance on the same Redis and clock, with a seed of its own.
    pub fn another(&self) -> Http {
        self.instance(|config| config.seed(2), http::Options::new())
    }

    /// Another instance with any settings.
    pub fn instance(
        &self,
        configure: impl FnOnce(Config) -> Config,
        options: http::Options,
    ) -> Http {
        self.serve(configure(config(&self.redis, &self.clock)), options)
    }

    /// The same, reaching Redis at another address, such as that of a proxy.
    pub fn instance_at(&self, redis_url: &str) -> Http {
        self.serve(config_at(redis_url, &self.clock), http::Options::new())
    }

    fn serve(&self, config: Config, options: http::Options) -> Http {
        self.runtime.block_on(async {
            let service = Service::connect(config).await.unwrap();
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            tokio::spawn(http::serve(
                listener,
                service,
                options,
                std::future::pending(),
            ));
            Http::new(url)
        })
    }
}

impl Deref for Api {
    type Target = Http;

    fn deref(&self) -> &Http {
        &self.http
    }
}
