//! A server that stands in for goforget or pyforget.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::Notify;

use super::replies::plain;
use super::{Program, goforget, pyforget};
use crate::counts::model::Policy;
use crate::counts::service::Counts;
use crate::redis::Database;
use crate::web::routes::Routes;

/// The old program whose routes are served beside ours.
pub(crate) struct LegacyServer {
    pub(super) program: Program,
    /// For distributions that its `/incr` creates.
    pub(super) policy: Policy,
    /// What goforget's `/exit` notifies, if that is allowed.
    pub exit: Option<Arc<Notify>>,
    /// For when no flag, variable or file says otherwise.
    pub default_listen: &'static str,
    pub default_redis_url: &'static str,
}

impl LegacyServer {
    pub(crate) fn add_routes(&self, routes: Routes, counts: &Arc<Counts>) -> Routes {
        let program = self.program;
        let routes = routes.otherwise(move |request| match program {
            _ if request.head.uri.path().starts_with("/v1/") => None,
            Program::Goforget => Some(goforget::no_route(request)),
            _ => Some(plain(StatusCode::NOT_FOUND, "404: Not Found")),
        });
        match program {
            Program::Goforget => {
                goforget::add_routes(routes, counts, self.policy, self.exit.clone())
            }
            _ => pyforget::add_routes(routes, counts, self.policy),
        }
    }

    /// goforget does not start without its Redis, and supervisors may count on that.
    pub(crate) fn needs_redis_at_start(&self) -> bool {
        self.program == Program::Goforget
    }

    /// Says how to bring the old program's data along, if there is any.
    pub(crate) async fn point_to_import(
        &self,
        db: &Database,
        redis_url: &str,
        listening: SocketAddr,
    ) {
        let Self {
            program, policy, ..
        } = self;
        let time_keys = [b"*", program.key_suffixes()[0]].concat();
        if !db.holds_key_like(&time_keys).await.unwrap_or(false) {
            return;
        }
        let rule = policy.linear.map_or_else(String::new, |rule| {
            let (rate, sigma, prune) = (rule.rate, rule.expire_sigma, policy.prune);
            format!(" --default-rate {rate} --expire-sigma {sigma} --prune {prune}")
        });
        let url = match listening.ip().is_unspecified() {
            true => SocketAddr::from(([127, 0, 0, 1], listening.port())),
            false => listening,
        };
        let (program, source) = (
            program.name(),
            without_password(redis_url).replace('\'', "%27"),
        );
        tracing::warn!(
            "this database holds {program}'s keys, which are not served until they are imported. \
             Unless you have done so, run: forgettable import --from {program} \
             --source '{source}'{rule} --url http://{url}"
        );
    }
}

fn without_password(url: &str) -> String {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let database = query.split('&').find(|pair| pair.starts_with("db="));
    let database = database.map_or_else(String::new, |pair| format!("?{pair}"));
    match url.split_once("://").zip(url.rsplit_once('@')) {
        Some(((scheme, _), (_, place))) => format!("{scheme}://:PASSWORD@{place}{database}"),
        None => format!("{url}{database}"),
    }
}
