//! Finding out from a catalog's change log what has happened to it since a given version.

use std::collections::BTreeSet;

use super::load::{Interrupted, retry_if_replaced};
use super::{CatalogHead, CatalogVersion};
use crate::error::Result;
use crate::feeds::model::{Item, ItemChange};
use crate::feeds::store::FeedStore;
use crate::redis::RESERVED_BYTE;
use crate::redis::reply::Fields;
use crate::redis::routing::Call;
use crate::support::memory::Reservation;

pub(crate) enum ChangesSince {
    Unchanged,
    Changed(CatalogChanges),
    /// The changes are not known: the catalog keeps no log, or the version is too old.
    Unknown,
    Deleted,
}

pub(crate) struct CatalogChanges {
    /// The catalog as these changes leave it.
    pub head: CatalogHead,
    /// The ids that were updated or deleted, each with what the catalog now holds under it.
    pub items: Vec<ItemChange>,
    /// When it was first replaced since that version, if it was. `items` is then not all that differs.
    pub replaced_at: Option<f64>,
}

/// One write. The entry in Redis has these four parts, with a space between them.
struct LogEntry<'a> {
    from_mark: &'a [u8],
    to_mark: &'a [u8],
    /// 0 unless the write was a replacement.
    replaced_at: f64,
    /// The ids that the write changed, separated by 0xFF.
    ids: &'a [u8],
}

impl<'a> LogEntry<'a> {
    fn parse(entry: &'a [u8]) -> Option<Self> {
        let mut parts = entry.splitn(4, |&byte| byte == b' ');
        Some(Self {
            from_mark: parts.next()?,
            to_mark: parts.next()?,
            replaced_at: str::from_utf8(parts.next()?).ok()?.parse().ok()?,
            ids: parts.next()?,
        })
    }
}

impl FeedStore {
    pub(crate) async fn catalog_changes(
        &self,
        name: &str,
        since: &CatalogVersion,
        memory: &Reservation,
    ) -> Result<ChangesSince> {
        retry_if_replaced(name, || async {
            let Some((head, entries)) = self.read_catalog(name, log_from(since.log_end)).await?
            else {
                return Ok(ChangesSince::Deleted);
            };
            if head.version.mark == since.mark {
                return Ok(ChangesSince::Unchanged);
            }
            self.follow_log(name, since, head, entries, memory).await
        })
        .await
    }

    /// Follows the entries from `since` to `head`. Each must start where the one before ended.
    async fn follow_log(
        &self,
        name: &str,
        since: &CatalogVersion,
        head: CatalogHead,
        mut entries: Fields,
        memory: &Reservation,
    ) -> Result<ChangesSince, Interrupted> {
        let reader = self.reader(name, &head.version, memory);
        let mut mark = since.mark.clone();
        let mut ids = BTreeSet::new();
        let mut replaced_at = None;
        for position in since.log_end..head.version.log_end {
            if entries.remaining() == 0 {
                entries = reader.read(log_from(position)).await?;
            }
            let bytes = entries.bytes().unwrap_or_default();
            let Some(entry) = LogEntry::parse(&bytes).filter(|entry| entry.from_mark == mark)
            else {
                return Ok(ChangesSince::Unknown);
            };
            mark = entry.to_mark.to_vec();
            if entry.replaced_at != 0.0 {
                replaced_at.get_or_insert(entry.replaced_at);
            }
            let named = entry.ids.split(|&byte| byte == RESERVED_BYTE);
            let named = named.filter(|id| !id.is_empty());
            ids.extend(named.map(|id| String::from_utf8_lossy(id).into_owned()));
        }
        if mark != head.version.mark {
            return Ok(ChangesSince::Unknown);
        }
        let ids = Vec::from_iter(ids);
        let values = reader.values(&ids).await?;
        let mut items = Vec::with_capacity(ids.len());
        for (id, value) in ids.into_iter().zip(values) {
            let item = reader.item(id.as_bytes(), value).await?;
            memory.grow(item.as_ref().map_or(0, Item::heap_bytes))?;
            items.push((id, item));
        }
        Ok(ChangesSince::Changed(CatalogChanges {
            head,
            items,
            replaced_at,
        }))
    }
}

fn log_from(position: usize) -> impl FnOnce(Call) -> Call {
    move |call| call.arg("log").arg(position.to_string())
}
