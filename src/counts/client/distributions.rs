//! Reading, comparing, listing and changing distributions.

use ureq::http::Method;

use crate::api::common::Deleted;
use crate::api::json::to_json;
use crate::counts::api::distributions::{Sample, Snapshot};
use crate::counts::model::{
    Bin, CompareOptions, Comparison, Distribution, Policy, PolicyChange, ReadOptions,
};
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::time::{format_duration, system_now};
use crate::transport::route::Route;
use crate::transport::{Client, Result};

impl Client {
    /// Reads a distribution as it is now.
    pub fn read(&self, name: &str, options: &ReadOptions) -> Result<Distribution> {
        self.get(&reading(Route::distribution(name), options))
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

    /// The time by Redis's clock, which counts fade by, in Unix seconds.
    pub(crate) fn server_time(&self) -> Result<f64> {
        let reads = self.snapshot(&["forgettable:clock"], &ReadOptions::new().top(1))?;
        Ok(reads.first().map_or_else(system_now, |read| read.as_of))
    }

    /// Draws up to `k` distinct bins, each in proportion to its count. A seed makes it repeatable.
    pub fn sample(&self, name: &str, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        self.sample_at(Route::distribution(name).then("sample"), k, seed)
    }

    /// As [`Client::sample`], with [no bin below 1](ReadOptions::floor).
    pub fn sample_with_floor(&self, name: &str, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        let route = Route::distribution(name).then("sample");
        self.sample_at(route.query("floor", [true]), k, seed)
    }

    fn sample_at(&self, route: Route, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        let sample: Sample = self.get(&route.query("k", [k]).query("seed", seed))?;
        Ok(sample.bins)
    }

    /// How far the distribution `name` departs from the distribution `to`.
    pub fn compare(&self, name: &str, to: &str, options: &CompareOptions) -> Result<Comparison> {
        let route = Route::distribution(name).then("compare").query("to", [to]);
        self.get(&comparing(route, options))
    }

    /// How far a distribution departs from its own slower baseline.
    pub fn trending(&self, name: &str, options: &CompareOptions) -> Result<Comparison> {
        self.get(&comparing(
            Route::distribution(name).then("trending"),
            options,
        ))
    }

    /// A distribution's policy.
    pub fn policy(&self, name: &str) -> Result<Policy> {
        self.get(&Route::distribution(name).then("policy"))
    }

    /// A distribution's policy or, if there is none of that name, the policy that it would get.
    pub fn policy_or_default(&self, name: &str) -> Result<Policy> {
        let route = Route::distribution(name).then("policy");
        self.get(&route.query("if_missing", ["default"]))
    }

    /// Changes a distribution's policy, creating the distribution if need be.
    pub fn set_policy(&self, name: &str, change: PolicyChange) -> Result<Policy> {
        let route = Route::distribution(name).then("policy");
        self.send(Method::PUT, &route, None, &to_json(&change))
    }

    /// Deletes a distribution with its baseline. If there is none, the error's code is `not_found`.
    pub fn delete(&self, name: &str) -> Result<()> {
        self.delete_at(&Route::distribution(name).query("whole", [true]))
            .map(drop)
    }

    /// Deletes a bin from a distribution and its baseline. If there is none, the error's code is
    /// `not_found`.
    pub fn delete_bin(&self, name: &str, bin: &str) -> Result<()> {
        self.delete_at(&Route::distribution(name).then("bins").name("bin", bin))
            .map(drop)
    }

    /// A page of the names of distributions.
    pub fn list(&self, options: &ListOptions) -> Result<NamePage> {
        self.list_at(Route::new("distributions"), options)
    }

    pub(crate) fn list_at(&self, route: Route, options: &ListOptions) -> Result<NamePage> {
        let prefix = Some(&options.prefix).filter(|prefix| !prefix.is_empty());
        let route = route.query("limit", options.limit).query("prefix", prefix);
        let route = route.query("match", &options.glob);
        self.get(&route.query("cursor", &options.cursor))
    }

    /// Gives whether there was anything to delete.
    pub(crate) fn delete_at(&self, route: &Route) -> Result<bool> {
        Ok(self
            .send::<Deleted>(Method::DELETE, route, None, &[])?
            .deleted)
    }
}

pub(crate) fn selecting(route: Route, options: &ReadOptions) -> Route {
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
    route
        .query("top", options.top)
        .query("bottom", options.bottom)
        .query("min_count", [options.min_count])
}
