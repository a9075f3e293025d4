//! The documented routes, each with the right that it needs and the names that it touches. Its
//! method and its path are those in the `utoipa::path` above its handler.

use utoipa::OpenApi;

use super::operations;
use crate::api::common::ErrorBody;
use crate::counts::routes::{comparisons, distributions, increments, patterns, reads};
use crate::feeds::routes::{catalogs, feeds, learning, viewers};
use crate::transfer::routes as transfer;
use crate::watch::routes as watch;
use crate::web::auth::Access::{Feed, Open, Read, ReadOrFeed, Write};
use crate::web::auth::Reach::{Handler, Parameter, Path, PathAnd};
use crate::web::routes::Routes;

/// Declares both the OpenAPI document and the routes that are served, so that they cannot differ.
macro_rules! routes {
    ($($module:ident::$handler:ident => $guard:expr,)+) => {
        #[derive(OpenApi)]
        #[openapi(
            paths($($module::$handler),+),
            components(schemas(ErrorBody)),
            security((), ("token" = [])),
        )]
        pub(crate) struct Document;

        pub(crate) fn add_routes(routes: Routes) -> Routes {
            routes$(.add_documented(stringify!($handler), $guard, $module::$handler))+
        }
    };
}

routes! {
    increments::add_to_any              => Write.on(Handler),
    increments::add_to_one              => Write.on(Path),
    reads::read                         => Read.on(Path),
    reads::sample                       => Read.on(Path),
    reads::snapshot                     => Read.on(Parameter("name")),
    reads::snapshot_as_gauges           => Read.on(Parameter("name")),
    comparisons::compare                => Read.on(PathAnd("to")),
    comparisons::trending               => Read.on(Path),
    distributions::list_distributions   => Read.on(Handler),
    distributions::get_policy           => Read.on(Path),
    distributions::put_policy           => Write.on(Path),
    distributions::delete_distribution  => Write.on(Path),
    distributions::delete_bin           => Write.on(Path),
    patterns::put_policies              => Write.on(Handler),
    patterns::delete_distributions      => Write.on(Handler),
    patterns::merged                    => Read.on(Parameter("name")),
    watch::list_anomalies               => Read.on(Handler),
    watch::anomalies_as_gauges          => Read.on(Handler),
    watch::history                      => Read.on(Path),
    catalogs::list_catalogs             => Read.on(Handler),
    catalogs::summarize_catalog         => Read.on(Path),
    catalogs::replace_catalog           => Write.on(Path),
    catalogs::delete_catalog            => Write.on(Path),
    catalogs::update_items              => Write.on(Path),
    catalogs::delete_item               => Write.on(Path),
    feeds::get_feed                     => ReadOrFeed.on(Handler),
    feeds::post_feed                    => ReadOrFeed.on(Handler),
    catalogs::get_item                  => Read.on(Path),
    catalogs::patch_item                => Write.on(Path),
    learning::feedback                  => Feed.on(Path),
    learning::get_catalog_policy        => Read.on(Path),
    learning::put_catalog_policy        => Write.on(Path),
    learning::list_blocks               => Read.on(Path),
    learning::block                     => Write.on(Path),
    learning::unblock                   => Write.on(Path),
    viewers::get_viewer                 => Write,
    viewers::forget_viewer              => Write,
    transfer::export                    => Write.on(Handler),
    transfer::import                    => Write.on(Handler),
    operations::health                  => Open,
    operations::readiness               => Open,
    operations::metrics                 => Read,
    operations::openapi                 => Open,
}
