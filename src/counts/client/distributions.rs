//! Reading, comparing, listing and changing distributions.

use ureq::http::Method;

use crate::api::json::to_json;
use crate::counts::api::distributions::{Sample, Snapshot};
use crate::counts::model::{
    Bin, CompareOptions, Comparison, Distribution, Policy, PolicyChange, ReadOptions,
};
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::time::{format_duration, system_now};
use crate::transport::clock::ServerClock;
use crate::transport::route::Route;
use crate::transport::{Client, Result};

impl Client {
    /// Reads a distribution as it is now.
    pub fn read(&self, name: &str, options: &ReadOptions) -> Result<Distribution> {
        self.get(&reading(distribution_route(name), options))
    }

    /// Reads up to 100 distributions in one request. One that does not exist is empty.
    pub fn snapshot(&self, names: &[&str], options: &ReadOptions) -> Result<Vec<Distribution>> {
        let route = reading(Route::new("snapshot").query("name", names), options);
        Ok(self.get::<Snapshot>(&route)?.distributions)
    }

    /// The same as gauges, in Prometheus's text format.
    pub fn snapshot_gauges(&self, names: &[&str], options: &ReadOptions) -> Result<String> {
        let route = Route::new("snapshot").then("prometheus");
        self.get_text(&reading(route.query("name", names), options))
    }

    /// Draws up to `k` distinct bins, each in proportion to its count. A seed makes it repeatable.
    pub fn sample(&self, name: &str, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        self.sample_at(distribution_route(name).then("sample"), k, seed)
    }

    /// As [`Client::sample`], with [no bin below 1](ReadOptions::floor).
    pub fn sample_with_floor(&self, name: &str, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        let route = distribution_route(name).then("sample");
        self.sample_at(route.query("floor", [true]), k, seed)
    }

    fn sample_at(&self, route: Route, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        let sample: Sample = self.get(&route.query("k", [k]).query("seed", seed))?;
        Ok(sample.bins)
    }

    /// How far the distribution `name` departs from the distribution `to`.
    pub fn compare(&self, name: &str, to: &str, options: &CompareOptions) -> Result<Comparison> {
        let route = distribution_route(name).then("compare").query("to", [to]);
        self.get(&comparing(route, options))
    }

    /// How far a distribution departs from its own slower baseline.
    pub fn trending(&self, name: &str, options: &CompareOptions) -> Result<Comparison> {
        let route = distribution_route(name).then("trending");
        self.get(&comparing(route, options))
    }

    /// A distribution's policy.
    pub fn policy(&self, name: &str) -> Result<Policy> {
        self.get(&distribution_route(name).then("policy"))
    }

    /// A distribution's policy or, if there is none of that name, the policy that it would get.
    pub fn policy_or_default(&self, name: &str) -> Result<Policy> {
        let route = distribution_route(name).then("policy");
        self.get(&route.query("if_missing", ["default"]))
    }

    /// Changes a distribution's policy, creating the distribution if need be.
    pub fn set_policy(&self, name: &str, change: PolicyChange) -> Result<Policy> {
        let route = distribution_route(name).then("policy");
        self.send(Method::PUT, &route, None, &to_json(&change))
    }

    /// Deletes a distribution with its baseline. If there is none, the error's code is `not_found`.
    pub fn delete(&self, name: &str) -> Result<()> {
        let route = distribution_route(name).query("whole", [true]);
        self.delete_at(&route).map(drop)
    }

    /// Deletes a bin from a distribution and its baseline. If there is none, the error's code is
    /// `not_found`.
    pub fn delete_bin(&self, name: &str, bin: &str) -> Result<()> {
        let route = distribution_route(name).then("bins").name("bin", bin);
        self.delete_at(&route).map(drop)
    }

    /// A page of the names of distributions.
    pub fn list(&self, options: &ListOptions) -> Result<NamePage> {
        self.list_at(Route::new("distributions"), options)
    }
}

/// Redis's clock, which counts fade by. Any read tells its time.
pub(crate) fn server_clock() -> ServerClock {
    ServerClock::new(|client| {
        let reads = client.snapshot(&["forgettable:clock"], &ReadOptions::new().top(1))?;
        Ok(reads.first().map_or_else(system_now, |read| read.as_of))
    })
}

fn distribution_route(name: &str) -> Route {
    Route::new("distributions").name("name", name)
}

pub(super) fn selecting(route: Route, options: &ReadOptions) -> Route {
    route
        .query("bin", &options.selection.named)
        .query("top", options.selection.top)
}

fn reading(route: Route, options: &ReadOptions) -> Route {
    let max_age = Some(options.max_age).filter(|age| !age.is_zero());
    selecting(route, options)
        .query("decay", options.expected.then_some("expected"))
        .query("floor", options.selection.floor.then_some(true))
        .query("max_age", max_age.map(format_duration))
}

fn comparing(route: Route, options: &CompareOptions) -> Route {
    let max_age = Some(options.max_age).filter(|age| !age.is_zero());
    route
        .query("max_age", max_age.map(format_duration))
        .query("top", options.top)
        .query("bottom", options.bottom)
        .query("min_count", [options.min_count])
}
