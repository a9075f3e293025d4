//! One call of a Lua script: the unit that is routed, retried and reported on.

use std::sync::OnceLock;

use redis::Cmd;

/// What a script does to Redis, which decides when it is refused and whether it may be resent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Runs even when Redis is full or read-only. May be resent.
    Reads,
    /// Writes to a key that nothing reads yet, or does a step of paged work. Both are safe to
    /// repeat, so it may be resent.
    Stages,
    /// Refused whole when Redis is full. Never resent once it may have run.
    Writes,
    /// A write that runs even when Redis is full, since it frees memory.
    Deletes,
}

impl Effect {
    /// Whether readers can see the change, so that running it twice would count twice.
    pub(super) fn is_visible(self) -> bool {
        matches!(self, Self::Writes | Self::Deletes)
    }

    pub(super) fn takes_memory(self) -> bool {
        matches!(self, Self::Stages | Self::Writes)
    }
}

pub(crate) struct Script {
    pub(super) effect: Effect,
    body: String,
    usual: Source,
    across_slots: OnceLock<Source>,
}

struct Source {
    text: String,
    sha: String,
}

impl Source {
    /// The shebang makes Redis decide up front whether the script may run. Without one it could
    /// be stopped at its first write, or be let past the memory limit.
    fn new(effect: Effect, more_flags: &[&str], body: &str) -> Self {
        let flags: &[&str] = match effect {
            Effect::Reads => &["no-writes"],
            Effect::Stages | Effect::Writes => &[],
            Effect::Deletes => &["allow-oom"],
        };
        let text = match [flags, more_flags].concat().join(",") {
            flags if flags.is_empty() => format!("#!lua\n{body}"),
            flags => format!("#!lua flags={flags}\n{body}"),
        };
        let sha = sha1_smol::Sha1::from(&text).digest().to_string();
        Self { text, sha }
    }
}

impl Script {
    pub(crate) fn new(effect: Effect, parts: &[&str]) -> Self {
        let body = parts.concat();
        Self {
            effect,
            usual: Source::new(effect, &[], &body),
            across_slots: OnceLock::new(),
            body,
        }
    }

    fn source_across_slots(&self) -> &Source {
        self.across_slots.get_or_init(|| {
            let body = [include_str!("lua/undeclared_keys.lua"), &self.body].concat();
            Source::new(self.effect, &["allow-cross-slot-keys"], &body)
        })
    }
}

pub(crate) struct Call {
    pub(super) script: &'static Script,
    pub(super) keys: Vec<Vec<u8>>,
    arguments: Vec<Vec<u8>>,
    is_across_slots: bool,
}

impl Call {
    pub(crate) fn new(script: &'static Script) -> Self {
        Self {
            script,
            keys: Vec::new(),
            arguments: Vec::new(),
            is_across_slots: false,
        }
    }

    /// In a cluster, all keys of a call must share a slot.
    pub(crate) fn key(mut self, key: impl Into<Vec<u8>>) -> Self {
        self.keys.push(key.into());
        self
    }

    pub(crate) fn arg(mut self, argument: impl Into<Vec<u8>>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    pub(crate) fn args<A: Into<Vec<u8>>>(mut self, more: impl IntoIterator<Item = A>) -> Self {
        self.arguments.extend(more.into_iter().map(Into::into));
        self
    }

    /// Lets the keys be in any slots of the primary that has the first. `crossing.rs` says when that
    /// is safe, and what the script must then do.
    pub(crate) fn across_slots(mut self) -> Self {
        self.is_across_slots = true;
        self
    }

    pub(crate) fn first_key(&self) -> &[u8] {
        self.keys.first().map_or(&[], Vec::as_slice)
    }

    /// With `by_source`, the command is EVAL, which also loads the script into the server's cache.
    pub(super) fn command(&self, by_source: bool) -> Cmd {
        let operands = || self.keys.iter().chain(&self.arguments);
        let bytes = operands().map(Vec::len).sum::<usize>();
        let mut command = Cmd::with_capacity(operands().count() + 4, bytes + 64);
        let source = if self.is_across_slots {
            self.script.source_across_slots()
        } else {
            &self.script.usual
        };
        if by_source {
            command.arg("EVAL").arg(&source.text);
        } else {
            command.arg("EVALSHA").arg(&source.sha);
        }
        if self.is_across_slots {
            command.arg(0);
        }
        command.arg(self.keys.len());
        for operand in operands() {
            command.arg(operand.as_slice());
        }
        command
    }
}

/// The cluster slot of a key: that of its hash tag if it has one.
pub(crate) fn slot_of(key: &[u8]) -> u16 {
    let after_brace = key.splitn(2, |&byte| byte == b'{').nth(1);
    let tag = after_brace.and_then(|rest| Some(&rest[..rest.iter().position(|&b| b == b'}')?]));
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    crc16::State::<crc16::XMODEM>::calculate(hashed) % 16_384
}

#[cfg(test)]
mod tests {
    use super::slot_of;

    #[test]
    fn slots_follow_the_cluster_specification() {
        assert_eq!(slot_of(b"123456789"), 0x31C3);
        assert_eq!(slot_of(b"ft:d:{123456789}:x}"), 0x31C3);
        assert_ne!(slot_of(b"{}123456789"), 0x31C3);
    }
}
