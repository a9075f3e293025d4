//! The keys of the index, which holds the anomalies of all distributions, their incidents and the
//! silences. They are in one cluster slot, and change together.
//!
//! Incidents are worked out in Rust. So a writer reads what it needs, and its write is refused if any
//! other has come between.
//!
//! | `ft:a:{anomalies}` and | Holds |
//! |---|---|
//! | nothing | under the distribution's name, 0xFF and the id: a float for the watch's revision, and a `Member` |
//! | `:score`, `:time`, `:age`, `:name` | those fields by score, by end (infinite while under way), by last change and by name |
//! | `:members`, `:leads` | the entries of `incidents/entries.rs` |
//! | `:incidents` | a `Summary` under each id, and the version of the index under `!` |
//! | `:incidents:score`, `:incidents:time` | those ids by score and by end |
//! | `:changes`, `:withdrawn` | what alerts follow: `changes.rs` |
//! | `:silences` | `silences.rs` |
//! | `:rulings` | the verdicts that watches have yet to take: `rulings.rs` |

use std::time::Duration;

use super::{WatchStore, scripts};
use crate::error::{Error, Result};
use crate::redis::keys::Kind;
use crate::redis::reply::Fields;
use crate::redis::routing::{Call, Effect, Script};

/// Lua passes only some thousands of arguments to one command. It is even, for those in pairs.
const ARGUMENTS_AT_ONCE: usize = 1_000;
const ATTEMPTS: u32 = 40;

#[derive(Clone, Copy)]
pub(super) enum Key {
    Records = 1,
    ByScore,
    ByTime,
    ByName,
    ByAge,
    Members,
    Leads,
    Incidents,
    IncidentsByScore,
    IncidentsByTime,
    Changes,
    Withdrawn,
    Silences,
    Rulings,
}

const SUFFIXES: [&str; Key::Rulings as usize] = [
    "",
    ":score",
    ":time",
    ":name",
    ":age",
    ":members",
    ":leads",
    ":incidents",
    ":incidents:score",
    ":incidents:time",
    ":changes",
    ":withdrawn",
    ":silences",
    ":rulings",
];

/// What the index was like at a read.
#[derive(Clone, Default)]
pub(crate) struct Version(Vec<u8>);

/// Commands that run as one.
#[derive(Default)]
pub(super) struct Commands(Vec<Vec<u8>>);

pub(super) fn number(value: f64) -> Vec<u8> {
    format!("{value:?}").into_bytes()
}

impl Commands {
    pub(super) fn cmd<A: Into<Vec<u8>>>(
        mut self,
        name: &str,
        key: Key,
        arguments: impl IntoIterator<Item = A>,
    ) -> Self {
        let arguments: Vec<Vec<u8>> = arguments.into_iter().map(Into::into).collect();
        let numbers = [key as usize, arguments.len()].map(|one| one.to_string().into_bytes());
        self.0.push(name.into());
        self.0.extend(numbers.into_iter().chain(arguments));
        self
    }

    /// A command that has nothing but its key.
    pub(super) fn plain(self, name: &str, key: Key) -> Self {
        self.cmd(name, key, [""; 0])
    }

    /// As many commands as the arguments need, and so none for none.
    pub(super) fn each(self, name: &str, key: Key, arguments: &[Vec<u8>]) -> Self {
        let parts = arguments.chunks(ARGUMENTS_AT_ONCE);
        parts.fold(self, |all, part| all.cmd(name, key, part.to_vec()))
    }

    /// The first `most` members from `from` to before `to`.
    pub(super) fn between(self, key: Key, from: &[u8], to: &[u8], most: usize) -> Self {
        self.range(
            key,
            [[b"[", from].concat(), [b"(", to].concat()],
            "BYLEX",
            most,
        )
    }

    /// `words` say what the bounds are, and may turn the order round.
    pub(super) fn range(self, key: Key, bounds: [Vec<u8>; 2], words: &str, most: usize) -> Self {
        let words = format!("{words} LIMIT 0 {most}");
        let words = words.split(' ').map(|word| word.as_bytes().to_vec());
        self.cmd("ZRANGE", key, bounds.into_iter().chain(words))
    }
}

impl WatchStore {
    fn index_key(&self, suffix: &str) -> Vec<u8> {
        let records = self.db.keys.of(Kind::Anomalies, "anomalies");
        [&records, suffix.as_bytes()].concat()
    }

    pub(super) fn call_on(&self, script: &'static Script, keys: [Key; 4]) -> Call {
        let keys = keys.map(|key| self.index_key(SUFFIXES[key as usize - 1]));
        keys.into_iter().fold(self.db.call(script), Call::key)
    }

    fn call_on_all(&self, script: &'static Script) -> Call {
        let keys = SUFFIXES.iter().map(|suffix| self.index_key(suffix));
        keys.fold(self.db.call(script), Call::key)
    }

    /// Returns the replies to some commands.
    pub(super) async fn read_index(&self, commands: Commands) -> Result<(Version, Fields)> {
        let call = self.call_on_all(&scripts::READ).args(commands.0);
        let mut replies = Fields::of(self.db.redis.run(&call).await?)?;
        Ok((Version(replies.bytes()?), replies))
    }

    /// Returns false, and writes nothing, if the index has changed since it had this version.
    pub(super) async fn write_index(
        &self,
        effect: Effect,
        version: &Version,
        commands: Commands,
    ) -> Result<bool> {
        let script = match effect {
            Effect::Writes => &scripts::WRITE,
            Effect::Deletes => &scripts::DELETE,
            Effect::Stages | Effect::Reads => &scripts::STAGE,
        };
        let call = self.call_on_all(script).arg(&*version.0).args(commands.0);
        Ok(self.db.run(call, "anomalies").await?.is_some())
    }

    /// Runs commands that no other writer depends on, and that take next to no memory.
    pub(super) async fn tidy_index(&self, commands: Commands) -> Result<()> {
        let call = self.call_on_all(&scripts::TIDY).args(commands.0);
        self.db.redis.run(&call).await.map(drop)
    }

    /// Repeats a read and a write until no other instance has come between them, which an attempt
    /// says by giving something.
    pub(crate) async fn in_turn<T, Attempt>(&self, attempt: impl Fn() -> Attempt) -> Result<T>
    where
        Attempt: Future<Output = Result<Option<T>>>,
    {
        let _turn = self.index_turn.lock().await;
        for failures in 0..ATTEMPTS {
            if let Some(outcome) = attempt().await? {
                return Ok(outcome);
            }
            let longest_pause = Duration::from_millis(2) * failures.min(10);
            tokio::time::sleep(longest_pause.mul_f64(rand::random())).await;
        }
        Err(Error::unavailable(
            "other instances kept changing the incidents; try again shortly",
        ))
    }
}
