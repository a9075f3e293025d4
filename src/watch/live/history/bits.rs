//! Numbers in as few bits as their changes need: exponential Golomb codes, whose order follows the
//! size of a column's recent differences.

/// No stored number reaches this, so neither their differences nor a row's sums overflow.
pub(super) const LARGEST: i64 = 1 << 54;

#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    pending: u128,
    pending_bits: u32,
}

impl BitWriter {
    /// Writes a value of at most 64 bits, the lowest first.
    pub(super) fn bits(&mut self, value: u64, count: u32) {
        self.pending |= u128::from(value) << self.pending_bits;
        self.pending_bits += count;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    pub(super) fn flag(&mut self, flag: bool) {
        self.bits(flag.into(), 1);
    }

    /// A value under 2^`order` takes `order` bits and one more, and each doubling takes two.
    pub(super) fn golomb(&mut self, value: u64, order: u32) {
        let shifted = value + (1 << order);
        let length = shifted.ilog2();
        self.bits(1 << (length - order), length - order + 1);
        self.bits(shifted - (1 << length), length);
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        self.bits(0, 7);
        self.bytes
    }
}

pub(super) struct BitReader<'a> {
    bytes: std::slice::Iter<'a, u8>,
    pending: u128,
    pending_bits: u32,
}

impl<'a> BitReader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes: bytes.iter(),
            pending: 0,
            pending_bits: 0,
        }
    }

    pub(super) fn bits(&mut self, count: u32) -> Option<u64> {
        while self.pending_bits < count {
            self.pending |= u128::from(*self.bytes.next()?) << self.pending_bits;
            self.pending_bits += 8;
        }
        let value = self.pending & ((1 << count) - 1);
        self.pending >>= count;
        self.pending_bits -= count;
        Some(value as u64)
    }

    pub(super) fn flag(&mut self) -> Option<bool> {
        Some(self.bits(1)? == 1)
    }

    pub(super) fn golomb(&mut self, order: u32) -> Option<u64> {
        let mut length = order;
        while !self.flag()? {
            length = Some(length + 1).filter(|length| *length < 62)?;
        }
        Some(self.bits(length)? + (1 << length) - (1 << order))
    }
}

/// One figure of successive rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Column {
    last: i64,
    /// The mean length of the recent differences, in quarters of a bit.
    size: u32,
}

impl Column {
    pub(super) fn write(&mut self, value: i64, out: &mut BitWriter) {
        let change = value - self.last;
        let zigzag = ((change << 1) ^ (change >> 63)) as u64;
        out.golomb(zigzag, self.size / 4);
        self.note(value, zigzag);
    }

    pub(super) fn read(&mut self, bits: &mut BitReader) -> Option<i64> {
        let zigzag = bits.golomb(self.size / 4)?;
        let value = self.last + ((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        (value.abs() < LARGEST).then(|| {
            self.note(value, zigzag);
            value
        })
    }

    fn note(&mut self, value: i64, zigzag: u64) {
        self.last = value;
        self.size = (self.size + 4 * (u64::BITS - zigzag.leading_zeros())) / 2;
    }
}
