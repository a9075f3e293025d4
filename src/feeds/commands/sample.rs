//! `sample`: a weighted sample of rows, in one pass and without a server.

use std::collections::HashMap;

use crate::api::text::non_empty;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::print;
use crate::input::pass::{SourceArgs, weight};
use crate::input::{Columns, ReadOptions};
use crate::sampling::DistinctReservoir;

#[derive(clap::Args)]
pub(crate) struct SampleArgs {
    /// The column of weights. A row of weight 0 is never drawn
    #[arg(long, value_name = "COLUMN")]
    score_column: String,
    /// How many rows to draw
    #[arg(short, default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..))]
    k: u32,
    /// Draw the same rows each time
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Draw no id twice. An id on several rows has the chance of its best row alone
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// The column of categories, which are the bins of --distribution
    #[arg(long, value_name = "COLUMN", requires = "distribution")]
    category_column: Option<String>,
    /// Multiply each score by its category's count in this distribution, on the server
    #[arg(long, value_name = "NAME", requires = "category_column")]
    #[arg(allow_hyphen_values = true, value_parser = non_empty)]
    distribution: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    options: ReadOptions,
    #[command(flatten)]
    server: ServerArgs,
}

pub(crate) fn run(args: &SampleArgs) -> Result<(), CliError> {
    let mut columns = Columns::default();
    columns.number(&args.score_column);
    let id = args.id_column.as_deref().map(|name| columns.text(name));
    let category = args
        .category_column
        .as_deref()
        .map(|name| columns.text(name));
    let pass = args
        .source
        .open(columns, &args.options, &Default::default())?;
    let category_weights = category_log_weights(args)?;

    let seed = args.seed.unwrap_or_else(rand::random);
    let mut reservoir = DistinctReservoir::new(args.k as usize, seed);
    let mut ordinal = 0_u64;
    let mut key = Vec::new();
    pass.run(|_, record| {
        ordinal += 1;
        key.clear();
        match id {
            Some(column) => key.extend(pass.required(&record.row, column)?.as_bytes()),
            None => key.extend(ordinal.to_le_bytes()),
        }
        let category = category.map(|column| record.row.text(column)).transpose()?;
        let category_log_weight = category
            .flatten()
            .and_then(|name| category_weights.get(name));
        let score = weight(record.number?.unwrap_or(1.0))?;
        if score > 0.0 {
            reservoir.offer_log(
                &key,
                record.row,
                score.ln() + category_log_weight.unwrap_or(&0.0),
            );
        }
        Ok(())
    })?;
    pass.finish();

    let sample = reservoir.into_sample();
    if sample.is_empty() {
        return Err(CliError::Usage(
            "no usable row: every score is 0".to_owned(),
        ));
    }
    sample
        .iter()
        .try_for_each(|row| print::json(&row.to_json()))
}

/// The logarithm of each category's weight, which as in a feed is its count and at least 1.
fn category_log_weights(args: &SampleArgs) -> Result<HashMap<String, f64>, CliError> {
    let Some(name) = &args.distribution else {
        return Ok(HashMap::new());
    };
    let mut options = crate::ReadOptions::new();
    options.expected = args.seed.is_some();
    match args.server.client().read(name, &options) {
        Ok(read) => Ok(read
            .bins
            .into_iter()
            .map(|bin| (bin.bin, bin.count.max(1.0).ln()))
            .collect()),
        Err(error) if error.code() == Some("not_found") => {
            let name = print::label(name);
            print::remark(&format!(
                "note: there is no distribution {name}, so all categories weigh the same"
            ));
            Ok(HashMap::new())
        }
        Err(error) => Err(error.into()),
    }
}
