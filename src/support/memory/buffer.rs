//! A byte buffer that reserves its memory before it grows.

use std::{fmt, io};

use super::Reservation;
use crate::error::{Error, Result};

/// Bytes whose capacity is part of a reservation. It stays there until the caller shrinks that.
pub(crate) struct Buffer<'a> {
    bytes: Vec<u8>,
    memory: &'a Reservation,
    /// The first refusal. It is kept here because the errors of the `Write` traits cannot carry it.
    refusal: Option<Error>,
}

impl<'a> Buffer<'a> {
    pub(crate) fn new(memory: &'a Reservation) -> Self {
        Self {
            bytes: Vec::new(),
            memory,
            refusal: None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Makes room for this many bytes in all.
    pub(crate) fn ensure_capacity(&mut self, capacity: usize) -> Result<()> {
        let before = self.bytes.capacity();
        if capacity > before {
            // The old and the new allocation both exist while the bytes are moved.
            self.memory.grow(capacity)?;
            self.bytes.reserve_exact(capacity - self.bytes.len());
            self.memory.shrink(before);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn extend(&mut self, more: &[u8]) -> Result<()> {
        if more.len() > self.bytes.capacity() - self.len() {
            let needed = self.len() + more.len();
            self.ensure_capacity(needed.max(2 * self.len()).max(128))?;
        }
        self.bytes.extend_from_slice(more);
        Ok(())
    }

    /// The bytes, unless a write was refused.
    pub(crate) fn finish(self) -> Result<Vec<u8>> {
        match self.refusal {
            Some(refusal) => Err(refusal),
            None => Ok(self.bytes),
        }
    }
}

impl fmt::Write for Buffer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        io::Write::write_all(self, text.as_bytes()).map_err(|_| fmt::Error)
    }
}

impl io::Write for Buffer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.extend(bytes).map_err(|refusal| {
            self.refusal.get_or_insert(refusal);
            io::ErrorKind::OutOfMemory.into()
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
