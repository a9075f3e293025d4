//! `import --from`: copying the data of goforget, pyforget or forgetsy.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_128;

use super::upload::Upload;
use crate::cli::client::ServerArgs;
use crate::cli::error::CliError;
use crate::cli::print;
use crate::decay::HalfLife;
use crate::export::{Reader, Record, first_line};
use crate::legacy::{self, OldSet, Program, text_of};
use crate::store::{Found, OldDatabase};
use crate::time::system_now;
use crate::{Policy, Result};

/// A shared database may hold millions of others' keys; past this many they are only counted.
const SKIPPED_KEYS_LISTED: usize = 1_000;

#[derive(clap::Args)]
#[command(next_help_heading = "From an older program")]
pub(in crate::cli) struct MigrationArgs {
    /// The program that wrote the data
    #[arg(long, value_name = "PROGRAM", requires = "source")]
    pub from: Option<Program>,
    /// Its Redis, with the database: goforget usually writes to /1, pyforget to /2, forgetsy to /0
    #[arg(
        long,
        value_name = "REDIS_URL",
        env = "FORGETTABLE_SOURCE",
        hide_env_values = true
    )]
    source: Option<String>,
    /// The -default-rate that goforget ran with, which it does not store [default: 0.5]
    #[arg(
        long,
        value_name = "RATE",
        requires = "from",
        conflicts_with = "half_life"
    )]
    default_rate: Option<f64>,
    /// The -expire-sigma that goforget ran with [default: 2]
    #[arg(
        long,
        value_name = "SIGMA",
        requires = "from",
        conflicts_with = "half_life"
    )]
    expire_sigma: Option<f64>,
    /// The -prune that goforget ran with [default: true]
    #[arg(long, value_name = "BOOL", requires = "from", num_args = 0..=1, default_missing_value = "true")]
    prune: Option<bool>,
    /// Give goforget's or pyforget's counts this half-life, in place of their own rule
    #[arg(long, value_name = "DURATION", requires = "from")]
    half_life: Option<HalfLife>,
    /// forgetsy's namespace [default: forgetsy]
    #[arg(long, requires = "from")]
    namespace: Option<String>,
}

impl MigrationArgs {
    /// The policy for every set, unless each brings its own.
    fn policy(&self, program: Program) -> Result<Option<Policy>, CliError> {
        let goforgets = self.default_rate.or(self.expire_sigma).is_some() || self.prune.is_some();
        let misplaced = match program {
            Program::Goforget => self.namespace.is_some(),
            Program::Pyforget => goforgets || self.namespace.is_some(),
            Program::Forgetsy => goforgets || self.half_life.is_some(),
        };
        if misplaced {
            let program = program.name();
            let message =
                format!("a flag was given that is not for {program}; see `import --help`");
            return Err(CliError::Usage(message));
        }
        let prune = self.prune.unwrap_or(program == Program::Goforget);
        Ok(Some(match (program, self.half_life) {
            (Program::Forgetsy, _) => return Ok(None),
            (_, Some(half_life)) => legacy::poisson_policy(half_life, prune),
            (Program::Pyforget, None) => legacy::pyforget_policy()?,
            (Program::Goforget, None) => legacy::goforget_policy(
                self.default_rate.unwrap_or(legacy::GOFORGET_RATE),
                self.expire_sigma.unwrap_or(legacy::GOFORGET_EXPIRE_SIGMA),
                prune,
            )?,
        }))
    }
}

pub(super) fn run(
    program: Program,
    args: &MigrationArgs,
    server: &ServerArgs,
) -> Result<(), CliError> {
    let policy = args.policy(program)?;
    let namespace = args.namespace.as_deref().unwrap_or("forgetsy");
    let source = args.source.as_deref().unwrap_or_default();
    let mut source = OldDatabase::open(source, program, namespace)?;
    let mut upload = Upload::new(server, None);
    let (mut seen, mut sets, mut skipped, mut unlisted) = (HashSet::new(), 0, Vec::new(), 0);

    while let Some(keys) = source.next_keys()? {
        for (key, key_type) in keys
            .into_iter()
            .filter(|(key, _)| seen.insert(xxh3_128(key)))
        {
            let line = match source.examine(&key, &key_type)? {
                Found::Companion => continue,
                Found::Other(reason) => Err(reason.to_owned()),
                Found::Set(name, set, slower) => {
                    line(name, set, slower, policy).map_err(|e| e.to_string())
                }
            };
            match line {
                Ok(line) => {
                    upload.add(&line)?;
                    sets += 1;
                }
                Err(_) if skipped.len() == SKIPPED_KEYS_LISTED => unlisted += 1,
                Err(reason) => skipped.push((text_of(&key), reason)),
            }
        }
        upload
            .progress
            .set_message(format!("{} keys scanned", seen.len()));
    }
    upload.finish(&skipped)?;
    if unlisted > 0 {
        print::remark(&format!("skipped {unlisted} more keys"));
    }
    if sets == 0 {
        let program = program.name();
        return Err(CliError::Usage(format!(
            "the source holds nothing of {program}'s; check the database number at the end of \
             --source (goforget usually writes to /1, pyforget to /2, forgetsy to /0)"
        )));
    }
    Ok(())
}

/// A line of an export, checked here so that one odd key does not fail its whole batch.
fn line(
    name: String,
    set: OldSet,
    slower: Option<OldSet>,
    policy: Option<Policy>,
) -> Result<Vec<u8>> {
    let policy = policy.map_or_else(|| legacy::forgetsy_policy(&set, slower.as_ref()), Ok)?;
    let now = system_now();
    let slower = slower.zip(policy.of_baseline());
    let record = Record::Distribution {
        name,
        counts: set.into_tally(policy, None, now),
        baseline: slower.map(|(set, slow)| set.into_tally(slow, Some(policy.half_life), now)),
    };
    let (line, mut reader) = (record.line(), Reader::new(now));
    reader.read(&first_line())?;
    reader.read_line(&line)?;
    Ok(line)
}
