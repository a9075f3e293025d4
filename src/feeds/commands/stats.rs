//! `catalog stats`: how a catalog's feeds are doing.

use super::catalog_args::CatalogArgs;
use crate::console::error::CliError;
use crate::console::print::{self, Align};
use crate::feeds::service::VariantStats;

#[derive(clap::Args)]
pub(crate) struct StatsArgs {
    #[command(flatten)]
    catalog: CatalogArgs,
    /// A time, or how long ago, up to 30 days. It counts from the start of that hour
    #[arg(long, value_name = "WHEN", default_value = "24h")]
    since: String,
}

pub(crate) fn run(args: &StatsArgs) -> Result<(), CliError> {
    let CatalogArgs { name, server } = &args.catalog;
    let stats = server.client().stats_since(name, &args.since)?;
    print::answer(&stats, server.json, |stats| {
        let row = |one: &VariantStats| {
            let [pages, shown, clicked] =
                [one.pages, one.shown, one.clicked].map(|count| count.to_string());
            let rate = format!("{:.2}% ± {:.2}", 100.0 * one.click_rate, 100.0 * one.margin);
            [print::label(&one.variant), pages, shown, clicked, rate]
        };
        let columns = ["variant", "pages", "shown", "clicked", "click rate"];
        let columns = columns.map(|name| {
            (
                name,
                if name == "variant" {
                    Align::Left
                } else {
                    Align::Right
                },
            )
        });
        let table = print::table(columns, &Vec::from_iter(stats.variants.iter().map(row)));
        let items = print::counted(stats.items_shown as u64, "different item");
        format!("{table}\n{items} shown")
            .trim_start_matches('\n')
            .to_owned()
    })
}
