//! Reading a catalog's items, all of them or those with given ids, in calls of bounded size.

use super::packing::{Unpacked, unpack};
use super::{CatalogVersion, IDS_AT_ONCE};
use crate::error::{Error, Result, quoted};
use crate::feeds::model::Item;
use crate::feeds::store::FeedStore;
use crate::limits;
use crate::redis::reply;
use crate::redis::routing::Call;
use crate::support::memory::Reservation;
use crate::support::sync::compute;

/// How often a read starts again because what it was reading has been replaced.
const READ_ATTEMPTS: usize = 20;

pub(crate) struct StoredCatalog {
    pub version: CatalogVersion,
    /// In no order. A scan may give an item twice.
    pub items: Vec<Item>,
}

/// Tells one stored value of an item from every other.
pub(crate) struct ItemVersion(pub(super) String);

/// Why a read of several calls stopped.
pub(super) enum Interrupted {
    /// The catalog was replaced or deleted meanwhile.
    Replaced,
    Failed(Error),
}

impl From<Error> for Interrupted {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Reads from one generation of one catalog.
pub(super) struct CatalogReader<'a> {
    store: &'a FeedStore,
    name: &'a str,
    version: &'a CatalogVersion,
    /// Grows with the values that are asked for by name.
    memory: &'a Reservation,
}

impl FeedStore {
    /// Every item of one generation. The version is that from before the first page, so an
    /// update that a scan may have missed shows as a newer one.
    pub(crate) async fn load_catalog(
        &self,
        name: &str,
        memory: &Reservation,
    ) -> Result<Option<StoredCatalog>> {
        let _permit = self.db.scan_permit().await?;
        self.metrics.catalog_loads.inc();
        retry_if_replaced(name, || async {
            let Some(head) = self.catalog_head(name).await? else {
                return Ok(None);
            };
            // This is the least that the items take, so most loads that cannot fit fetch nothing.
            memory.resize(head.bytes + head.items * size_of::<Item>())?;
            let version = head.version;
            let items = self
                .reader(name, &version, memory)
                .all_items(head.items)
                .await?;
            Ok(Some(StoredCatalog { version, items }))
        })
        .await
    }

    /// One item as Redis has it now.
    pub(crate) async fn load_item(
        &self,
        name: &str,
        id: &str,
        memory: &Reservation,
    ) -> Result<Option<(Item, ItemVersion)>> {
        retry_if_replaced(name, || async {
            let Some(head) = self.catalog_head(name).await? else {
                return Ok(None);
            };
            let reader = self.reader(name, &head.version, memory);
            let value = reader.values(&[id]).await?.concat();
            let version = ItemVersion(sha1_smol::Sha1::from(&value).digest().to_string());
            let item = reader.item(id.as_bytes(), value).await?;
            Ok(item.map(|item| (item, version)))
        })
        .await
    }

    pub(super) fn reader<'a>(
        &'a self,
        name: &'a str,
        version: &'a CatalogVersion,
        memory: &'a Reservation,
    ) -> CatalogReader<'a> {
        CatalogReader {
            store: self,
            name,
            version,
            memory,
        }
    }
}

/// Runs a read of several calls, and starts it again whenever the catalog is replaced meanwhile.
pub(super) async fn retry_if_replaced<T, Reading>(
    name: &str,
    read: impl Fn() -> Reading,
) -> Result<T>
where
    Reading: Future<Output = Result<T, Interrupted>>,
{
    for _ in 0..READ_ATTEMPTS {
        match read().await {
            Ok(found) => return Ok(found),
            Err(Interrupted::Failed(error)) => return Err(error),
            Err(Interrupted::Replaced) => {}
        }
    }
    Err(replaced_too_often(name))
}

impl CatalogReader<'_> {
    /// `expected` is how many items the catalog had at the start.
    async fn all_items(&self, expected: usize) -> Result<Vec<Item>, Interrupted> {
        let mut items = Vec::with_capacity(expected);
        let mut cursor = b"0".to_vec();
        let reserved = self.memory.bytes();
        let mut item_bytes = 0;
        loop {
            let mut page = self.read(|call| call.arg("page").arg(cursor)).await?;
            cursor = page.bytes()?;
            while page.remaining() > 0 {
                let id = page.bytes()?;
                let value = page.bytes()?;
                let item = self.item(&id, value).await?;
                item_bytes += item.as_ref().map_or(0, Item::heap_bytes);
                items.extend(item);
                // The pieces of a large item have been freed. Attributes take far more than was stored.
                let held = item_bytes + items.capacity() * size_of::<Item>();
                self.memory.resize(held.max(reserved))?;
            }
            if cursor == b"0" {
                return Ok(items);
            }
        }
    }

    /// The item that a value stands for. An empty value stands for none.
    pub(super) async fn item(
        &self,
        id: &[u8],
        mut value: Vec<u8>,
    ) -> Result<Option<Item>, Interrupted> {
        for _ in 0..READ_ATTEMPTS {
            if value.is_empty() {
                return Ok(None);
            }
            let pieces = match unpack(self.name, id, &value)? {
                Unpacked::Whole(item) => return Ok(Some(item)),
                Unpacked::InPieces(fields) => self.values(&fields).await?,
            };
            if !pieces.iter().any(Vec::is_empty) {
                return Ok(Some(self.join(id, pieces).await?));
            }
            // Its pieces are being removed, so the item has been updated or deleted.
            value = self.values(&[id]).await?.concat();
        }
        Err(replaced_too_often(self.name).into())
    }

    async fn join(&self, id: &[u8], pieces: Vec<Vec<u8>>) -> Result<Item> {
        let name = self.name.to_owned();
        let id = id.to_vec();
        let bytes = pieces.iter().map(Vec::len).sum();
        compute(bytes, move || match unpack(&name, &id, &pieces.concat())? {
            Unpacked::Whole(item) => Ok(item),
            Unpacked::InPieces(_) => Err(reply::refusal(b"foreign", &name)),
        })
        .await?
    }

    /// The value of each field, which is empty if there is none.
    pub(super) async fn values(
        &self,
        fields: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Vec<u8>>, Interrupted> {
        let mut values = Vec::with_capacity(fields.len());
        while values.len() < fields.len() {
            let next = fields[values.len()..].iter().take(IDS_AT_ONCE);
            let next: Vec<&[u8]> = next.map(AsRef::as_ref).collect();
            let mut found = self.read(|call| call.arg("values").args(next)).await?;
            // A reply always has at least one value, or this would never end.
            for _ in 0..found.remaining().max(1) {
                let value = found.bytes()?;
                self.memory
                    .grow(value.len() + limits::ITEM_OVERHEAD_BYTES)?;
                values.push(value);
            }
        }
        Ok(values)
    }

    pub(super) async fn read(
        &self,
        ask: impl FnOnce(Call) -> Call,
    ) -> Result<reply::Fields, Interrupted> {
        match self.store.read_catalog(self.name, ask).await? {
            Some((head, list)) if head.version.generation == self.version.generation => Ok(list),
            _ => Err(Interrupted::Replaced),
        }
    }
}

fn replaced_too_often(name: &str) -> Error {
    Error::unavailable(format!(
        "catalog {} is being replaced faster than it can be read; try again shortly",
        quoted(name)
    ))
}
