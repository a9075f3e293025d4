//! The HTTP routes for distributions.

mod comparisons;
mod distributions;
mod gauges;
mod increments;
mod patterns;
mod reads;
mod streaming;

use std::sync::Arc;

use super::service::Counts;
use crate::web::auth::Access::{Read, Write};
use crate::web::auth::Reach::{Handler, Parameter, Path, PathAnd};
use crate::web::routes::routes;

routes! {
    Arc<Counts>;
    increments::add_to_any             => Write.on(Handler),
    increments::add_to_one             => Write.on(Path),
    reads::read                        => Read.on(Path),
    reads::sample                      => Read.on(Path),
    reads::snapshot                    => Read.on(Parameter("name")),
    reads::snapshot_as_gauges          => Read.on(Parameter("name")),
    comparisons::compare               => Read.on(PathAnd("to")),
    comparisons::trending              => Read.on(Path),
    distributions::list_distributions  => Read.on(Handler),
    distributions::get_policy          => Read.on(Path),
    distributions::put_policy          => Write.on(Path),
    distributions::delete_distribution => Write.on(Path),
    distributions::delete_bin          => Write.on(Path),
    patterns::put_policies             => Write.on(Handler),
    patterns::delete_distributions     => Write.on(Handler),
    patterns::merged                   => Read.on(Parameter("name")),
}
