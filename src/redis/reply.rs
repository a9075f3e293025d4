//! Reading what the scripts answer.

use redis::Value;

use crate::error::{Error, ErrorKind, Result, quoted};

/// The fields of a script's reply, taken in order.
pub(crate) struct Fields(std::vec::IntoIter<Value>);

pub(crate) fn malformed() -> Error {
    Error::unavailable("Redis gave a reply that cannot be understood")
}

/// The error for a status that no script's caller expects. `name` is whose key it was.
pub(crate) fn refusal(status: &[u8], name: &str) -> Error {
    let name = quoted(name);
    match status {
        b"foreign" => Error::new(
            ErrorKind::ForeignValue,
            format!(
                "the Redis key for {name} holds a value that forgettable did not write; it was \
                 left alone. Remove it, or choose another key prefix"
            ),
        ),
        b"newer" => Error::new(
            ErrorKind::NewerFormat,
            format!(
                "{name} was stored by a later release and was left alone; upgrade this instance"
            ),
        ),
        b"conflict" => Error::new(
            ErrorKind::IdempotencyConflict,
            format!(
                "this Idempotency-Key was used for other events to {name}, which stand; \
                 use a new key only for events that were never sent"
            ),
        ),
        b"linear" => Error::new(
            ErrorKind::WrongLaw,
            format!("{name} follows goforget's linear rule, which takes no `at`; leave it out"),
        ),
        b"not_linear" => Error::new(
            ErrorKind::WrongLaw,
            format!("{name} has a half-life, so it takes no decrements"),
        ),
        b"incomplete" => Error::unavailable(format!(
            "Redis lost part of the upload of {name}, which is unchanged; send it again"
        )),
        _ => malformed(),
    }
}

/// Reads the reply of a script that does its work, or returns a status that says there is nothing
/// to work on (`None`) or why it must not.
pub(crate) fn found(reply: Value, name: &str) -> Result<Option<Fields>> {
    match reply {
        Value::Array(fields) => Ok(Some(Fields(fields.into_iter()))),
        Value::BulkString(status) => match status.as_slice() {
            b"ok" => Ok(Some(Fields(Vec::new().into_iter()))),
            b"missing" | b"expired" | b"changed" | b"wait" => Ok(None),
            status => Err(refusal(status, name)),
        },
        _ => Err(malformed()),
    }
}

pub(crate) fn float(value: &Value) -> Result<f64> {
    let Value::BulkString(text) = value else {
        return Err(malformed());
    };
    let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    number.ok_or_else(malformed)
}

impl Fields {
    pub(crate) fn of(reply: Value) -> Result<Self> {
        match reply {
            Value::Array(fields) => Ok(Self(fields.into_iter())),
            _ => Err(malformed()),
        }
    }

    pub(crate) fn remaining(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn value(&mut self) -> Result<Value> {
        self.0.next().ok_or_else(malformed)
    }

    pub(crate) fn bytes(&mut self) -> Result<Vec<u8>> {
        match self.value()? {
            Value::BulkString(bytes) => Ok(bytes),
            _ => Err(malformed()),
        }
    }

    /// Nil counts as no bytes.
    pub(crate) fn bytes_or_nil(&mut self) -> Result<Vec<u8>> {
        match self.value()? {
            Value::BulkString(bytes) => Ok(bytes),
            Value::Nil => Ok(Vec::new()),
            _ => Err(malformed()),
        }
    }

    pub(crate) fn text(&mut self) -> Result<String> {
        String::from_utf8(self.bytes()?).map_err(|_| malformed())
    }

    pub(crate) fn float(&mut self) -> Result<f64> {
        float(&self.value()?)
    }

    pub(crate) fn count(&mut self) -> Result<usize> {
        usize::try_from(self.integer()?).map_err(|_| malformed())
    }

    pub(crate) fn integer(&mut self) -> Result<i64> {
        match self.value()? {
            Value::Int(number) => Ok(number),
            _ => Err(malformed()),
        }
    }

    /// All the fields that are left, which must be strings.
    pub(crate) fn all_bytes(mut self) -> Result<Vec<Vec<u8>>> {
        (0..self.remaining()).map(|_| self.bytes()).collect()
    }

    pub(crate) fn list(&mut self) -> Result<Self> {
        Self::of(self.value()?)
    }
}
