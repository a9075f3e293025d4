//! Reading what goforget, pyforget and forgetsy keep in Redis. Nothing here writes.
//!
//! It uses plain commands on a plain connection, since their Redis may be far older than ours.

use std::time::Duration;

use redis::{Commands, Connection, RedisError};

use super::set::OldSet;
use crate::dropin::{PYFORGET_EMPTY_KEY, Program, text_of};
use crate::error::{Error, Result};

const SCAN_STEP: usize = 1_000;
const TIMEOUT: Duration = Duration::from_secs(30);

type TypedKey = (Vec<u8>, String);
type Members = Vec<(Vec<u8>, f64)>;

/// What a key of the old program's database turned out to be.
pub(super) enum SourceKey {
    /// A distribution; in forgetsy's case perhaps with the slower half of its Delta.
    Set(String, OldSet, Option<OldSet>),
    /// Something that is dealt with as part of another key, or one of our own.
    Companion,
    Other(&'static str),
}

pub(super) struct OldDatabase {
    connection: Connection,
    program: Program,
    /// forgetsy's namespace, with its colon.
    namespace: Vec<u8>,
    /// `None` after the last page.
    cursor: Option<u64>,
}

fn unreadable(error: RedisError) -> Error {
    Error::unavailable(format!("cannot read the source Redis: {error}"))
}

impl OldDatabase {
    pub(super) fn open(url: &str, program: Program, namespace: &str) -> Result<Self> {
        let client = redis::Client::open(url).map_err(|_| {
            Error::invalid("--source takes redis://[:password@]host[:port]/db or unix:///path")
        })?;
        let connection = client
            .get_connection_with_timeout(TIMEOUT)
            .map_err(unreadable)?;
        connection
            .set_read_timeout(Some(TIMEOUT))
            .map_err(unreadable)?;
        let colon = if namespace.is_empty() { "" } else { ":" };
        Ok(Self {
            connection,
            program,
            namespace: [namespace, colon].concat().into_bytes(),
            cursor: Some(0),
        })
    }

    /// The next keys with their types, or `None` after the last. A key may come twice.
    pub(super) fn next_keys(&mut self) -> Result<Option<Vec<TypedKey>>> {
        let Some(cursor) = self.cursor else {
            return Ok(None);
        };
        let mut scan = redis::cmd("SCAN");
        let page = scan
            .arg(cursor)
            .arg("COUNT")
            .arg(SCAN_STEP)
            .query(&mut self.connection);
        let (next, keys): (u64, Vec<Vec<u8>>) = page.map_err(unreadable)?;
        self.cursor = (next != 0).then_some(next);
        if keys.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let mut types = redis::pipe();
        for key in &keys {
            types.key_type(key);
        }
        let types: Vec<String> = types.query(&mut self.connection).map_err(unreadable)?;
        Ok(Some(keys.into_iter().zip(types).collect()))
    }

    pub(super) fn examine(&mut self, key: &[u8], key_type: &str) -> Result<SourceKey> {
        let found = match (self.program, key_type) {
            (_, "none") => Ok(SourceKey::Companion),
            _ if matches!(key, [b'f', b't', b':', _, b':', b'{', ..]) => Ok(SourceKey::Companion),
            (Program::Forgetsy, "zset") => self.forgetsy_set(key),
            (Program::Goforget | Program::Pyforget, "zset") => self.set_with_companions(key),
            (Program::Goforget | Program::Pyforget, "string") => self.companion(key),
            _ => Ok(SourceKey::Other("it is not a sorted set")),
        };
        match found {
            Err(error) if error.to_string().contains("WRONGTYPE") => Ok(SourceKey::Other(
                "a key that goes with it has the wrong type",
            )),
            found => found.map_err(unreadable),
        }
    }

    fn companion(&mut self, key: &[u8]) -> Result<SourceKey, RedisError> {
        let set = self
            .program
            .key_suffixes()
            .into_iter()
            .find_map(|suffix| key.strip_suffix(suffix));
        Ok(match set {
            Some(set) if self.is_sorted_set(set)? => SourceKey::Companion,
            Some(_) => SourceKey::Other("it is a time or a total with no bins"),
            None => SourceKey::Other("it is not a sorted set"),
        })
    }

    fn set_with_companions(&mut self, key: &[u8]) -> Result<SourceKey, RedisError> {
        let time_key = [key, self.program.key_suffixes()[0]].concat();
        let mut both = redis::pipe();
        both.atomic().get(time_key).zrange_withscores(key, 0, -1);
        let (time, members): (Option<Vec<u8>>, Members) = both.query(&mut self.connection)?;
        let Some(decayed_at) = time.and_then(|time| str::from_utf8(&time).ok()?.parse().ok())
        else {
            return Ok(SourceKey::Other("it has no time of last decay"));
        };
        let name = match key {
            [] if self.program == Program::Pyforget => PYFORGET_EMPTY_KEY.to_owned(),
            _ => text_of(key),
        };
        let set = OldSet {
            decayed_at,
            lifetime: None,
            counts: named(members),
        };
        Ok(SourceKey::Set(name, set, None))
    }

    /// A Delta is a set and another, of twice the lifetime, whose name ends in `_2t`.
    fn forgetsy_set(&mut self, key: &[u8]) -> Result<SourceKey, RedisError> {
        let Some(name) = key.strip_prefix(self.namespace.as_slice()).map(text_of) else {
            return Ok(SourceKey::Other("it is outside the namespace"));
        };
        let Some(set) = self.read_forgetsy(key)? else {
            return Ok(SourceKey::Other(
                "it has no lifetime or no time of last decay",
            ));
        };
        let is_delta =
            |fast: &OldSet, slow: &OldSet| fast.lifetime.map(|t| 2.0 * t) == slow.lifetime;
        if let Some(faster) = key.strip_suffix(b"_2t")
            && self
                .read_forgetsy(faster)?
                .is_some_and(|faster| is_delta(&faster, &set))
        {
            return Ok(SourceKey::Companion);
        }
        let slower = self.read_forgetsy(&[key, b"_2t"].concat())?;
        let slower = slower.filter(|slower| is_delta(&set, slower));
        Ok(SourceKey::Set(name, set, slower))
    }

    fn read_forgetsy(&mut self, key: &[u8]) -> Result<Option<OldSet>, RedisError> {
        if !self.is_sorted_set(key)? {
            return Ok(None);
        }
        let mut counts = named(self.connection.zrange_withscores(key, 0, -1)?);
        let mut take = |member: &str| {
            let index = counts.iter().position(|(bin, _)| bin == member)?;
            Some(counts.swap_remove(index).1)
        };
        let bookkeeping = take("_last_decay").zip(take("_t"));
        Ok(bookkeeping.map(|(decayed_at, lifetime)| OldSet {
            decayed_at,
            lifetime: Some(lifetime),
            counts,
        }))
    }

    fn is_sorted_set(&mut self, key: &[u8]) -> Result<bool, RedisError> {
        Ok(self.connection.key_type::<_, String>(key)? == "zset")
    }
}

fn named(members: Members) -> Vec<(String, f64)> {
    members
        .into_iter()
        .map(|(member, score)| (text_of(&member), score))
        .collect()
}
