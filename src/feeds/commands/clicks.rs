//! Reads clicks from rows, for `feedback` and `evaluate`.

use crate::console::error::CliError;
use crate::feeds::model::learning::Feedback;
use crate::input::pass::{EventReader, InputPass, Skip};
use crate::input::spool::Spooled;
use crate::input::{Columns, Location, Record, Template};
use crate::limits::{check_by, check_name};

#[derive(clap::Args)]
pub(crate) struct ClickArgs {
    /// The column of item ids. It takes filters and templates, such as 'request|path' or '{site}:{id}'
    #[arg(long, value_name = "COLUMN")]
    item_column: String,
    /// The column of viewers. A row that has none counts only towards popularity
    #[arg(long, value_name = "COLUMN")]
    viewer_column: Option<String>,
    /// The column of segments: audiences with a popularity of their own, such as regions
    #[arg(long, value_name = "COLUMN")]
    segment_column: Option<String>,
    /// The column that holds how much each row counts [default: 1]
    #[arg(long, value_name = "COLUMN")]
    by_column: Option<String>,
}

pub(crate) struct ClickReader {
    item: Template,
    viewer: Option<Template>,
    segment: Option<Template>,
}

impl ClickArgs {
    /// Adds the columns that clicks are read from to `columns`.
    pub(crate) fn reader(
        &self,
        time: Option<&str>,
        columns: &mut Columns,
    ) -> Result<ClickReader, CliError> {
        let item = columns.field_or_template("--item-column", &self.item_column)?;
        let mut optional = |flag, text: &Option<String>| {
            let text = text.as_deref();
            text.map(|text| columns.field_or_template(flag, text))
                .transpose()
        };
        let viewer = optional("--viewer-column", &self.viewer_column)?;
        let segment = optional("--segment-column", &self.segment_column)?;
        if let Some(name) = &self.by_column {
            columns.number(name);
        }
        if let Some(name) = time {
            columns.time(name);
        }
        Ok(ClickReader {
            item,
            viewer,
            segment,
        })
    }
}

impl EventReader for ClickReader {
    /// Passes `take` the row's click. Its texts are the item, the viewer and the segment, of which
    /// the last two may be empty.
    fn read(
        &self,
        pass: &InputPass,
        location: Location,
        record: Record,
        mut take: impl FnMut(Spooled) -> Result<(), Skip>,
    ) -> Result<(), Skip> {
        let row = &record.row;
        let item = pass.filled(&self.item, row)?;
        let [viewer, segment] = [&self.viewer, &self.segment].map(|template| {
            template
                .as_ref()
                .map_or(Ok(None), |template| template.optional(row))
        });
        let viewer = viewer?.unwrap_or_default();
        let segment = segment?.unwrap_or_default();
        let texts = [&*item, &*viewer, &*segment];
        for (what, text) in ["the item", "the viewer", "the segment"]
            .into_iter()
            .zip(texts)
        {
            if !text.is_empty() {
                check_name(what, text)?;
            }
        }
        let by = record.number?;
        let at = record.time?;
        // A row that counts 0 is no fault, and no click.
        if by == Some(0.0) {
            return Err(Skip::Empty(pass.input.columns.number_name().to_owned()));
        }
        if let Some(by) = by {
            check_by(by)?;
        }
        take(Spooled {
            location,
            at,
            by,
            texts,
        })
    }
}

/// The event of a click that [`ClickReader::read`] gave.
pub(super) fn feedback_of(click: &Spooled) -> Feedback {
    let [item, viewer, segment] = click.texts;
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    Feedback {
        viewer: given(viewer),
        segment: given(segment),
        at: click.at,
        ..Feedback::click(item).by(click.by.unwrap_or(1.0))
    }
}
