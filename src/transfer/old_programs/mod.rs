//! `import --from`: copying the data of goforget, pyforget or forgetsy.

mod set;
mod source;

use std::collections::HashSet;

use set::OldSet;
use source::{OldDatabase, SourceKey};
use xxhash_rust::xxh3::xxh3_128;

use super::format::{Reader, first_line, record_line};
use super::service::Record;
use crate::counts::model::Policy;
use crate::counts::model::decay::HalfLife;
use crate::dropin::{Program, policies, text_of};
use crate::error::{Error, Result};
use crate::time::system_now;

#[derive(clap::Args)]
#[command(next_help_heading = "From an older program")]
pub(crate) struct MigrationArgs {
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
    fn policy(&self, program: Program) -> Result<Option<Policy>> {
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
            return Err(Error::invalid(message));
        }
        let prune = self.prune.unwrap_or(program == Program::Goforget);
        Ok(Some(match (program, self.half_life) {
            (Program::Forgetsy, _) => return Ok(None),
            (_, Some(half_life)) => policies::poisson_policy(half_life, prune),
            (Program::Pyforget, None) => policies::pyforget_policy()?,
            (Program::Goforget, None) => {
                policies::goforget_policy(self.default_rate, self.expire_sigma, prune)?
            }
        }))
    }
}

/// A walk over an old program's database, which turns each of its sets into a line of an export.
pub(crate) struct Migration {
    source: OldDatabase,
    policy: Option<Policy>,
    /// The keys of the current page that are still to be read, with their types.
    page: std::vec::IntoIter<(Vec<u8>, String)>,
    /// Hashes of the keys so far, since a scan may give a key twice.
    seen: HashSet<u128>,
}

/// What became of one key.
pub(crate) enum Migrated {
    Line(Vec<u8>),
    Skipped {
        key: String,
        reason: String,
    },
    /// It was seen before, is one of ours, or is read together with another key.
    Nothing,
}

impl Migration {
    pub(crate) fn start(program: Program, args: &MigrationArgs) -> Result<Self> {
        let policy = args.policy(program)?;
        let namespace = args.namespace.as_deref().unwrap_or("forgetsy");
        let url = args.source.as_deref().unwrap_or_default();
        Ok(Self {
            source: OldDatabase::open(url, program, namespace)?,
            policy,
            page: Vec::new().into_iter(),
            seen: HashSet::new(),
        })
    }

    pub(crate) fn keys_scanned(&self) -> usize {
        self.seen.len()
    }

    /// Reads one more key; `None` after the last.
    pub(crate) fn next_key(&mut self) -> Result<Option<Migrated>> {
        let Some((key, key_type)) = self.page.next() else {
            let page = self.source.next_keys()?;
            return Ok(page.map(|keys| {
                self.page = keys.into_iter();
                Migrated::Nothing
            }));
        };
        if !self.seen.insert(xxh3_128(&key)) {
            return Ok(Some(Migrated::Nothing));
        }
        let skipped = |reason| Migrated::Skipped {
            key: text_of(&key),
            reason,
        };
        Ok(Some(match self.source.examine(&key, &key_type)? {
            SourceKey::Companion => Migrated::Nothing,
            SourceKey::Other(reason) => skipped(reason.to_owned()),
            SourceKey::Set(name, set, slower) => match line(name, set, slower, self.policy) {
                Ok(line) => Migrated::Line(line),
                Err(error) => skipped(error.to_string()),
            },
        }))
    }
}

/// A line of an export, checked here so that one odd key does not fail its whole batch.
fn line(
    name: String,
    set: OldSet,
    slower: Option<OldSet>,
    policy: Option<Policy>,
) -> Result<Vec<u8>> {
    let lifetime = |set: &OldSet| set.lifetime.unwrap_or(0.0);
    let own_policy = || policies::forgetsy_policy(lifetime(&set), slower.as_ref().map(lifetime));
    let policy = policy.map_or_else(own_policy, Ok)?;
    let now = system_now();
    let slower = slower.zip(policy.of_baseline());
    let record = Record::Distribution {
        watch: None,
        name,
        counts: set.into_stored(policy, None, now),
        baseline: slower.map(|(set, slow)| set.into_stored(slow, Some(policy.half_life), now)),
    };
    let line = record_line(&record);
    let mut reader = Reader::new(now);
    reader.read(&first_line())?;
    reader.read_line(&line)?;
    Ok(line)
}
