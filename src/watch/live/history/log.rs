//! Rows in time order: the latest in a watch's state, and the rest in pages.

use std::ops::{Range, RangeInclusive};

use super::block::{BLOCK_ROWS, Block};
use super::packed::PackedRow;
use super::summing::UNSETTLED_ROWS;
use super::upgrade;
use crate::watch::detector::codec::{Codec, Stored, stored};

/// Rows stay in the state until their figures take this much, so a quiet watch never needs a page.
const TAIL_BYTES: usize = 384;
/// Or until their names take this much, and enough rows share them to be worth a block.
const TAIL_NAME_BYTES: usize = 1_024;
const FEWEST_ROWS: usize = 12;
/// As `last_bytes`, it says that all of the last page counts and nothing may be added to it.
const SEALED: i64 = u32::MAX as i64;

#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub(super) tail: Block,
    pages: Option<Pages>,
}
stored!(Log: tail, pages);

#[derive(Clone, Copy, Debug, Default)]
struct Pages {
    first: i64,
    last: i64,
    /// A worker that died may have written more, which does not count.
    last_bytes: i64,
}
stored!(Pages: first, last, last_bytes);

/// How a log numbers its pages. A block is in the page of its last step.
#[derive(Clone, Copy)]
pub(super) struct Paging {
    pub first_number: i64,
    pub steps: i64,
}

impl Paging {
    fn page_of(self, index: i64) -> i64 {
        self.first_number + index.max(0) / self.steps
    }
}

/// A page is to hold its first `kept_bytes`, and then `bytes`.
pub(crate) struct PageWrite {
    pub number: i64,
    pub kept_bytes: usize,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct PageChanges {
    pub written: Vec<PageWrite>,
    pub dropped: Vec<Range<i64>>,
}

impl PageChanges {
    fn drop_pages(&mut self, numbers: Range<i64>) {
        if !numbers.is_empty() {
            self.dropped.push(numbers);
        }
    }
}

fn encode(mut block: Block) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut codec = Codec::Write(&mut bytes);
    upgrade::code_mark(&mut codec);
    let _ = block.code(&mut codec);
    bytes
}

impl Log {
    /// Reads the log that 0.1.0 stored.
    pub(super) fn upgraded(codec: &mut Codec) -> Option<Self> {
        let tail = Block::of(&upgrade::read_list(codec)?);
        let mut pages = None;
        pages.code(codec)?;
        Some(Self { tail, pages })
    }

    pub(crate) fn pages(&self) -> Option<RangeInclusive<i64>> {
        self.pages.map(|pages| pages.first..=pages.last)
    }

    /// The pages that may hold the step `first` or a later one.
    pub(super) fn pages_from(&self, first: i64, paging: Paging) -> Option<RangeInclusive<i64>> {
        let pages = self.pages?;
        Some(pages.first.max(paging.page_of(first))..=pages.last)
    }

    /// The blocks of a page, as far as they can be read.
    pub(crate) fn read_page(&self, number: i64, mut bytes: &[u8]) -> Vec<Block> {
        if let Some(pages) = self.pages.filter(|pages| pages.last == number) {
            bytes = bytes.get(..pages.last_bytes as usize).unwrap_or(bytes);
        }
        let mut codec = Codec::Read(bytes);
        let mut blocks = upgrade::read_page(&mut codec);
        while upgrade::code_mark(&mut codec) {
            let mut block = Block::default();
            if block.code(&mut codec).is_none() {
                break;
            }
            blocks.push(block);
        }
        blocks
    }

    /// A page without a bin's name, or `None` if it does not have the name.
    pub(crate) fn page_without(&self, number: i64, page: &[u8], bin: &str) -> Option<PageWrite> {
        let mut blocks = self.read_page(number, page);
        let mut found = false;
        for block in &mut blocks {
            found |= block.erase_bin(bin);
        }
        found.then(|| PageWrite {
            number,
            kept_bytes: 0,
            bytes: blocks.into_iter().flat_map(encode).collect(),
        })
    }

    /// Takes the rows of the last page back into the state, and has the page deleted. Workers append
    /// to that page ahead of their saves, so it cannot be rewritten in place.
    pub(crate) fn reopen_last_page(&mut self, page: &[u8], changes: &mut PageChanges) {
        let Some(Pages { first, last, .. }) = self.pages else {
            return;
        };
        let blocks = self.read_page(last, page);
        let mut rows: Vec<PackedRow> = Vec::new();
        for row in blocks.iter().chain([&self.tail]).flat_map(Block::rows) {
            if rows.last().is_none_or(|last| last.end() <= row.index) {
                rows.push(row);
            }
        }
        self.tail = Block::of(&rows);
        self.pages = (first < last).then_some(Pages {
            first,
            last: last - 1,
            last_bytes: SEALED,
        });
        changes.drop_pages(last..last + 1);
    }

    /// Forgets the pages whose steps are all before `oldest`.
    pub(super) fn expire(&mut self, oldest: i64, paging: Paging, changes: &mut PageChanges) {
        if let Some(pages) = &mut self.pages {
            let first = paging.page_of(oldest).min(pages.last + 1).max(pages.first);
            changes.drop_pages(std::mem::replace(&mut pages.first, first)..first);
        }
        self.pages.take_if(|pages| pages.first > pages.last);
    }

    /// Whether the state has a step from before `oldest`.
    pub(super) fn has_tail_before(&self, oldest: i64) -> bool {
        self.tail.start().is_some_and(|start| start < oldest)
    }

    /// Stores `rows` in place of the tail, less those before `oldest`. Returns how many of the first
    /// are not in the state, being too old or in pages.
    pub(super) fn replace_tail(
        &mut self,
        rows: &[PackedRow],
        oldest: i64,
        paging: Paging,
        changes: &mut PageChanges,
    ) -> usize {
        let expired = rows.partition_point(|row| row.end() <= oldest);
        let kept = &rows[expired..];
        if kept.len() <= BLOCK_ROWS {
            self.tail = Block::of(kept);
            let is_large =
                self.tail.figure_bytes() > TAIL_BYTES || self.tail.name_bytes() > TAIL_NAME_BYTES;
            if !is_large || kept.len() < FEWEST_ROWS {
                return expired;
            }
        }
        let (settled, unsettled) = kept.split_at(kept.len() - UNSETTLED_ROWS);
        for rows in settled.chunks(BLOCK_ROWS) {
            let last_step = rows.last().map_or(0, |last| last.end() - 1);
            self.write(paging.page_of(last_step), Block::of(rows), changes);
        }
        self.tail = Block::of(unsettled);
        expired + settled.len()
    }

    fn write(&mut self, number: i64, block: Block, changes: &mut PageChanges) {
        let pages = self.pages.get_or_insert(Pages {
            first: number,
            last: number,
            last_bytes: 0,
        });
        let number = number.max(pages.last + i64::from(pages.last_bytes == SEALED));
        if pages.last != number {
            // A worker that died may have written to the pages that are passed over.
            changes.drop_pages(pages.last + 1..number);
            (pages.last, pages.last_bytes) = (number, 0);
        }
        let (kept_bytes, bytes) = (pages.last_bytes as usize, encode(block));
        pages.last_bytes += bytes.len() as i64;
        let mut written = changes.written.iter_mut();
        match written.rfind(|page| page.number == number) {
            Some(page) => page.bytes.extend(bytes),
            None => changes.written.push(PageWrite {
                number,
                kept_bytes,
                bytes,
            }),
        }
    }
}
