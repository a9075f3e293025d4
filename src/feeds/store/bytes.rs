//! Fingerprints in packed values.

use crate::feeds::model::Fingerprint;
use crate::redis::bytes::{Packer, Unpacker};

impl Unpacker<'_> {
    pub(super) fn fingerprint(&mut self) -> Option<Fingerprint> {
        self.take().map(Fingerprint::from_bytes)
    }
}

impl Packer {
    pub(super) fn fingerprint(&mut self, id: Fingerprint) -> &mut Self {
        self.bytes(id.to_bytes())
    }
}
