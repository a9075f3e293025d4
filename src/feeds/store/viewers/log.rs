//! The cached log of a viewer, and how it applies the blocks that Redis returns.
//!
//! # Stored layout
//!
//! The member 0xFF 0x02 gives the format, and its score is the longest `seen_for`, negated. The
//! others are the blocks of a log of pages. Each served item has a position in that log, and a
//! block's score is 2^40 plus the position at which it ends.
//!
//! | | Bytes |
//! |---|---|
//! | a block | floats for its start, its end and its latest time; the stamp of its last page; its pages |
//! | a page | its time; the 8 bytes of its stamp; 2 bytes for the number of items, up to 64; 4 for the length of the rest; the catalog's name; each id, after 0xFF |
//!
//! A block takes pages until it has 24 items, so the set stays near 4,200 members at most, and is
//! quickly freed when it expires.
//!
//! In format 1 the first member is 0xFF 0x01, and each other is a catalog's name, 0xFF and an id,
//! scored by when it was served. The viewer's next feed moves those into the log, 250 to a call.
//! Any instance finishes what another began.

use foldhash::HashMap;

use crate::error::Result;
use crate::feeds::model::learning::{PageId, Stamp};
use crate::feeds::model::{Fingerprint, Key, Served};
use crate::redis::RESERVED_BYTE;
use crate::redis::bytes::Unpacker;
use crate::redis::reply::{Fields, malformed};

/// How many of the latest items count as served, over all catalogs. `record.lua` has it too.
const MOST_REMEMBERED: u64 = 100_000;

/// What a viewer was served, as far as this instance has read.
#[derive(Default)]
pub(super) struct ViewerLog {
    /// The position that the next item will have.
    pub(super) end: u64,
    /// The stamp of the last page, if there is one. With the position alone, a log that was erased, or
    /// cut short by a failover, could grow back and pass for the one that was cached.
    pub(super) stamp: Option<Stamp>,
    /// By the key of the catalog's name.
    catalogs: HashMap<Key, Served>,
}

/// A stretch of the log in Redis.
pub(crate) struct LogSegment {
    /// The positions at which the whole log starts and ends.
    log_start: u64,
    pub(super) log_end: u64,
    pages: Vec<LogPage>,
}

pub(super) struct LogPage {
    pub position: u64,
    pub time: f64,
    pub stamp: Stamp,
    pub catalog: Key,
    pub items: Vec<Key>,
}

impl LogPage {
    fn end(&self) -> u64 {
        self.position + self.items.len() as u64
    }
}

impl LogSegment {
    pub(super) fn parse(mut fields: Fields) -> Result<Self> {
        let log_start = fields.count()? as u64;
        let log_end = fields.count()? as u64;
        let mut pages = Vec::new();
        while fields.remaining() > 0 {
            let block = fields.bytes()?;
            pages.extend(pages_of(&block)?.iter().map(StoredPage::hashed));
        }
        Ok(Self {
            log_start,
            log_end,
            pages,
        })
    }
}

/// A page as a block holds it.
pub(super) struct StoredPage<'a> {
    pub position: u64,
    pub time: f64,
    pub stamp: Stamp,
    pub catalog: &'a [u8],
    pub items: Vec<&'a [u8]>,
}

impl StoredPage<'_> {
    fn hashed(&self) -> LogPage {
        LogPage {
            position: self.position,
            time: self.time,
            stamp: self.stamp,
            catalog: Key::of(self.catalog),
            items: self.items.iter().map(Key::of).collect(),
        }
    }
}

/// A page that a viewer was served lately, or up to 64 items of it.
pub(crate) struct RecentPage {
    pub id: PageId,
    pub at: f64,
}

/// The pages from one catalog in some blocks. Both have the latest first.
pub(super) fn recent_pages(blocks: Fields, catalog: Fingerprint) -> Result<Vec<RecentPage>> {
    let fingerprint = |name: &&[u8]| Key::of(name).fingerprint();
    let mut recent = Vec::new();
    for block in blocks.all_bytes()? {
        let pages = pages_of(&block)?.into_iter().rev();
        recent.extend(
            pages
                .filter(|page| fingerprint(&page.catalog) == catalog)
                .map(|page| RecentPage {
                    id: PageId::new(page.stamp, page.items.iter().map(fingerprint)),
                    at: page.time,
                }),
        );
    }
    Ok(recent)
}

pub(super) fn pages_of(block: &[u8]) -> Result<Vec<StoredPage<'_>>> {
    parse_block(Unpacker(block)).ok_or_else(malformed)
}

fn parse_block(mut block: Unpacker) -> Option<Vec<StoredPage>> {
    let mut position = block.float()? as u64;
    let mut pages = Vec::new();
    // The rest of the header repeats what the last page says, for the scripts.
    block.take::<24>()?;
    while !block.0.is_empty() {
        let time = block.float()?;
        let stamp = Stamp(block.take()?);
        let count = u16::from_le_bytes(block.take()?);
        let mut names = block.long_bytes()?.split(|&byte| byte == RESERVED_BYTE);
        let page = StoredPage {
            position,
            time,
            stamp,
            catalog: names.next()?,
            items: names.collect(),
        };
        position = position.checked_add(count.into())?;
        if page.items.len() != usize::from(count) {
            return None;
        }
        pages.push(page);
    }
    Some(pages)
}

impl ViewerLog {
    /// What was served from one catalog.
    pub(super) fn served(&mut self, catalog: Key) -> &mut Served {
        self.catalogs.entry(catalog).or_default()
    }

    /// Adds the pages that follow those it has. If the segment shows that the log in Redis does not
    /// continue this one, this one is emptied. Returns the position from which it has changed.
    pub(super) fn absorb(&mut self, segment: LogSegment) -> u64 {
        let is_last_known =
            |page: &LogPage| page.end() == self.end && Some(page.stamp) == self.stamp;
        if !segment.pages.iter().any(is_last_known) {
            let starts_the_log = self.end <= segment.log_start;
            *self = Self::default();
            if !starts_the_log {
                return 0;
            }
        }
        let known = self.end;
        for page in segment.pages.iter().filter(|page| page.position >= known) {
            self.push(page);
        }
        self.trim(segment.log_start);
        known
    }

    pub(super) fn push(&mut self, page: &LogPage) {
        let served = self.served(page.catalog);
        served.push(page.position, page.time, &page.items);
        self.end = page.end();
        self.stamp = Some(page.stamp);
    }

    /// Forgets what Redis has dropped, and what it holds only because blocks are dropped whole.
    pub(super) fn trim(&mut self, log_start: u64) {
        let first = log_start.max(self.end.saturating_sub(MOST_REMEMBERED));
        self.catalogs.retain(|_, served| {
            served.forget_before(first);
            !served.is_empty()
        });
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let served: usize = self.catalogs.values().map(Served::heap_bytes).sum();
        self.catalogs.capacity() * size_of::<(Key, Served)>() + served
    }
}
