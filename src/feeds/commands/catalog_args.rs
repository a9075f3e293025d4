//! The arguments of every command on one catalog.

use crate::console::connection::ServerArgs;
use crate::console::names::positional;

#[derive(clap::Args)]
pub(crate) struct CatalogArgs {
    /// The catalog
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    pub name: String,
    #[command(flatten)]
    pub server: ServerArgs,
}
