//! Opening the database, and the tasks that run for as long as it is open.

use std::sync::Arc;
use std::time::Duration;

use super::Database;
use super::routing::RedisSettings;
use super::staging::LIST_INTERVAL;
use crate::error::Result;
use crate::support::sync::every;
use crate::time::ManualClock;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

impl Database {
    /// Starts the background tasks. Connections are made when they are first needed.
    pub(crate) fn open(
        settings: RedisSettings,
        key_prefix: &str,
        clock: Option<ManualClock>,
    ) -> Result<Arc<Self>> {
        let db = Arc::new(Self::new(settings, key_prefix, clock)?);
        // The tasks ignore their errors: the probe logs an outage, and the checks log their findings.
        every(PROBE_INTERVAL, &db, |db| async move {
            let _ = db.probe().await;
        });
        every(CHECK_INTERVAL, &db, |db| async move {
            let _ = db.check().await;
        });
        every(LIST_INTERVAL, &db, |db| async move {
            let _ = db.discard_abandoned().await;
        });
        Ok(db)
    }
}
