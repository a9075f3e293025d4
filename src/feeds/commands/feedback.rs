//! `feedback`: teaches a catalog the clicks in files.

use std::sync::Arc;

use serde_json::json;

use super::clicks::{ClickArgs, feedback_of};
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print;
use crate::counts::client::server_clock;
use crate::feeds::api::feedback::FeedbackEvent;
use crate::feeds::client::feedback_target;
use crate::feeds::model::learning::{Action, Feedback};
use crate::input::Columns;
use crate::input::send::{self, EVENTS_SHOWN, SendArgs};
use crate::input::spool::Spooled;
use crate::limits::check_name;

#[derive(clap::Args)]
pub(crate) struct FeedbackArgs {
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
    kind: RowKind,
    /// The column that holds when. Files are sent in that order, and a pipe as it comes [default: now]
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    #[command(flatten)]
    sending: SendArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum RowKind {
    #[default]
    Click,
    Dislike,
}

impl RowKind {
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

pub(crate) fn run(args: &FeedbackArgs) -> Result<(), CliError> {
    check_name("the catalog's name", &args.catalog)?;
    let mut columns = Columns::default();
    let reader = args
        .clicks
        .reader(args.time_column.as_deref(), &mut columns)?;
    let sending = &args.sending;
    let kind = args.kind;
    let events = sending.open(columns, server_clock())?;
    let pass = Arc::clone(&events.pass);
    let summary = |verb: &str, events| {
        let events = print::counted(events, kind.name());
        format!("{verb} {events} to {}", print::label(&args.catalog))
    };

    if sending.dry_run {
        let mut accepted = 0_u64;
        let mut first = Vec::new();
        events.produce(&reader, |_, click| {
            accepted += 1;
            if first.len() < EVENTS_SHOWN {
                first.push(json!(FeedbackEvent::of(&kind.event(&click))));
            }
            Ok(())
        })?;
        pass.finish();
        if sending.server.json {
            return print::json(&send::dry_totals(&pass, accepted, first).to_string());
        }
        for event in first {
            print::json(&event.to_string())?;
        }
        return print::line(&summary("would send", accepted));
    }

    let target = feedback_target(&args.catalog);
    let sent = sending.send(events, move |events, sink| {
        let push = |number, click: Spooled| {
            let event = kind.event(&click);
            sink.push(&target, &FeedbackEvent::of(&event), click.location, number)
        };
        events.produce(&reader, push).map(drop)
    })?;
    pass.finish();
    print::answer(&send::totals(&pass, sent), sending.server.json, |_| {
        summary("sent", sent.accepted)
    })
}
