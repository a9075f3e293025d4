//! A server that stands in for goforget or pyforget.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::Notify;

use super::flags::Flags;
use super::policies::pyforget_policy;
use super::replies::plain;
use super::{Program, goforget, pyforget};
use crate::counts::model::Policy;
use crate::counts::service::Counts;
use crate::error::Error;
use crate::redis::Database;
use crate::web::routes::Routes;

/// The old program whose routes are served beside ours.
pub(crate) struct LegacyServer {
    program: Program,
    /// For distributions that its `/incr` creates.
    policy: Policy,
    /// What goforget's `/exit` notifies, if that is allowed.
    pub exit: Option<Arc<Notify>>,
    /// From the old program's own flags.
    pub listen: Option<String>,
    pub redis_url: Option<String>,
    /// For when no flag, variable or file says otherwise.
    pub default_listen: &'static str,
    pub default_redis_url: &'static str,
}

impl LegacyServer {
    /// Leaves `redis_url` to the caller, since goforget reports a bad one with another exit code.
    pub(crate) fn goforget(flags: &Flags) -> Result<Self, String> {
        // It is ignored, but goforget refuses a value that is not a number.
        flags.parsed("nworkers", |text| text.parse::<i64>().ok())?;
        Ok(Self {
            program: Program::Goforget,
            policy: goforget::policy(flags)?,
            exit: goforget::allows_exit(flags)?.then(Arc::default),
            listen: goforget::listen(flags),
            redis_url: None,
            default_listen: "127.0.0.1:8080",
            default_redis_url: "redis://localhost:6379/1",
        })
    }

    pub(crate) fn pyforget(listen: Option<String>) -> Result<Self, Error> {
        Ok(Self {
            program: Program::Pyforget,
            policy: pyforget_policy()?,
            exit: None,
            listen,
            redis_url: None,
            default_listen: "127.0.0.1:8000",
            default_redis_url: "redis://localhost:6379/2",
        })
    }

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
            format!(
                " --default-rate {} --expire-sigma {} --prune {}",
                rule.rate, rule.expire_sigma, policy.prune
            )
        });
        let mut url = listening;
        if url.ip().is_unspecified() {
            url = SocketAddr::from(([127, 0, 0, 1], url.port()));
        }
        let program = program.name();
        let source = without_password(redis_url).replace('\'', "%27");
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
        Some(((scheme, _), (_, address))) => format!("{scheme}://:PASSWORD@{address}{database}"),
        None => format!("{url}{database}"),
    }
}
