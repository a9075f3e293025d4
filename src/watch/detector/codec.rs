//! The bytes of a stored detector.
//!
//! Each part lists its fields once, in [`Stored::code`], which serves both to write and to read.

/// Writes fields to bytes, or reads them back.
pub(crate) enum Codec<'a> {
    Write(&'a mut Vec<u8>),
    Read(&'a [u8]),
}

/// Something with a stored form.
pub(crate) trait Stored {
    /// Returns `None` if what is read is cut short or impossible.
    fn code(&mut self, codec: &mut Codec) -> Option<()>;
}

/// Implements [`Stored`] for a struct, as these fields in this order.
macro_rules! stored {
    ($type:ty: $($field:ident),+) => {
        impl $crate::watch::detector::codec::Stored for $type {
            fn code(&mut self, codec: &mut $crate::watch::detector::codec::Codec) -> Option<()> {
                $($crate::watch::detector::codec::Stored::code(&mut self.$field, codec)?;)+
                Some(())
            }
        }
    };
}
pub(crate) use stored;

/// Implements [`Stored`] for an enum, as a byte for its place in a list of all its values.
macro_rules! stored_as_index {
    ($type:ty: $all:expr) => {
        impl $crate::watch::detector::codec::Stored for $type {
            fn code(&mut self, codec: &mut $crate::watch::detector::codec::Codec) -> Option<()> {
                let mut index = $all.iter().position(|one| one == self)? as u8;
                $crate::watch::detector::codec::Stored::code(&mut index, codec)?;
                *self = *$all.get(usize::from(index))?;
                Some(())
            }
        }
    };
}
pub(crate) use stored_as_index;

/// Narrows a number for storing. The model computes in `f64` and keeps `f32`, in memory as in
/// Redis, so that one that was stored goes on exactly as one that was not.
pub(super) fn narrow(value: f64) -> f32 {
    if value.abs() > 1e-30 {
        value.clamp(-1e38, 1e38) as f32
    } else {
        0.0
    }
}

impl Codec<'_> {
    fn bytes(&mut self, bytes: &mut [u8]) -> Option<()> {
        match self {
            Self::Write(out) => out.extend_from_slice(bytes),
            Self::Read(rest) => bytes.copy_from_slice(rest.split_off(..bytes.len())?),
        }
        Some(())
    }

    /// The length of a list. Each element takes a byte, so a false length cannot claim much memory.
    fn length(&mut self, length: usize) -> Option<usize> {
        let mut length = length as i64;
        length.code(self)?;
        let length = usize::try_from(length).ok()?;
        (!matches!(self, Self::Read(rest) if length > rest.len())).then_some(length)
    }
}

macro_rules! fixed_width {
    ($($type:ty),+) => {$(
        impl Stored for $type {
            fn code(&mut self, codec: &mut Codec) -> Option<()> {
                let mut bytes = self.to_be_bytes();
                codec.bytes(&mut bytes)?;
                *self = Self::from_be_bytes(bytes);
                Some(())
            }
        }
    )+};
}
fixed_width!(u8, u16, u32);

// A float whose first byte is zero is taken as zero, and has no more bytes.
macro_rules! float {
    ($($type:ty),+) => {$(
        impl Stored for $type {
            fn code(&mut self, codec: &mut Codec) -> Option<()> {
                let mut bytes = self.to_be_bytes();
                codec.bytes(&mut bytes[..1])?;
                if bytes[0] == 0 {
                    *self = 0.0;
                    return Some(());
                }
                codec.bytes(&mut bytes[1..])?;
                *self = Self::from_be_bytes(bytes);
                self.is_finite().then_some(())
            }
        }
    )+};
}
float!(f32, f64);

/// Seven bits a byte, the lowest first, after zigzag coding. Seven bytes hold any step's index, and
/// no sum of such numbers overflows.
impl Stored for i64 {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        let written = ((*self << 1) ^ (*self >> 63)) as u64;
        let mut read = 0;
        for shift in (0..49).step_by(7) {
            let rest = written >> shift;
            let mut byte = (rest & 0x7f) as u8 | if rest > 0x7f { 0x80 } else { 0 };
            byte.code(codec)?;
            read |= i64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                *self = (read >> 1) ^ -(read & 1);
                return Some(());
            }
        }
        None
    }
}

impl Stored for bool {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        let mut byte = u8::from(*self);
        byte.code(codec)?;
        *self = byte == 1;
        (byte < 2).then_some(())
    }
}

impl Stored for String {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        let mut bytes = std::mem::take(self).into_bytes();
        bytes.resize(codec.length(bytes.len())?, 0);
        codec.bytes(&mut bytes)?;
        *self = Self::from_utf8(bytes).ok()?;
        Some(())
    }
}

impl<T: Stored + Default> Stored for Option<T> {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        let mut is_some = self.is_some();
        is_some.code(codec)?;
        if is_some {
            self.get_or_insert_default().code(codec)?;
        }
        Some(())
    }
}

impl<T: Stored + Default> Stored for Vec<T> {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        self.resize_with(codec.length(self.len())?, T::default);
        self.iter_mut().try_for_each(|each| each.code(codec))
    }
}

impl<T: Stored, const N: usize> Stored for [T; N] {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        self.iter_mut().try_for_each(|each| each.code(codec))
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        self.0.code(codec)?;
        self.1.code(codec)
    }
}

impl<T: Stored> Stored for Box<T> {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        T::code(self, codec)
    }
}
