//! Converting what earlier releases stored.
//!
//! A viewer's record is converted here, and a watch's detector beside its private types, in
//! `watch/detector/upgrade.rs`. Every other old format is a special case of the present one,
//! such as a distribution whose scale is 1, and is read by the same code.

mod scripts;

use crate::error::Result;
use crate::redis::Database;
use crate::redis::keys::Kind;

impl Database {
    /// Moves a viewer's record from format 1 into the log. A script that meets such a record asks for
    /// this, and any instance can finish what another began.
    pub(crate) async fn upgrade_viewer(&self, viewer: &str) -> Result<()> {
        loop {
            let call = self
                .call(&scripts::VIEWER)
                .key(self.keys.of(Kind::Viewer, viewer));
            let stamp: [u8; 8] = rand::random();
            if self.run(call.arg(stamp), viewer).await?.is_none() {
                return Ok(());
            }
        }
    }
}
