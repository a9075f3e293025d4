//! Bytes that count against the budget until they have been sent.

use bytes::Bytes;

/// Bytes that keep `memory` until the last part of them is dropped.
pub(super) fn counted_bytes(bytes: Vec<u8>, memory: impl Send + 'static) -> Bytes {
    Bytes::from_owner(CountedBytes {
        bytes,
        _memory: memory,
    })
}

struct CountedBytes<Memory> {
    bytes: Vec<u8>,
    _memory: Memory,
}

impl<Memory> AsRef<[u8]> for CountedBytes<Memory> {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
