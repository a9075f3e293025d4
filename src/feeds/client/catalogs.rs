//! Catalogs: their items, policies and blocks.

use serde_json::Value;
use ureq::http::Method;

use crate::api::json::to_json;
use crate::feeds::api::catalogs::{Blocked, Stored};
use crate::feeds::model::learning::{CatalogPolicy, CatalogPolicyChange};
use crate::feeds::model::{CatalogSummary, Item};
use crate::feeds::service::ItemReport;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::transport::route::Route;
use crate::transport::{Client, Result};

pub(super) fn catalog_route(name: &str) -> Route {
    Route::new("catalogs").name("name", name)
}

impl Client {
    /// Replaces a catalog, or creates it, atomically. Returns its number of items: of several with
    /// one id, that with the highest score is kept.
    pub fn replace_catalog(&self, name: &str, items: &[Item]) -> Result<usize> {
        let route = catalog_route(name).query("allow_empty", items.is_empty().then_some(true));
        self.send_items(Method::PUT, &route, items)
    }

    /// Adds items, or replaces those with the same ids, creating the catalog if need be. Returns
    /// how many distinct ids there were.
    pub fn update_items(&self, name: &str, items: &[Item]) -> Result<usize> {
        let route = catalog_route(name).then("items").repeatable();
        self.send_items(Method::POST, &route, items)
    }

    fn send_items(&self, method: Method, route: &Route, items: &[Item]) -> Result<usize> {
        // A score that is not finite would be sent as null, which means 1.
        items.iter().try_for_each(Item::check)?;
        let stored: Stored = self.send(method, route, None, &to_json(&items))?;
        Ok(stored.items)
    }

    /// Takes an item down. If there is none, the error's code is `not_found`.
    pub fn delete_item(&self, name: &str, id: &str) -> Result<()> {
        let route = catalog_route(name).then("items").name("id", id);
        self.delete_at(&route).map(drop)
    }

    /// Deletes a catalog. If there is none, the error's code is `not_found`.
    pub fn delete_catalog(&self, name: &str) -> Result<()> {
        let route = catalog_route(name).query("whole", [true]);
        self.delete_at(&route).map(drop)
    }

    /// What a catalog holds.
    pub fn catalog_summary(&self, name: &str) -> Result<CatalogSummary> {
        self.get(&catalog_route(name))
    }

    /// A page of the names of catalogs.
    pub fn list_catalogs(&self, options: &ListOptions) -> Result<NamePage> {
        self.list_at(Route::new("catalogs"), options)
    }

    /// One item, with what has been learned of it.
    pub fn item(&self, catalog: &str, id: &str) -> Result<ItemReport> {
        self.get(&catalog_route(catalog).then("items").name("id", id))
    }

    /// Changes the fields of an item that a JSON object names. Null removes a field or an attribute.
    pub fn change_item(&self, catalog: &str, id: &str, patch: &Value) -> Result<ItemReport> {
        let route = catalog_route(catalog).then("items").name("id", id);
        self.send(Method::PATCH, &route, None, &to_json(patch))
    }

    /// How a catalog learns, and the defaults of its feeds.
    pub fn catalog_policy(&self, catalog: &str) -> Result<CatalogPolicy> {
        self.get(&catalog_route(catalog).then("policy"))
    }

    /// Changes the fields that `change` names, and returns the whole policy.
    pub fn set_catalog_policy(
        &self,
        catalog: &str,
        change: &CatalogPolicyChange,
    ) -> Result<CatalogPolicy> {
        let route = catalog_route(catalog).then("policy");
        self.send(Method::PUT, &route, None, &to_json(change))
    }

    /// Keeps an item out of every feed. Returns false if it was blocked already.
    pub fn block(&self, catalog: &str, id: &str) -> Result<bool> {
        let route = catalog_route(catalog).then("blocks").name("id", id);
        let blocked: Blocked = self.send(Method::PUT, &route, None, &[])?;
        Ok(blocked.changed)
    }

    /// Lifts a block. If there is none, the error's code is `not_found`.
    pub fn unblock(&self, catalog: &str, id: &str) -> Result<()> {
        let route = catalog_route(catalog).then("blocks").name("id", id);
        self.delete_at(&route).map(drop)
    }

    /// A page of the blocked ids. The pages come in order.
    pub fn list_blocks(&self, catalog: &str, options: &ListOptions) -> Result<NamePage> {
        self.list_at(catalog_route(catalog).then("blocks"), options)
    }
}
