//! `incidents`, `verdict` and `silence`: what is going on, and the answers to it.

use super::anomalies::{FilterArgs, anomaly_table, describe_bins, describe_end, events};
use crate::api::common::Deleted;
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::names::positional;
use crate::console::print::{self, Align};
use crate::time::{Since, format_time, system_now};
use crate::watch::api::SilenceList;
use crate::watch::incidents::{Incident, Silence, SilenceRequest, Verdict};

#[derive(clap::Args)]
pub(crate) struct IncidentsArgs {
    /// Show this one, with its highest anomalies
    #[arg(conflicts_with = "FilterArgs")]
    id: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct VerdictArgs {
    /// The incident
    id: String,
    /// seen: someone has it; expected: it ends, and the like is normal; real: the like is always reported
    verdict: Verdict,
    /// What the next person should know
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
pub(crate) enum SilenceCommand {
    /// Send no alerts for some distributions, and have them learn nothing, for a time
    Set(SetArgs),
    /// List the silences
    List(ServerArgs),
    /// Lift a silence
    Delete(SilenceArgs),
}

#[derive(clap::Args)]
pub(crate) struct SilenceArgs {
    /// A name for the silence, like holiday
    #[arg(allow_hyphen_values = true, value_parser = positional)]
    id: String,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct SetArgs {
    #[command(flatten)]
    silence: SilenceArgs,
    /// The distributions, like 'link:*'
    #[arg(long = "match", value_name = "GLOB", allow_hyphen_values = true)]
    glob: String,
    /// From this time, or from this long ago [default: now]
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    from: Option<Since>,
    /// Up to this time, or for this long, like 2h
    #[arg(long, visible_alias = "for", value_name = "WHEN", value_parser = Since::parse)]
    until: Since,
    /// What it is for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,
}

pub(crate) fn incidents(args: &IncidentsArgs) -> Result<(), CliError> {
    let client = args.server.client();
    if let Some(id) = &args.id {
        return print::answer(&client.incident(id)?, args.server.json, describe_incident);
    }
    let list = client.incidents(&args.filter.options())?;
    print::answer(&list, args.server.json, |list| {
        let table = incident_table(&list.incidents);
        (args.filter).describe(
            ["incident", "incidents"],
            table,
            list.incidents.len(),
            list.total,
        )
    })
}

pub(crate) fn verdict(args: &VerdictArgs) -> Result<(), CliError> {
    let client = args.server.client();
    let incident = client.give_verdict(&args.id, args.verdict, args.comment.as_deref())?;
    print::answer(&incident, args.server.json, describe_incident)
}

fn describe_incident(incident: &Incident) -> String {
    let mut text = incident_table(std::slice::from_ref(incident));
    if let Some(comment) = &incident.comment {
        text += &format!("\ncomment: {}", print::harmless(comment));
    }
    text += &format!("\n\n{}", anomaly_table(&incident.anomalies));
    if incident.distributions > incident.anomalies.len() as u64 {
        text += &format!("\n`anomalies --incident {}` lists the others", incident.id);
    }
    text
}

pub(super) fn incident_table(incidents: &[Incident]) -> String {
    let row = |incident: &Incident| {
        let marks = [
            incident.verdict.map(Verdict::as_str),
            incident.silenced.then_some("silenced"),
            incident.routine.then_some("routine"),
        ];
        let names = match incident.distributions {
            1 => print::label(&incident.names),
            count => format!("{count} of {}", print::label(&incident.families.join(" "))),
        };
        [
            incident.id.clone(),
            format!("{:.1}", incident.score),
            incident.kind.to_string(),
            names,
            format_time(incident.started_at),
            describe_end(incident.ended_at, incident.ended, incident.unfinished),
            events(incident.observed),
            events(incident.expected),
            Vec::from_iter(marks.into_iter().flatten()).join(", "),
            describe_bins(&incident.bins),
        ]
    };
    let columns = [
        ("incident", Align::Left),
        ("score", Align::Right),
        ("kind", Align::Left),
        ("distributions", Align::Left),
        ("started", Align::Left),
        ("ended", Align::Left),
        ("observed", Align::Right),
        ("expected", Align::Right),
        ("", Align::Left),
        ("bins (expected)", Align::Left),
    ];
    print::table(columns, &incidents.iter().map(row).collect::<Vec<_>>())
}

pub(crate) fn silence(command: &SilenceCommand) -> Result<(), CliError> {
    match command {
        SilenceCommand::Set(args) => {
            let SilenceArgs { id, server } = &args.silence;
            let request = SilenceRequest {
                glob: args.glob.clone(),
                from: args.from,
                until: args.until,
                comment: args.comment.clone(),
            };
            let silence = server.client().set_silence(id, &request)?;
            print::answer(&silence, server.json, |one| {
                silence_table(std::slice::from_ref(one))
            })
        }
        SilenceCommand::List(server) => {
            let silences = server.client().silences()?;
            print::answer(&SilenceList { silences }, server.json, |list| {
                match &list.silences[..] {
                    [] => "no silences".to_owned(),
                    silences => silence_table(silences),
                }
            })
        }
        SilenceCommand::Delete(SilenceArgs { id, server }) => {
            server.client().delete_silence(id)?;
            print::answer(&Deleted { deleted: true }, server.json, |_| {
                format!("lifted {}", print::label(id))
            })
        }
    }
}

fn silence_table(silences: &[Silence]) -> String {
    let row = |silence: &Silence| {
        let state = match system_now() {
            now if now >= silence.until => "over",
            now if now + 1.0 >= silence.from => "in force",
            _ => "to come",
        };
        [
            print::label(&silence.id),
            print::label(&silence.glob),
            format_time(silence.from.floor()),
            format_time(silence.until.floor()),
            state.to_owned(),
            print::harmless(silence.comment.as_deref().unwrap_or_default()).into_owned(),
        ]
    };
    let columns =
        ["silence", "match", "from", "until", "", "comment"].map(|name| (name, Align::Left));
    print::table(columns, &silences.iter().map(row).collect::<Vec<_>>())
}
