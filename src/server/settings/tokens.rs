//! The `[[token]]` tables of the config file.

use serde::Deserialize;

use crate::api::json::secret;
use crate::support::variables::secret_in_variable;
use crate::web::tokens::{Right, Token};

pub(super) const UNUSABLE: &str = "a token must be printable ASCII with no spaces, and not empty";

/// A `[[token]]` table. Its errors do not quote its values, since any could be a misplaced token.
#[derive(Deserialize)]
#[serde(try_from = "TokenFields")]
pub(super) struct TokenTable(pub Token);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TokenFields {
    #[serde(default, deserialize_with = "secret")]
    token: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    token_env: Option<String>,
    can: Option<toml::Value>,
    #[serde(rename = "match", default, deserialize_with = "secret")]
    glob: Option<String>,
}

impl TryFrom<TokenFields> for TokenTable {
    type Error = String;

    fn try_from(fields: TokenFields) -> Result<Self, String> {
        let secret = match (fields.token, fields.token_env) {
            (Some(secret), None) => secret,
            (None, Some(variable)) => secret_in_variable("token", &variable)?,
            _ => return Err("a [[token]] needs one of token and token_env".to_owned()),
        };
        if !is_usable(&secret) {
            return Err(UNUSABLE.to_owned());
        }
        let rights: Option<Vec<Right>> = fields.can.and_then(|can| can.try_into().ok());
        let Some(rights) = rights.filter(|rights| !rights.is_empty()) else {
            let example = r#"can = ["read"]"#;
            return Err(format!(
                "a [[token]] needs a list of read, feed or write, such as {example}"
            ));
        };
        let mut token = Token::new(secret, rights);
        if let Some(glob) = fields.glob {
            token = token.matching(&glob).map_err(|error| error.to_string())?;
        }
        Ok(Self(token))
    }
}

pub(super) fn is_usable(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Reads the tables. The parser would quote the value of a plain `token = "…"` in its error.
pub(super) fn tables<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Vec<TokenTable>, D::Error> {
    Vec::deserialize(input).map_err(|error: D::Error| {
        if !error.to_string().contains("invalid type") {
            return error;
        }
        serde::de::Error::custom("token must be [[token]] tables; did you mean write_token?")
    })
}
