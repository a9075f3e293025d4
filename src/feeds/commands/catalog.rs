//! `catalog load`, `list`, `show` and `delete`.

mod shrinking;

use clap::ArgGroup;

use super::catalog_args::CatalogArgs;
use super::curation::{self, CurationCommand};
use super::items::ItemColumns;
use crate::api::text::non_empty;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::{self, ListArgs, positional};
use crate::console::print::{self, Align};
use crate::feeds::api::catalogs::Stored;
use crate::feeds::model::CategorySummary;
use crate::input::pass::SourceArgs;
use crate::input::{Columns, ReadOptions, TimeOptions};
use crate::limits::check_name;
use crate::transport::Client;

#[derive(clap::Subcommand)]
pub(crate) enum CatalogCommand {
    /// Replace a catalog, all at once, with the rows of files or of a SQLite query
    Load(Box<LoadArgs>),
    /// List the catalogs
    List(ListArgs),
    /// Show a catalog's categories
    Show(CatalogArgs),
    /// Delete a catalog, or one of its items
    Delete {
        /// Delete only this item
        #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = non_empty)]
        item: Option<String>,
        #[command(flatten)]
        catalog: CatalogArgs,
    },
    #[command(flatten)]
    Curate(CurationCommand),
}

#[derive(clap::Args)]
// The flags for reading times require `time_column`, and here either of two columns is one.
#[command(group(ArgGroup::new("time_column").args(["published_column", "expires_column"]).multiple(true)))]
pub(crate) struct LoadArgs {
    /// The catalog; it is created if need be
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    name: String,
    /// The column of item ids. Of rows with one id, the highest score is kept
    #[arg(long, value_name = "COLUMN")]
    id_column: String,
    #[command(flatten)]
    items: ItemColumns,
    /// The column of times from which items are offered, and their age is counted
    #[arg(long, value_name = "COLUMN")]
    published_column: Option<String>,
    /// Empty the catalog if the input has no rows, which is otherwise taken for a mistake
    #[arg(long)]
    allow_empty: bool,
    /// Load even if the catalog loses over half its items, which is otherwise taken for half a download
    #[arg(long)]
    allow_shrink: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    options: ReadOptions,
    #[command(flatten)]
    times: TimeOptions,
    #[command(flatten)]
    server: ServerArgs,
}

pub(crate) fn run(command: &CatalogCommand) -> Result<(), CliError> {
    match command {
        CatalogCommand::Load(args) => load(args),
        CatalogCommand::List(args) => names::list(Client::list_catalogs, args),
        CatalogCommand::Curate(command) => curation::run(command),
        CatalogCommand::Show(args) => show(args),
        CatalogCommand::Delete { catalog, item } => {
            let client = catalog.server.client();
            match item {
                Some(id) => client.delete_item(&catalog.name, id)?,
                None => client.delete_catalog(&catalog.name)?,
            }
            names::print_deleted(&catalog.server, &catalog.name, item.as_deref())
        }
    }
}

fn load(args: &LoadArgs) -> Result<(), CliError> {
    check_name("the catalog's name", &args.name)?;
    let mut columns = Columns::default();
    let reader = args.items.reader(
        &args.id_column,
        args.published_column.as_deref(),
        &mut columns,
    );
    let mut pass = args.source.open(columns, &args.options, &args.times)?;
    pass.allows_no_rows = true;
    pass.refuses_cut_input = true;
    let (items, rows) = reader.read(&pass)?;
    if items.is_empty() && !args.allow_empty {
        let cause = pass
            .skipped
            .summary()
            .unwrap_or_else(|| "the input has no rows".to_owned());
        return Err(CliError::Usage(format!(
            "no usable row: {cause}; to empty the catalog, give --allow-empty"
        )));
    }
    let client = args.server.client();
    if !items.is_empty() && !args.allow_shrink {
        let unterminated = reader.unterminated.take();
        shrinking::check(&client, &args.name, &items, &unterminated, &pass.input)?;
    }
    let items = pass.progress.while_waiting("storing the catalog", || {
        client.replace_catalog(&args.name, &items)
    })?;
    pass.finish();
    print::answer(&Stored { items }, args.server.json, |_| {
        let items = items as u64;
        let text = format!(
            "loaded {} into {}",
            print::counted(items, "item"),
            print::label(&args.name)
        );
        match rows.saturating_sub(items) {
            0 => text,
            repeats => format!("{text} ({} repeated an id)", print::counted(repeats, "row")),
        }
    })
}

fn show(args: &CatalogArgs) -> Result<(), CliError> {
    let summary = args.server.client().catalog_summary(&args.name)?;
    print::answer(&summary, args.server.json, |summary| {
        let largest = summary
            .categories
            .first()
            .map_or(0, |category| category.items);
        let row = |category: &CategorySummary| {
            [
                category
                    .category
                    .as_deref()
                    .map_or("(none)".to_owned(), print::label),
                print::number(category.score),
                category.items.to_string(),
                print::bar(category.items as f64, largest as f64),
            ]
        };
        let rows: Vec<_> = summary.categories.iter().map(row).collect();
        let columns = [
            ("category", Align::Left),
            ("total score", Align::Right),
            ("items", Align::Right),
            ("", Align::Left),
        ];
        let name = print::label(&args.name);
        let items = print::counted(summary.items as u64, "item");
        format!("{name}: {items}\n{}", print::table(columns, &rows))
            .trim_end()
            .to_owned()
    })
}
