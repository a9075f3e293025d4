//! The mathematical functions of the `sqlite3` shell, which rusqlite's bundled SQLite lacks.
//!
//! SQLite has them behind a compile-time flag. That could be set only through the builder's
//! environment, which `cargo install` does not take from a package.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These return an integer unchanged.
const ROUNDING: [(&str, Unary); 4] = [
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
    ("floor", f64::floor),
    ("trunc", f64::trunc),
];
const UNARY: [(&str, Unary); 20] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", |x| positive(x).ln()),
    ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()),
    ("log2", |x| positive(x).log2()),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("asinh", f64::asinh),
    ("acosh", f64::acosh),
    ("atanh", f64::atanh),
    ("degrees", f64::to_degrees),
    ("radians", f64::to_radians),
];
const BINARY: [(&str, Binary); 5] = [
    ("pow", f64::powf),
    ("power", f64::powf),
    ("mod", |x, y| x % y),
    ("atan2", f64::atan2),
    ("log", |base, x| match base {
        1.0 => f64::NAN,
        _ => positive(x).log(positive(base)),
    }),
];

/// Each function returns NULL for an argument that is not a number, or is outside its domain. For
/// the latter the Rust function returns NaN, which SQLite stores as NULL.
pub(super) fn register(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, flags, move |call| {
            Ok(match numeric(call.get_raw(0)) {
                Value::Real(real) => Value::Real(round(real)),
                integer_or_null => integer_or_null,
            })
        })?;
    }
    for (name, function) in UNARY {
        connection
            .create_scalar_function(name, 1, flags, move |call| Ok(real(call, 0).map(function)))?;
    }
    for (name, function) in BINARY {
        connection.create_scalar_function(name, 2, flags, move |call| {
            Ok(real(call, 0)
                .zip(real(call, 1))
                .map(|(x, y)| function(x, y)))
        })?;
    }
    connection.create_scalar_function("pi", 0, flags, |_| Ok(std::f64::consts::PI))
}

/// SQLite's logarithm of zero is NULL, not minus infinity.
fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

/// An integer, a real or NULL. Text counts if it spells a number, as after the shell's `.import`.
fn numeric(value: ValueRef) -> Value {
    let text = match value {
        ValueRef::Integer(integer) => return Value::Integer(integer),
        ValueRef::Real(real) => return Value::Real(real),
        ValueRef::Text(bytes) => str::from_utf8(bytes).unwrap_or_default().trim_ascii(),
        ValueRef::Null | ValueRef::Blob(_) => return Value::Null,
    };
    match (text.parse(), text.parse()) {
        (Ok(integer), _) => Value::Integer(integer),
        // Rust also parses "inf" and "nan", which SQLite takes for words.
        (_, Ok(real)) if text.contains(|c: char| c.is_ascii_digit()) => Value::Real(real),
        _ => Value::Null,
    }
}

fn real(call: &Context, index: usize) -> Option<f64> {
    match numeric(call.get_raw(index)) {
        Value::Integer(integer) => Some(integer as f64),
        Value::Real(real) => Some(real),
        _ => None,
    }
}
