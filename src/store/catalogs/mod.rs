//! Catalogs in Redis: one hash each, from id to item, with a log of the latest changes.

mod changes;
mod load;
mod packing;
mod scripts;
mod write;

pub(crate) use changes::{CatalogChanges, ChangesSince};
pub(crate) use load::StoredCatalog;

use super::redis::{Call, Script};
use super::reply::Fields;
use super::{Kind, Store};
use crate::error::Result;

/// The most ids that one call asks about.
const IDS_AT_ONCE: usize = 500;

/// Changes with every write to a catalog, and never comes back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CatalogVersion {
    /// Renewed by each replacement.
    generation: Vec<u8>,
    /// Renewed by each write.
    mark: Vec<u8>,
    /// The position that the next entry of the change log will have.
    log_end: usize,
}

/// What every read of a catalog gives.
pub(crate) struct CatalogHead {
    pub version: CatalogVersion,
    pub items: usize,
    pub bytes: usize,
}

impl Store {
    pub(crate) async fn catalog_version(&self, name: &str) -> Result<Option<CatalogVersion>> {
        let head = self.read_catalog(name, |call| call).await?;
        Ok(head.map(|(head, _)| head.version))
    }

    /// Gives the head, and the list that `ask` asked `read.lua` for.
    async fn read_catalog(
        &self,
        name: &str,
        ask: impl FnOnce(Call) -> Call,
    ) -> Result<Option<(CatalogHead, Fields)>> {
        let call = ask(self.catalog_call(&scripts::READ, name));
        let Some(mut fields) = self.run(call, name).await? else {
            return Ok(None);
        };
        let head = CatalogHead {
            version: CatalogVersion {
                generation: fields.bytes()?,
                mark: fields.bytes()?,
                log_end: fields.count()?,
            },
            items: fields.count()?,
            bytes: fields.count()?,
        };
        Ok(Some((head, fields.list()?)))
    }

    fn catalog_call(&self, script: &'static Script, name: &str) -> Call {
        self.call(script).key(self.keys.of(Kind::Catalog, name))
    }
}

/// Sixteen hexadecimal digits, for a generation, a mark or the token of a large item.
fn random_word() -> String {
    format!("{:016x}", rand::random::<u64>())
}
