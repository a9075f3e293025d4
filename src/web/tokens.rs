//! Bearer tokens, and the rights that each of them holds.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::error::Result;
use crate::support::glob::{Glob, Scope};

/// What a [`Token`] allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Right {
    /// Counts, catalogs, anomalies, and feeds that name no viewer.
    Read,
    /// Feeds for a viewer, and feedback.
    Feed,
    /// Everything, exports and viewers' records too.
    Write,
}

impl Right {
    const ALL: [Self; 3] = [Self::Read, Self::Feed, Self::Write];
}

impl fmt::Display for Right {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Read => "read",
            Self::Feed => "feed",
            Self::Write => "write",
        })
    }
}

/// A Bearer token with its rights, for [`Options::token`](super::options::Options::token).
///
/// ```
/// use forgettable::http::{Options, Right, Token};
///
/// let customer = Token::new("secret", [Right::Read]).matching("link:c42:*")?;
/// let options = Options::new().write_token("other secret").token(customer);
/// # Ok::<(), forgettable::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Token {
    secret: String,
    rights: Vec<Right>,
    scope: Scope,
}

impl Token {
    /// A token that holds `rights` on every name.
    pub fn new(secret: impl Into<String>, rights: impl IntoIterator<Item = Right>) -> Self {
        Self {
            secret: secret.into(),
            rights: rights.into_iter().collect(),
            scope: Scope::ALL,
        }
    }

    /// Limits it to the distributions and catalogs whose whole names match a glob (`*`, `?`).
    ///
    /// # Errors
    /// If the glob is empty or over 512 bytes.
    pub fn matching(mut self, glob: &str) -> Result<Self> {
        self.scope = Scope::matching(Glob::new(glob)?);
        Ok(self)
    }
}

impl fmt::Debug for Token {
    /// Leaves out the secret.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Token");
        out.field("rights", &self.rights).finish_non_exhaustive()
    }
}

/// A key that is compared in constant time. The standard map hashes with a random key of its own,
/// so the time of a lookup does not tell how near a guess was.
#[derive(Clone)]
struct Secret<'a>(Cow<'a, [u8]>);

impl PartialEq for Secret<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for Secret<'_> {}

impl Hash for Secret<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(&self.0);
    }
}

/// For each right that one secret holds, the names that it holds it on.
#[derive(Clone, Default)]
pub(crate) struct Grants([Option<Scope>; Right::ALL.len()]);

impl Grants {
    pub(crate) fn scope(&self, right: Right) -> Option<&Scope> {
        self.0[right as usize].as_ref()
    }

    fn add(&mut self, right: Right, scope: &Scope) {
        let widened = match self.scope(right) {
            Some(held) => held.union(scope),
            None => scope.clone(),
        };
        self.0[right as usize] = Some(widened);
    }
}

/// All of a server's tokens.
#[derive(Clone, Default)]
pub(crate) struct Tokens {
    grants: HashMap<Secret<'static>, Grants>,
    guard_reads: bool,
}

impl Tokens {
    /// A secret that is added again holds the rights of both tokens.
    pub(crate) fn add(&mut self, token: Token) {
        self.guard_reads |= token.rights.contains(&Right::Read);
        let secret = Secret(token.secret.into_bytes().into());
        let grants = self.grants.entry(secret).or_default();
        let can_write = token.rights.contains(&Right::Write);
        for right in Right::ALL {
            if can_write || token.rights.contains(&right) {
                grants.add(right, &token.scope);
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.grants.is_empty()
    }

    /// Whether a caller with no token holds this right.
    pub(super) fn leave_open(&self, right: Right) -> bool {
        self.is_empty() || (right == Right::Read && !self.guard_reads)
    }

    /// `None` if the request has no token, or one that is unknown.
    pub(super) fn grants_of<'a>(&'a self, headers: &'a HeaderMap) -> Option<&'a Grants> {
        if self.is_empty() {
            return None;
        }
        self.grants.get(&Secret(bearer_token(headers)?.into()))
    }
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme
        .eq_ignore_ascii_case(b"bearer ")
        .then(|| token.trim_ascii())
}
