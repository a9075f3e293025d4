//! The `goforget` and `pyforget` commands: the old flags in front of our server.

mod flags;
pub(super) mod goforget;
pub(super) mod pyforget;

use std::net::SocketAddr;

use crate::Service;
use crate::http::Dialect;
use crate::legacy::Program;

/// The words after the command, which the old programs parse in ways of their own.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(super) struct Words {
    #[arg(
        allow_hyphen_values = true,
        trailing_var_arg = true,
        value_name = "FLAGS"
    )]
    words: Vec<String>,
}

/// The program that a server stands in for.
pub(super) struct StandIn {
    pub dialect: Dialect,
    /// For when no flag, variable or file says otherwise.
    pub default_listen: &'static str,
    pub default_redis_url: &'static str,
}

impl StandIn {
    /// goforget does not start without its Redis, and supervisors may count on that.
    pub(super) fn needs_redis_at_start(&self) -> bool {
        self.dialect.program == Program::Goforget
    }

    /// Says how to bring the old program's data along, if there is any.
    pub(super) async fn point_to_import(
        &self,
        service: &Service,
        redis_url: &str,
        listening: SocketAddr,
    ) {
        let Dialect {
            program, policy, ..
        } = &self.dialect;
        if !service.holds_keys_of(*program).await.unwrap_or(false) {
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
