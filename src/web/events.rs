//! The body of a request that counts: one event, a list of them, or JSON Lines.

use serde::Deserialize;
use utoipa::PartialSchema;
use utoipa::openapi::Required;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};

use super::json_list;
use super::request::Request;
use super::response::HttpError;
use crate::api::receipt::Skipped;
use crate::error::{Error, Result};
use crate::limits;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct EventParameters {
    /// `skip` leaves bad events out and lists them
    #[param(value_type = Option<String>, pattern = "^(reject|skip)$")]
    on_invalid: Option<OnInvalid>,
}

/// Describes the header in the OpenAPI document. Handlers read it with `idempotency::key`.
pub(crate) struct IdempotencyHeader;

impl utoipa::IntoParams for IdempotencyHeader {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let description = "Makes a retry within ten minutes count only what was not yet counted";
        let header = ParameterBuilder::new()
            .name("Idempotency-Key")
            .parameter_in(ParameterIn::Header)
            .required(Required::False)
            .description(Some(description))
            .schema(Some(String::schema()));
        vec![header.build()]
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OnInvalid {
    Reject,
    Skip,
}

/// Hands each event's JSON to `add`, which returns the memory that it has taken for it. Under
/// `on_invalid=skip` this also returns the events that `add` refused.
pub(crate) async fn parse<Events: Send + 'static>(
    request: &mut Request,
    example: &'static str,
    mut events: Events,
    add: impl Fn(&mut Events, &str) -> Result<usize> + Send + 'static,
) -> Result<(Events, Option<Vec<Skipped>>), HttpError> {
    let EventParameters { on_invalid } = request.query()?;
    let skips = on_invalid == Some(OnInvalid::Skip);
    let parsing = request.parse_body(limits::REQUEST_BYTES, move |body, memory| {
        if body.trim_ascii().is_empty() {
            let message = format!("the body is empty; send an event such as {example}");
            return Err(Error::invalid(message));
        }
        let mut skipped = Vec::new();
        json_list::walk(body, |index, event| {
            if index == limits::REQUEST_EVENTS {
                let message = "a request takes 100,000 events; send them in parts";
                return Err(Error::too_large(message));
            }
            match event.and_then(|json| add(&mut events, json)) {
                Ok(bytes) => memory.grow(bytes),
                Err(error) if skips => {
                    let message = error.to_string();
                    // The message is held here and again in the answer, which cannot be refused.
                    memory.grow(3 * (message.len() + size_of::<Skipped>()))?;
                    skipped.push(Skipped { index, message });
                    Ok(())
                }
                Err(error) => Err(error.at(format_args!("event {index}"))),
            }
        })?;
        Ok((events, skips.then_some(skipped)))
    });
    parsing.await
}
