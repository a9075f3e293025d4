//! `feedback`: teaches a catalog the clicks in files.

use std::sync::Arc;

use serde_json::json;

use super::clicks::{ClickArgs, feedback_of};
use super::connection::ServerArgs;
use super::error::CliError;
use super::ingest::{Events, SendArgs, totals};
use super::input::Columns;
use super::names::positional;
use super::pass::FileArgs;
use super::print;
use super::spool::Spooled;
use crate::Feedback;
use crate::api::FeedbackEvent;
use crate::client::buffer::Target;
use crate::feed::learning::Action;
use crate::limits::check_name;

const EVENTS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(super) struct FeedbackArgs {
    /// The catalog
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    catalog: String,
    #[command(flatten)]
    clicks: ClickArgs,
    /// What each row reports
    #[arg(
        long,
        value_enum,
        default_value_t,
        requires_if("dislike", "viewer_column")
    )]
    kind: Kind,
    /// The column that holds when. Files are sent in that order, and a pipe as it comes [default: now]
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// Move all times so that the newest usable event is now
    #[arg(long, requires = "time_column")]
    shift_to_now: bool,
    /// Read a pipe to its end, and send it in time order too
    #[arg(long, requires = "time_column")]
    sort: bool,
    /// Send nothing, and show the first events and the totals
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    sending: SendArgs,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Kind {
    #[default]
    Click,
    Dislike,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Click => "click",
            Self::Dislike => "dislike",
        }
    }

    fn event(self, click: &Spooled) -> Feedback {
        let mut event = feedback_of(click);
        if self == Self::Dislike {
            event.action = Action::Dislike(click.texts[0].to_owned());
        }
        event
    }
}

pub(super) fn run(args: &FeedbackArgs) -> Result<(), CliError> {
    check_name("the catalog's name", &args.catalog)?;
    let mut columns = Columns::default();
    let reader = args
        .clicks
        .reader(args.time_column.as_deref(), &mut columns)?;
    let live = !args.files.strict && !args.shift_to_now && !args.sort;
    let pass = Arc::new(args.files.open(columns, live)?);
    // What a viewer went on to is taken from the order in which their clicks arrive.
    let is_finite = !live || pass.input.size().is_some();
    let events = Events {
        shift_to_now: args.shift_to_now,
        sort: args.time_column.is_some() && is_finite,
        ..Events::new(Arc::clone(&pass), args.files.strict)
    };

    let (kind, mut first) = (args.kind, Vec::new());
    let accepted = if args.dry_run {
        let (mut read, passed_over) = (0_u64, args.sending.resume_after);
        events.produce(&reader, |click| {
            read += 1;
            if read > passed_over && first.len() < EVENTS_SHOWN {
                first.push(json!(FeedbackEvent::of(&kind.event(&click))));
            }
            Ok(())
        })?;
        read.saturating_sub(passed_over)
    } else {
        let target = Target::Feedback(args.catalog.clone());
        args.sending
            .send(events, &args.server, move |events, sink| {
                events
                    .produce(&reader, |click| {
                        sink.push(
                            &target,
                            &FeedbackEvent::of(&kind.event(&click)),
                            click.place,
                        )
                    })
                    .map(drop)
            })?
    };

    pass.finish();
    let mut totals = totals(&pass, accepted);
    let (counted, catalog) = (
        print::counted(accepted, kind.name()),
        print::label(&args.catalog),
    );
    match (args.dry_run, args.server.json) {
        (true, true) => {
            totals["first"] = first.into();
            print::json(&totals.to_string())
        }
        (true, false) => {
            first
                .iter()
                .try_for_each(|event| print::json(&event.to_string()))?;
            print::line(&format!("would send {counted} to {catalog}"))
        }
        (false, true) => print::json(&totals.to_string()),
        (false, false) => print::line(&format!("sent {counted} to {catalog}")),
    }
}
