//! `doctor`: checking the Redis that `serve` would use against what the service needs.

use serde::Serialize;
use tempfile::TempDir;

use super::private_redis::{PrivateRedis, data_dir};
use super::settings::Settings;
use crate::console::error::CliError;
use crate::console::print;
use crate::redis::checks::{Finding, Verdict};
use crate::service::Service;

#[derive(clap::Args)]
pub(crate) struct DoctorArgs {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Serialize)]
struct Report {
    fit: bool,
    findings: Vec<Finding>,
}

pub(crate) fn run(args: DoctorArgs) -> Result<(), CliError> {
    let settings = args.settings.complete()?;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build();
    let runtime = runtime.map_err(CliError::io("start the runtime"))?;
    let findings = runtime.block_on(async {
        match settings.redis_url.first() {
            Some(url) => examine(&settings, url.clone()).await,
            None => examine_private_redis(&settings).await,
        }
    });
    // A lookup of a host name may still hang, and is not worth waiting for.
    runtime.shutdown_background();
    let findings = findings?;

    let is_problem = |finding: &&Finding| finding.verdict == Verdict::Problem;
    let problems = findings.iter().filter(is_problem).count();
    let report = Report {
        fit: problems == 0,
        findings,
    };
    let printed = print::answer(&report, args.json, describe);
    // The exit code must tell of a problem even if nobody reads the output.
    if !report.fit {
        let problems = print::counted(problems as u64, "problem");
        return Err(CliError::Usage(format!("Redis is not fit: {problems}")));
    }
    printed
}

async fn examine(settings: &Settings, url: String) -> Result<Vec<Finding>, CliError> {
    let service = Service::open(settings.config(url).watch_worker(false))?;
    Ok(service.db.examine().await)
}

/// Starts the private Redis on an empty directory, since a running `serve` may own the real one.
async fn examine_private_redis(settings: &Settings) -> Result<Vec<Finding>, CliError> {
    let scratch = TempDir::with_prefix("forgettable-doctor-");
    let scratch = scratch.map_err(CliError::io("make a temporary directory"))?;
    let mut findings = match PrivateRedis::start(Some(scratch.path()), settings.appendfsync).await {
        Ok(redis) => {
            let findings = examine(settings, redis.url()).await;
            redis.stop().await?;
            findings?
        }
        Err(error) => vec![Finding::from_error("connection", &error)],
    };
    for finding in &mut findings {
        finding.servers.clear();
    }

    let dir = data_dir::or_default(settings.data_dir.as_deref())?;
    let dir = std::path::absolute(&dir).unwrap_or(dir);
    // `serve` makes the directory if it is missing, so the nearest one that exists is tested.
    let existing = dir.ancestors().find(|dir| dir.exists()).unwrap_or(&dir);
    findings.push(match data_dir::test_writing(existing) {
        Ok(()) => {
            let message = format!("the private Redis can write to {}", dir.display());
            Finding::new("disk", Verdict::Ok, message)
        }
        Err(error) => Finding::new("disk", Verdict::Problem, error.to_string())
            .remedy("make room or grant access there, or give another --data-dir"),
    });
    Ok(findings)
}

fn describe(report: &Report) -> String {
    let findings = &report.findings;
    let most_servers = findings.iter().map(|finding| finding.servers.len()).max();
    let mut lines = Vec::new();
    for finding in findings {
        let mut add = |status: &str, check: &str, text: &str| {
            lines.push(format!("{status:<9}{check:<13}{}", print::harmless(text)));
        };
        add(finding.verdict.name(), finding.check, &finding.message);
        // Servers are named only where a finding is not true of them all.
        if !finding.servers.is_empty() && Some(finding.servers.len()) < most_servers {
            add("", "", &format!("on: {}", finding.servers.join(", ")));
        }
        if let Some(remedy) = &finding.remedy {
            add("", "", &format!("remedy: {remedy}"));
        }
    }
    if report.fit {
        lines.push("Redis is fit.".to_owned());
    }
    lines.join("\n")
}
