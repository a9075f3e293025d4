//! The names of all catalogs, so that listing them does not scan millions of other keys.
//!
//! The directory is a sorted set in a cluster slot of its own, so it cannot change together with a
//! catalog. It may therefore name a catalog that is not there, and a listing checks each name. It
//! never lacks one, since a name is entered before the catalog is written.
//!
//! Earlier releases kept no directory. The first listing fills it by a scan, and adds the member 0xFF.

use std::sync::Arc;
use std::time::Duration;

use super::scripts;
use crate::error::{Error, Result};
use crate::feeds::store::FeedStore;
use crate::redis::RESERVED_BYTE;
use crate::redis::keys::Kind;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::{NameFilter, NamePage, SideKeys, unknown_cursor};
use crate::redis::reply::Fields;
use crate::redis::routing::{Call, Script};
use crate::support::glob::Scope;

const NAME: &str = "catalogs";
const NAMES_PER_CALL: usize = 1_000;
/// A listing waits this long for the directory to be filled, and then scans by itself.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// Tells a cursor of the directory, which is the last name that was listed, from one of a scan.
const CURSOR_MARK: &str = "after-";

impl FeedStore {
    /// Comes before a write that may create a catalog, and again after one that did, since a deletion
    /// may have run in between.
    pub(super) async fn enter_catalog(&self, name: &str) -> Result<()> {
        self.enter([name]).await.map_err(Error::without_doubt)
    }

    /// Takes out the name of a catalog that was deleted, unless it may have been written again.
    pub(super) async fn strike_off(&self, name: &str) -> Result<()> {
        let call = || self.directory_call(&scripts::STRIKE_OFF).arg(name);
        let revision = self.query(call(), NAME).await?.bytes()?;
        if self.catalog_head(name).await?.is_none() {
            self.query(call().arg(revision), NAME).await?;
        }
        Ok(())
    }

    pub(crate) async fn list_catalogs(self: &Arc<Self>, options: &ListOptions) -> Result<NamePage> {
        let (limit, glob) = options.checked()?;
        let filter = options.filter(Kind::Catalog, glob.as_ref());
        let mut after = match options.cursor.as_deref() {
            None => None,
            Some(text) => match text.strip_prefix(CURSOR_MARK).map(hex::decode) {
                Some(name) => Some(name.map_err(|_| unknown_cursor(text))?),
                None => return self.db.list(&filter, limit, Some(text)).await,
            },
        };
        let (prefix, mut names) = (filter.longest_prefix().as_bytes(), Vec::new());
        loop {
            let from = match &after {
                Some(name) => [b"(", &name[..]].concat(),
                None => [b"[", prefix].concat(),
            };
            let to = [b"(", prefix, &[RESERVED_BYTE]].concat();
            let Some(reply) = self.read_directory(from, to).await? else {
                let store = self.clone();
                let fill = move |(), _| store.clone().fill_directory();
                let filling = self.directory_fills.join((), (), fill);
                if let Ok(Ok(())) = tokio::time::timeout(LONGEST_WAIT, filling).await {
                    continue;
                }
                // The filling goes on, unless Redis is full or read-only.
                return self.db.list(&filter, limit, None).await;
            };
            let read = reply.all_bytes()?;
            let is_last = read.len() < NAMES_PER_CALL;
            after = read.last().cloned();
            let texts = read
                .into_iter()
                .filter_map(|name| String::from_utf8(name).ok());
            let allowed = texts.filter(|name| filter.allows(name)).collect();
            names.extend(self.db.by_key(Kind::Catalog, allowed, true).await?);
            if names.len() > limit {
                names.truncate(limit);
                after = names.last().map(|name| name.clone().into_bytes());
                break;
            } else if is_last {
                after = None;
                break;
            }
        }
        let cursor = after.map(|name| format!("{CURSOR_MARK}{}", hex::encode(name)));
        Ok(NamePage { names, cursor })
    }

    /// The first names between two bounds, or `None` if the directory has not been filled.
    async fn read_directory(&self, from: Vec<u8>, to: Vec<u8>) -> Result<Option<Fields>> {
        let call = self.directory_call(&scripts::LIST).args([from, to]);
        self.db
            .run(call.arg(NAMES_PER_CALL.to_string()), NAME)
            .await
    }

    async fn fill_directory(self: Arc<Self>) -> Result<()> {
        if self.read_directory("-".into(), "+".into()).await?.is_some() {
            return Ok(());
        }
        let all = NameFilter {
            kind: Kind::Catalog,
            prefix: "",
            glob: None,
            scope: &Scope::default(),
            side_keys: SideKeys::Ignored,
        };
        let mut cursor = None;
        loop {
            let listing = self
                .db
                .list_without_gaps(&all, NAMES_PER_CALL, cursor.as_deref());
            let page = listing.await?;
            let names = page.names.iter().map(String::as_bytes);
            let last = page.cursor.is_none().then_some(&[RESERVED_BYTE][..]);
            self.enter(names.chain(last)).await?;
            cursor = page.cursor;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    async fn enter(&self, names: impl IntoIterator<Item: Into<Vec<u8>>>) -> Result<()> {
        let call = self.directory_call(&scripts::ENTER).args(names);
        self.db.run(call, NAME).await.map(drop)
    }

    fn directory_call(&self, script: &'static Script) -> Call {
        self.db
            .call(script)
            .key(self.db.keys.of(Kind::Directory, NAME))
    }
}
