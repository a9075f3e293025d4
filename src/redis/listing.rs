//! Listing names by SCAN, over every primary. Distributions have no index, so an increment pays nothing for it.

use std::collections::BTreeSet;
use std::fmt;

use xxhash_rust::xxh3::xxh3_64;

use super::Database;
use super::keys::Kind;
use super::reply::{self, Fields};
use super::routing::Placement;
use crate::error::{Error, Result, quoted};
use crate::support::glob::{Glob, Scope};

const KEYS_PER_SCAN: usize = 1_000;
/// A page ends after this many scans, however few names they found.
const SCANS_PER_PAGE: usize = 1_000;
const SCANS_PER_SEARCH: usize = 200;

/// Some names, and how to get the next ones.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct NamePage {
    /// Sorted within the page. A page may be short or empty and still not be the last.
    pub names: Vec<String>,
    /// Where the next page starts; none after the last.
    pub cursor: Option<String>,
}

/// The keys that can outlive their distribution, as the baseline of a pruned one does.
const SIDE_KEYS: &[Kind] = &[Kind::Baseline, Kind::Actors];

/// Whether a key of [`SIDE_KEYS`] puts its name in a listing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SideKeys {
    Ignored,
    /// Only if the distribution itself is gone. Otherwise nobody could find the name to delete them.
    Orphaned,
    /// Always, so a name may come once for each of its keys.
    All,
}

/// Which names to list.
pub(crate) struct NameFilter<'a> {
    pub kind: Kind,
    pub prefix: &'a str,
    pub glob: Option<&'a Glob>,
    pub scope: &'a Scope,
    pub side_keys: SideKeys,
}

impl<'a> NameFilter<'a> {
    pub(crate) fn matching(
        kind: Kind,
        glob: &'a Glob,
        scope: &'a Scope,
        side_keys: SideKeys,
    ) -> Self {
        Self {
            kind,
            prefix: "",
            glob: Some(glob),
            scope,
            side_keys,
        }
    }

    /// What Redis is asked to match. It never gets the glob itself, which it would read by other
    /// rules, and on which it could spend a long time.
    pub(crate) fn longest_prefix(&self) -> &str {
        let of_glob = self.glob.map_or("", Glob::prefix);
        let prefixes = [self.prefix, of_glob, self.scope.prefix()].into_iter();
        prefixes.max_by_key(|prefix| prefix.len()).unwrap_or("")
    }

    pub(crate) fn allows(&self, name: &str) -> bool {
        name.starts_with(self.prefix)
            && self.scope.contains(name)
            && self.glob.is_none_or(|glob| glob.matches(name))
    }
}

pub(crate) fn unknown_cursor(text: &str) -> Error {
    let text = quoted(text);
    Error::invalid(format!("cursor {text} is not one that a page gave"))
}

/// A position in the walk over all primaries.
#[derive(Clone, Copy, Default)]
struct Cursor {
    primary: usize,
    scan: u64,
    /// Set when a page was too small for even the smallest step of SCAN: how many of the step's
    /// names were returned, and a hash of all of them. If they have changed, all are returned again.
    returned: usize,
    digest: u64,
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split('-');
        let cursor = Self {
            primary: numbers.next()?.parse::<u16>().ok()?.into(),
            scan: numbers.next()?.parse().ok()?,
            returned: numbers.next()?.parse::<u16>().ok()?.into(),
            digest: numbers.next()?.parse().ok()?,
        };
        numbers.next().is_none().then_some(cursor)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}-{}-{}-{}",
            self.primary, self.scan, self.returned, self.digest
        )
    }
}

impl Database {
    /// To be taken before a walk that must miss nothing, and checked after it.
    pub(crate) async fn placement(&self) -> Result<Placement> {
        let placement = self.redis.placement().await?;
        if placement.is_changing() {
            return Err(Error::unavailable(
                "the cluster is moving slots, so names could be missed; try again when it is done",
            ));
        }
        Ok(placement)
    }

    pub(crate) async fn check_unmoved(&self, since: &Placement) -> Result<()> {
        if self.placement().await? == *since {
            return Ok(());
        }
        Err(Error::unavailable(
            "Redis failed over or moved slots meanwhile, so names may be missing; try again",
        ))
    }

    /// As [`Database::list`], for a walk whose pages come in separate requests and must miss nothing.
    /// The cursor also says where the keys were, and the walk starts again if they have moved.
    pub(crate) async fn list_without_gaps(
        &self,
        filter: &NameFilter<'_>,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<NamePage> {
        let parse = |text| {
            let (position, digest) = str::rsplit_once(text, '-')?;
            Cursor::parse(position).and(Some((position, digest.parse::<u64>().ok()?)))
        };
        let cursor = cursor.map(|text| parse(text).ok_or_else(|| unknown_cursor(text)));
        let cursor = cursor.transpose()?;
        let digest = self.placement().await?.digest();
        let position =
            cursor.and_then(|(position, earlier)| (earlier == digest).then_some(position));
        let mut page = self.list(filter, limit, position).await?;
        if page.cursor.is_none() && self.placement().await?.digest() != digest {
            page.cursor = Some(Cursor::default().to_string());
        }
        page.cursor = page.cursor.map(|position| format!("{position}-{digest}"));
        Ok(page)
    }

    /// Up to `limit` names. Every name that stays on one server throughout a walk is returned at
    /// least once.
    pub(crate) async fn list(
        &self,
        filter: &NameFilter<'_>,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<NamePage> {
        let mut at = match cursor {
            Some(text) => Cursor::parse(text).ok_or_else(|| unknown_cursor(text))?,
            None => Cursor::default(),
        };
        let mut names = BTreeSet::new();
        let mut step = if at.returned > 0 { 1 } else { KEYS_PER_SCAN };
        let mut finished = false;
        for _ in 0..SCANS_PER_PAGE {
            let Some((next, found)) = self.scan_names(filter, at, step).await? else {
                finished = true;
                break;
            };
            let digest = || xxh3_64(found.join("\0").as_bytes());
            if at.returned > 0 && at.digest != digest() {
                at.returned = 0;
            }
            let found = found.get(at.returned..).unwrap_or_default();
            let room = limit - names.len();
            if found.len() <= room {
                names.extend(found.iter().cloned());
                if found.is_empty() {
                    step = KEYS_PER_SCAN.min(step * 2);
                }
                at = Cursor {
                    primary: at.primary + usize::from(next == 0),
                    scan: next,
                    ..Cursor::default()
                };
            } else if room == 0 || (step == 1 && !names.is_empty()) {
                break;
            } else if step > 1 {
                // SCAN cannot stop within a step, so it is taken again, smaller.
                step = (step * room / found.len()).min(step / 2).max(1);
            } else {
                names.extend(found[..room].iter().cloned());
                at.returned += room;
                at.digest = digest();
                break;
            }
        }
        Ok(NamePage {
            names: names.into_iter().collect(),
            cursor: (!finished).then(|| at.to_string()),
        })
    }

    /// One step of SCAN over a kind: the next cursor and the sorted names. `None` past the last primary.
    async fn scan_names(
        &self,
        filter: &NameFilter<'_>,
        at: Cursor,
        step: usize,
    ) -> Result<Option<(u64, Vec<String>)>> {
        let other_kinds = match filter.side_keys {
            SideKeys::Ignored => &[],
            _ => SIDE_KEYS,
        };
        let kinds = [&[filter.kind], other_kinds].concat();
        let pattern = self.keys.pattern(&kinds, filter.longest_prefix());
        let Some((next, keys)) = self.scan_keys(at.primary, at.scan, step, &pattern).await? else {
            return Ok(None);
        };
        let mut names = Vec::new();
        for (rank, &kind) in kinds.iter().enumerate() {
            let found = keys.iter().filter_map(|key| self.keys.name_in(kind, key));
            let mut found: Vec<String> = found.filter(|name| filter.allows(name)).collect();
            // A name is listed for the first of these kinds that it has a key of, and so only once.
            for &earlier in &kinds[..rank] {
                if filter.side_keys == SideKeys::Orphaned && !found.is_empty() {
                    found = self.by_key(earlier, found, false).await?;
                }
            }
            names.extend(found);
        }
        names.sort_unstable();
        names.dedup();
        Ok(Some((next, names)))
    }

    /// Whether a bounded search of the first primary finds any key that matches a SCAN pattern.
    pub(crate) async fn holds_key_like(&self, pattern: &[u8]) -> Result<bool> {
        let mut cursor = 0;
        for _ in 0..SCANS_PER_SEARCH {
            let page = self.scan_keys(0, cursor, KEYS_PER_SCAN, pattern).await?;
            match page {
                Some((_, keys)) if !keys.is_empty() => return Ok(true),
                Some((next @ 1.., _)) => cursor = next,
                _ => break,
            }
        }
        Ok(false)
    }

    /// One step of SCAN: the next cursor and the keys. `None` past the last primary.
    async fn scan_keys(
        &self,
        primary: usize,
        cursor: u64,
        step: usize,
        pattern: &[u8],
    ) -> Result<Option<(u64, Vec<Vec<u8>>)>> {
        let mut scan = redis::pipe();
        scan.cmd("SCAN")
            .arg(cursor)
            .arg("COUNT")
            .arg(step)
            .arg("MATCH")
            .arg(pattern);
        let Some(reply) = self.redis.ask_primary(primary, &scan).await? else {
            return Ok(None);
        };
        let mut fields = Fields::of(reply)?;
        let next = fields.text()?.parse().map_err(|_| reply::malformed())?;
        let keys = fields.list()?.all_bytes()?;
        Ok(Some((next, keys)))
    }
}
