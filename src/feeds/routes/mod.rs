//! The HTTP routes for catalogs, feeds and viewers.

mod catalogs;
mod feeds;
mod learning;
mod reports;
mod viewers;

use std::sync::Arc;

use super::service::Feeds;
use crate::web::auth::Access::{Feed, Read, ReadOrFeed, Write};
use crate::web::auth::Reach::{Handler, Path};
use crate::web::routes::routes;

routes! {
    Arc<Feeds>;
    catalogs::list_catalogs      => Read.on(Handler),
    catalogs::summarize_catalog  => Read.on(Path),
    catalogs::replace_catalog    => Write.on(Path),
    catalogs::delete_catalog     => Write.on(Path),
    catalogs::update_items       => Write.on(Path),
    catalogs::delete_item        => Write.on(Path),
    feeds::get_feed              => ReadOrFeed.on(Handler),
    feeds::post_feed             => ReadOrFeed.on(Handler),
    catalogs::get_item           => Read.on(Path),
    catalogs::patch_item         => Write.on(Path),
    learning::feedback           => Feed.on(Path),
    learning::get_catalog_policy => Read.on(Path),
    learning::put_catalog_policy => Write.on(Path),
    learning::list_blocks        => Read.on(Path),
    learning::block              => Write.on(Path),
    learning::unblock            => Write.on(Path),
    reports::get_stats           => Read.on(Path),
    reports::find_items          => Read.on(Path),
    viewers::merge_viewers       => Write,
    viewers::get_viewer          => Write,
    viewers::forget_viewer       => Write,
}
