//! The stored form of a run of rows: each name once, and each figure as its change from the row before.

use std::sync::Arc;

use foldhash::HashMap;

use super::bits::{BitReader, BitWriter, Column, LARGEST};
use super::packed::{LARGEST_UNIT, PackedBin, PackedRow, Precision};
use crate::watch::detector::ROW_BINS;
use crate::watch::detector::codec::{Codec, Stored};

/// A longer run is cut into several blocks, since each row may have a bit for each name.
pub(super) const BLOCK_ROWS: usize = 128;
/// No step of a second before the year 30,000 has a larger index.
pub(super) const LAST_INDEX: i64 = 1 << 40;
/// A block that is read has at most this many rows. The one in a state can have those of a whole page.
const MOST_ROWS: i64 = 8_192;

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    rows: i64,
    /// The index of its first step.
    start: i64,
    /// In the order in which the rows first have them.
    names: Vec<String>,
    bits: Vec<u8>,
}

impl Stored for Block {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        self.rows.code(codec)?;
        if self.rows != 0 {
            self.start.code(codec)?;
            self.names.code(codec)?;
            self.bits.code(codec)?;
        }
        ((0..=MOST_ROWS).contains(&self.rows) && (0..LAST_INDEX).contains(&self.start))
            .then_some(())
    }
}

/// What a row is coded against.
#[derive(Default)]
struct Context {
    end: i64,
    /// The precision, the unit and `is_partial`, and whether a gap comes before the row.
    form: Option<(Precision, u64, bool, bool)>,
    /// Empty rows differ from the others in their lengths and scores, so each kind has its own.
    steps: [Column; 2],
    score: [Column; 2],
    band: [Column; 3],
    other_observed: Column,
    other_share: Column,
    /// For each name so far: whether the last row had it, and its counts and shares.
    present: Vec<bool>,
    bins: Vec<[Column; 2]>,
}

impl Context {
    fn forecasts(&mut self, is_empty: bool) -> impl Iterator<Item = &mut Column> {
        (self.band.iter_mut()).chain([&mut self.score[usize::from(is_empty)]])
    }

    /// `slots` has the row's bin for each name so far.
    fn write(&mut self, row: &PackedRow, slots: &[Option<&PackedBin>], out: &mut BitWriter) {
        let gap = row.index - self.end;
        let form = (row.precision, row.unit, row.is_partial, gap > 0);
        out.flag(self.form != Some(form));
        if self.form.replace(form) != Some(form) {
            out.bits(row.precision as u64, 2);
            out.golomb(row.unit, 1);
            out.flag(row.is_partial);
            out.flag(gap > 0);
        }
        if gap > 0 {
            out.golomb(gap as u64, 0);
        }
        let is_empty = row.observed == 0;
        out.flag(is_empty);
        self.steps[usize::from(is_empty)].write(row.steps, out);
        self.end = row.end();

        let present = slots.iter().map(Option::is_some);
        let has_changed = !present.clone().eq(self.present.iter().copied());
        out.flag(has_changed);
        if has_changed {
            let known = self.present.len();
            present.clone().take(known).for_each(|is| out.flag(is));
            out.golomb((slots.len() - known) as u64, 0);
            self.present = present.collect();
            self.bins.resize(slots.len(), Default::default());
        }
        let write_forecast = |column: &mut Column, code: i64, out: &mut BitWriter| {
            if row.precision == Precision::Full {
                out.flag(code != 0);
                out.bits(code as u64, if code == 0 { 0 } else { 31 });
            } else {
                column.write(code, out);
            }
        };
        for (column, code) in self.forecasts(is_empty).zip(row.forecasts) {
            write_forecast(column, code, out);
        }
        let mut other = row.observed;
        for (bin, [observed, share]) in slots.iter().zip(&mut self.bins) {
            let Some(bin) = bin else { continue };
            if !is_empty {
                observed.write(bin.observed, out);
            }
            write_forecast(share, bin.share, out);
            if row.is_partial {
                out.flag(bin.is_partial);
            }
            other -= bin.observed;
        }
        if !is_empty {
            self.other_observed.write(other.max(1 - LARGEST), out);
        }
        if !row.bins.is_empty() {
            write_forecast(&mut self.other_share, row.other_share, out);
        }
    }

    fn read(&mut self, names: &[Arc<str>], bits: &mut BitReader) -> Option<PackedRow> {
        if bits.flag()? {
            let precisions = [Precision::Rough, Precision::Fine, Precision::Full];
            let precision = *precisions.get(bits.bits(2)? as usize)?;
            let unit = bits.golomb(1).filter(|unit| *unit <= LARGEST_UNIT)?;
            self.form = Some((precision, unit, bits.flag()?, bits.flag()?));
        }
        let (precision, unit, is_partial, has_gap) = self.form?;
        let index = self.end + if has_gap { bits.golomb(0)? as i64 } else { 0 };
        let is_empty = bits.flag()?;
        let steps = self.steps[usize::from(is_empty)].read(bits)?;
        self.end = Some(index + steps).filter(|end| (index + 1..LAST_INDEX).contains(end))?;

        if bits.flag()? {
            for is_present in &mut self.present {
                *is_present = bits.flag()?;
            }
            let count = self.present.len() as u64 + bits.golomb(0)?;
            let count = usize::try_from(count).ok().filter(|n| *n <= names.len())?;
            self.present.resize(count, true);
            self.bins.resize(count, Default::default());
        }
        let read_forecast = |column: &mut Column, bits: &mut BitReader| match precision {
            Precision::Full if bits.flag()? => Some(bits.bits(31)? as i64),
            Precision::Full => Some(0),
            _ => column.read(bits),
        };
        let mut forecasts = [0; 4];
        for (column, code) in self.forecasts(is_empty).zip(&mut forecasts) {
            *code = read_forecast(column, bits)?;
        }
        let count = self.present.iter().filter(|is| **is).count();
        let mut bins = Vec::with_capacity(Some(count).filter(|count| *count <= ROW_BINS)?);
        let columns = names.iter().zip(&mut self.bins).zip(&self.present);
        for ((name, [observed, share]), _) in columns.filter(|(_, is_present)| **is_present) {
            let observed = if is_empty { 0 } else { observed.read(bits)? };
            bins.push(PackedBin {
                name: name.clone(),
                observed: Some(observed).filter(|observed| *observed >= 0)?,
                share: read_forecast(share, bits)?,
                is_partial: is_partial && bits.flag()?,
            });
        }
        let mut observed: i64 = bins.iter().map(|bin| bin.observed).sum();
        if !is_empty {
            observed += self.other_observed.read(bits)?;
        }
        let other_share = match bins.len() {
            0 => 0,
            _ => read_forecast(&mut self.other_share, bits)?,
        };
        (0..LARGEST).contains(&observed).then_some(PackedRow {
            index,
            steps,
            precision,
            unit,
            is_partial,
            observed,
            forecasts,
            other_share,
            bins,
        })
    }
}

impl Block {
    /// The rows are in order, and do not overlap.
    pub(super) fn of(rows: &[PackedRow]) -> Self {
        let start = rows.first().map_or(0, |first| first.index);
        let mut context = Context {
            end: start,
            ..Context::default()
        };
        let mut out = BitWriter::default();
        let mut names = Vec::new();
        let mut positions = HashMap::<&str, usize>::default();
        let mut slots = Vec::new();
        for row in rows {
            slots.fill(None);
            for bin in &row.bins {
                let position = *positions.entry(&bin.name).or_insert_with(|| {
                    names.push(bin.name.to_string());
                    slots.push(None);
                    names.len() - 1
                });
                slots[position] = Some(bin);
            }
            context.write(row, &slots, &mut out);
        }
        Self {
            rows: rows.len() as i64,
            start,
            names,
            bits: out.finish(),
        }
    }

    pub(super) fn all_of(rows: &[PackedRow]) -> impl Iterator<Item = Self> {
        rows.chunks(BLOCK_ROWS).map(Self::of)
    }

    /// Its rows, as far as they can be read.
    pub(super) fn rows(&self) -> impl Iterator<Item = PackedRow> {
        let names: Vec<Arc<str>> = self.names.iter().map(|name| name.as_str().into()).collect();
        let mut context = Context {
            end: self.start,
            ..Context::default()
        };
        let mut bits = BitReader::new(&self.bits);
        (0..self.rows).map_while(move |_| context.read(&names, &mut bits))
    }

    pub(super) fn len(&self) -> usize {
        self.rows as usize
    }

    /// The index of its first step, unless it has no rows.
    pub(crate) fn start(&self) -> Option<i64> {
        (self.rows > 0).then_some(self.start)
    }

    pub(super) fn figure_bytes(&self) -> usize {
        self.bits.len()
    }

    pub(super) fn name_bytes(&self) -> usize {
        self.names.iter().map(String::len).sum()
    }

    /// Takes a bin's name out of it, and returns whether it was there.
    pub(super) fn erase_bin(&mut self, bin: &str) -> bool {
        let is_named = self.names.iter().any(|name| name == bin);
        if is_named {
            let mut rows: Vec<PackedRow> = self.rows().collect();
            rows.iter_mut().for_each(|row| row.erase_bin(bin));
            *self = Self::of(&rows);
        }
        is_named
    }
}
