//! `viewer show`, `mute`, `unmute`, `merge` and `delete`.

use crate::api::common::Deleted;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print;
use crate::feeds::api::viewers::{Viewer, ViewersMerged};
use crate::feeds::model::learning::{Feedback, Taste};
use crate::feeds::service::{Muted, TimedItem, ViewerReport};

/// How many of the latest entries of each list are shown as text.
const SHOWN: usize = 10;

#[derive(clap::Subcommand)]
pub(crate) enum ViewerCommand {
    /// Show what is held on a viewer; with --json, all of it
    Show(ViewerArgs),
    /// Stop offering a viewer the items that have a value of an attribute
    Mute(MuteArgs),
    /// Undo a mute
    Unmute(MuteArgs),
    /// Give a viewer all that is held on another id, such as that of an anonymous visitor, and erase that
    Merge {
        #[command(flatten)]
        viewer: ViewerArgs,
        /// The id that is to go
        #[arg(long, value_name = "ID", allow_hyphen_values = true)]
        from: String,
    },
    /// Erase all that is held on a viewer, in every catalog
    Delete(ViewerArgs),
}

#[derive(clap::Args)]
pub(crate) struct ViewerArgs {
    /// The viewer
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    id: String,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct MuteArgs {
    #[command(flatten)]
    viewer: ViewerArgs,
    /// The catalog
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    catalog: String,
    /// Such as channel:x
    #[arg(value_name = "ATTRIBUTE:VALUE", value_parser = attribute)]
    attribute: (String, String),
}

fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once(':').ok_or("write it like channel:x")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(crate) fn run(command: &ViewerCommand) -> Result<(), CliError> {
    match command {
        ViewerCommand::Show(ViewerArgs { id, server }) => {
            let viewer = id.clone();
            let catalogs = server.client().viewer(id)?;
            print::answer(&Viewer { viewer, catalogs }, server.json, |answer| {
                Vec::from_iter(answer.catalogs.iter().map(describe)).join("\n")
            })
        }
        ViewerCommand::Mute(args) | ViewerCommand::Unmute(args) => {
            let ViewerArgs { id, server } = &args.viewer;
            let (name, value) = &args.attribute;
            let (event, done) = match command {
                ViewerCommand::Mute(_) => (Feedback::mute(id, name, value), "muted"),
                _ => (Feedback::unmute(id, name, value), "unmuted"),
            };
            let accepted = server.client().feedback(&args.catalog, [event])?.accepted;
            let text = format!("{done} {} for {}", print::label(value), print::label(id));
            print::answer(
                &serde_json::json!({ "accepted": accepted }),
                server.json,
                |_| text,
            )
        }
        ViewerCommand::Merge { viewer, from } => {
            let merged = viewer.server.client().merge_viewers(&viewer.id, from)?;
            let [from, id] = [from, &viewer.id].map(|id| print::label(id));
            print::answer(&ViewersMerged { merged }, viewer.server.json, |_| {
                if merged {
                    format!("merged {from} into {id}")
                } else {
                    format!("nothing was held on {from}")
                }
            })
        }
        ViewerCommand::Delete(ViewerArgs { id, server }) => {
            let deleted = server.client().forget_viewer(id)?;
            let what = if deleted {
                "erased"
            } else {
                "nothing was held on"
            };
            print::answer(&Deleted { deleted }, server.json, |_| {
                format!("{what} {}", print::label(id))
            })
        }
    }
}

fn describe(report: &ViewerReport) -> String {
    fn latest_first<T>(entries: &[T], describe: fn(&T) -> String) -> Vec<String> {
        entries.iter().rev().map(describe).collect()
    }
    let item = |timed: &TimedItem| print::label(&timed.item);
    let id = |id: &String| print::label(id);
    let mute = |mute: &Muted| print::label(&format!("{}:{}", mute.attribute, mute.value));
    let taste = |taste: &Taste| {
        let [clicks, dislikes] = [taste.clicks, taste.dislikes].map(print::number);
        format!("{} +{clicks} -{dislikes}", print::label(&taste.category))
    };
    let lists = [
        ("clicked", latest_first(&report.clicked, item)),
        ("disliked", latest_first(&report.disliked, id)),
        ("muted", latest_first(&report.muted, mute)),
        ("taste", report.taste.iter().map(taste).collect()),
        ("served", latest_first(&report.served, item)),
    ];
    let mut text = print::label(&report.catalog);
    for (what, entries) in lists.iter().filter(|(_, entries)| !entries.is_empty()) {
        text += &format!(
            "\n  {what:9} {}",
            entries[..entries.len().min(SHOWN)].join(", ")
        );
        if entries.len() > SHOWN {
            text += &format!(" and {} more", entries.len() - SHOWN);
        }
    }
    text
}
