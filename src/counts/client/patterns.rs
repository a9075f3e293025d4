//! Changing, deleting and merging many distributions.

use ureq::http::Method;

use super::distributions::selecting;
use crate::api::json::to_json;
use crate::counts::model::{Merged, PolicyChange, ReadOptions};
use crate::counts::service::{MatchOptions, MatchPage};
use crate::transport::route::Route;
use crate::transport::{Client, Result};

impl Client {
    /// Changes the policies of a page of the distributions that match. It creates none.
    pub fn set_policy_matching(
        &self,
        options: &MatchOptions,
        change: PolicyChange,
    ) -> Result<MatchPage> {
        let route = matching(Route::new("policies"), options);
        self.send(Method::PUT, &route, None, &to_json(&change))
    }

    /// Deletes a page of the distributions that match, with all that is kept on them.
    pub fn delete_matching(&self, options: &MatchOptions) -> Result<MatchPage> {
        let route = matching(Route::new("distributions"), options);
        self.send(Method::DELETE, &route, None, &[])
    }

    /// Sums the expected counts of up to 1,000 distributions.
    pub fn merge(&self, names: &[&str], options: &ReadOptions) -> Result<Merged> {
        let route = Route::new("merged").query("name", names);
        self.get(&selecting(route, options))
    }

    /// Sums the expected counts of the distributions, up to 10,000, whose names match a glob.
    pub fn merge_matching(&self, glob: &str, options: &ReadOptions) -> Result<Merged> {
        let route = Route::new("merged").query("match", [glob]);
        self.get(&selecting(route, options))
    }
}

fn matching(route: Route, options: &MatchOptions) -> Route {
    route
        .query("match", [&options.glob])
        .query("dry_run", options.dry_run.then_some(true))
        .query("limit", options.limit)
        .query("cursor", &options.cursor)
}
