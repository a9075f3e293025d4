//! Deleting a distribution, or one of its bins.

use super::sets::all_keys;
use super::{CountStore, scripts};
use crate::error::Result;
use crate::redis::routing::Call;

impl CountStore {
    /// Deletes one bin, or without one the distribution. Returns whether there was any, and
    /// whether the distribution had a watch.
    pub(crate) async fn delete(&self, name: &str, bin: Option<&str>) -> Result<(bool, bool)> {
        let keys = all_keys(&self.db, name).into_iter();
        let call = keys.fold(self.db.call(&scripts::DELETE), Call::key);
        let Some(mut fields) = self.db.run(call.args(bin), name).await? else {
            return Ok((false, false));
        };
        if self.upkeep.has_work_left(&mut fields)? {
            self.upkeep.finish_later(name);
        }
        Ok((fields.count()? > 0, fields.count()? > 0))
    }
}
