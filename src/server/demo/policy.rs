//! Creating the demo's distributions.

use std::time::Duration;

use crate::counts::model::PolicyChange;
use crate::error::{ErrorKind, Result};
use crate::service::Service;

/// Clears a shared Redis of the distributions of a demo that was killed.
const EXPIRE_AFTER: Duration = Duration::from_secs(900);

/// Sets a distribution's policy at the start, and again if it has been deleted.
pub(super) async fn create_if_missing(
    service: &Service,
    name: &str,
    policy: PolicyChange,
) -> Result<()> {
    match service.policy(name).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let policy = policy.expire_after(Some(EXPIRE_AFTER));
            service.set_policy(name, policy).await.map(drop)
        }
        found => found.map(drop),
    }
}
