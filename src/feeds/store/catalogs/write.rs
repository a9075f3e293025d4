//! Replacing a catalog, and updating or deleting its items.

use super::load::ItemVersion;
use super::packing::{Packed, is_large, stored_bytes};
use super::{IDS_AT_ONCE, random_word, scripts};
use crate::error::{Error, Result};
use crate::feeds::model::Item;
use crate::feeds::store::FeedStore;
use crate::limits;
use crate::redis::reply::Fields;
use crate::redis::routing::{Call, Script};
use crate::redis::staging::{KeyType, chunks};

impl FeedStore {
    /// No id may come twice.
    pub(crate) async fn replace_catalog(&self, name: &str, items: &[Item]) -> Result<()> {
        let bytes = items.iter().map(stored_bytes).sum();
        check_size(items.len(), bytes)?;
        // A key that is not ours is refused before anything is uploaded or entered in the directory.
        let exists = self.catalog_head(name).await?.is_some();
        let keys = [self.db.staging_key(name)];
        let replacing = async {
            let pairs = items.iter().map(Packed::new).flat_map(Packed::into_pairs);
            let fields = self.db.stage(&keys[0], KeyType::Hash, pairs).await?;
            let call = self.write_call(&scripts::PUBLISH, name).key(&*keys[0]);
            let sizes = [fields, items.len(), bytes].map(|size| size.to_string());
            let call = self.db.only_at_rest(call.args(sizes), name);
            if !exists {
                self.enter_catalog(name).await?;
            }
            Ok(self.query(call, name).await?.count()? > 0)
        };
        let is_new = self.db.discarding_on_failure(&keys, replacing).await?;
        if is_new {
            let entered = self.enter_catalog(name).await;
            entered.map_err(Error::after_partial_write)?;
        }
        Ok(())
    }

    /// Adds or updates items, in steps if they are many or large. No id may come twice.
    pub(crate) async fn update_catalog(&self, name: &str, items: &[Item]) -> Result<()> {
        let exists = self.check_room(name, items).await?;
        if !exists && !items.is_empty() {
            self.enter_catalog(name).await?;
        }
        let mut wrote_some = false;
        let updating = async {
            let small = items.iter().filter(|item| !is_large(item));
            for chunk in chunks(small.map(|item| Packed::new(item).pair)) {
                self.update_step(name, chunk).await?;
                wrote_some = true;
            }
            for item in items.iter().filter(|item| is_large(item)) {
                let packed = Packed::new(item);
                self.upload_pieces(name, &packed).await?;
                self.update_step(name, packed.pair.into()).await?;
                wrote_some = true;
            }
            Ok::<_, Error>(())
        };
        match updating.await {
            Err(error) if wrote_some => Err(error.after_partial_write()),
            outcome => outcome,
        }
    }

    /// Updates an item unless it has changed since it was read. Returns whether it did.
    pub(crate) async fn update_if_unchanged(
        &self,
        name: &str,
        read: &ItemVersion,
        item: &Item,
    ) -> Result<bool> {
        self.check_room(name, std::slice::from_ref(item)).await?;
        let packed = Packed::new(item);
        self.upload_pieces(name, &packed).await?;
        let call = self
            .write_call(&scripts::UPDATE_IF_UNCHANGED, name)
            .args(packed.pair);
        let Some(reply) = self.db.run(call.arg(&*read.0), name).await? else {
            return Ok(false);
        };
        self.finish_update(name, reply).await.map(|()| true)
    }

    /// Deletes one item, or without one the catalog. Returns whether there was any.
    pub(crate) async fn delete_from_catalog(&self, name: &str, id: Option<&str>) -> Result<bool> {
        let mut call = self.write_call(&scripts::DELETE, name);
        if id.is_none() {
            call = self.with_learning_keys(call, name);
        }
        let Some(mut reply) = self.db.run(call.args(id), name).await? else {
            return Ok(false);
        };
        let existed = reply.count()? > 0;
        if reply.count()? > 0 {
            self.remove_loose_pieces(name).await;
        }
        if id.is_none() {
            // A name that stays in the directory is not listed.
            let _ = self.strike_off(name).await;
        }
        Ok(existed)
    }

    async fn update_step(&self, name: &str, pairs: Vec<Vec<u8>>) -> Result<()> {
        let call = self.write_call(&scripts::UPDATE, name).args(pairs);
        let reply = self.query(call, name).await?;
        self.finish_update(name, reply).await
    }

    /// Acts on the reply of `update.lua`.
    async fn finish_update(&self, name: &str, mut reply: Fields) -> Result<()> {
        if reply.count()? > 0 {
            self.remove_loose_pieces(name).await;
        }
        if reply.count()? > 0 {
            let entered = self.enter_catalog(name).await;
            entered.map_err(Error::after_partial_write)?;
        }
        if reply.remaining() > 0 {
            return Err(past_the_limits(reply.count()?, reply.count()?));
        }
        Ok(())
    }

    async fn upload_pieces(&self, name: &str, packed: &Packed) -> Result<()> {
        for piece in (0..).map_while(|number| packed.piece(number)) {
            let call = self.write_call(&scripts::PIECE, name).arg(piece.token);
            let call = call.arg(piece.number.to_string()).arg(piece.bytes);
            self.db.run(call, name).await?;
        }
        Ok(())
    }

    /// A failure is not reported: the change itself is made, and the next one removes what is left.
    async fn remove_loose_pieces(&self, name: &str) {
        let sweep = || self.write_call(&scripts::SWEEP, name);
        while let Ok(Some(_)) = self.db.run(sweep(), name).await {}
    }

    /// Refuses an update as a whole, before any step of it is written. Other writers may take the room
    /// meanwhile, so `update.lua` checks each step again. Returns whether the catalog exists.
    async fn check_room(&self, name: &str, items: &[Item]) -> Result<bool> {
        let mut count = items.len();
        let mut bytes: usize = items.iter().map(stored_bytes).sum();
        let head = self.catalog_head(name).await?;
        if let Some(head) = &head {
            count += head.items;
            bytes += head.bytes;
        }
        // Only near the limit does it matter which of the items replace others.
        for some in items.chunks(IDS_AT_ONCE) {
            if check_size(count, bytes).is_ok() {
                break;
            }
            let ask = |call: Call| call.arg("overlap").args(some.iter().map(|item| &*item.id));
            if let Some((_, mut overlap)) = self.read_catalog(name, ask).await? {
                count = count.saturating_sub(overlap.count()?);
                bytes = bytes.saturating_sub(overlap.count()?);
            }
        }
        check_size(count, bytes).map(|()| head.is_some())
    }

    fn write_call(&self, script: &'static Script, name: &str) -> Call {
        self.catalog_call(script, name).arg(random_word())
    }
}

fn check_size(items: usize, bytes: usize) -> Result<()> {
    if items <= limits::CATALOG_ITEMS && json_bytes(items, bytes) <= limits::CATALOG_BYTES {
        return Ok(());
    }
    Err(past_the_limits(items, bytes))
}

/// The limit is on the JSON. A packed item is at most two bytes longer than its JSON, so those are
/// allowed for.
fn json_bytes(items: usize, stored_bytes: usize) -> usize {
    stored_bytes.saturating_sub(2 * items)
}

fn past_the_limits(items: usize, bytes: usize) -> Error {
    Error::too_large(format!(
        "the catalog would hold {items} items in {} MiB; the limits are 1,000,000 and 256 MiB",
        json_bytes(items, bytes).div_ceil(limits::MIB)
    ))
}
