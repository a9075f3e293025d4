//! Reading and inflating a request's body, within a size, a deadline and the memory budget.

use std::io;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::response::HttpError;
use crate::error::Error;
use crate::limits::MIB;
use crate::support::memory::{BLOCK_BYTES, Buffer, Reservation};

/// A body must keep up this pace, or it runs out of time.
const SLOWEST_BYTES_A_SECOND: f64 = 16_384.0;
/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// The body of a request that is under way.
pub(crate) struct RequestBody {
    /// `None` once there is nothing more worth reading.
    body: Option<Body>,
    /// Whether the client sent `Expect: 100-continue`, and so sends no body until it is asked to.
    awaits_continue: bool,
}

impl RequestBody {
    pub(crate) fn new(body: Body, awaits_continue: bool) -> Self {
        Self {
            body: (!body.is_end_stream()).then_some(body),
            awaits_continue,
        }
    }

    /// The whole body, whose capacity is added to `memory`.
    pub(crate) async fn read(
        &mut self,
        most_bytes: usize,
        memory: &Reservation,
        stall_timeout: Duration,
    ) -> Result<Vec<u8>, HttpError> {
        let announced = self
            .body
            .as_ref()
            .map_or(Some(0), |body| body.size_hint().exact());
        if announced.is_some_and(|bytes| bytes > most_bytes as u64) {
            return Err(too_large("the body", most_bytes).into());
        }
        let announced = announced.map(|bytes| bytes as usize);
        // A body that has no room now is refused before the client has spent time on sending it.
        memory.check_room(announced.unwrap_or(0))?;

        let mut whole = Buffer::new(memory);
        self.awaits_continue = false;
        let mut deadline = Instant::now() + stall_timeout;
        while let Some(chunk) = self.next_chunk(deadline).await? {
            let received = whole.len() + chunk.len();
            if received > most_bytes {
                return Err(too_large("the body", most_bytes).into());
            }
            whole.ensure_capacity(match announced {
                Some(announced) => capacity_for(received, announced),
                None => received.next_power_of_two(),
            })?;
            whole.extend(&chunk)?;
            let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST_BYTES_A_SECOND);
            deadline = (deadline + earned).min(Instant::now() + stall_timeout);
        }
        Ok(whole.finish()?)
    }

    async fn next_chunk(&mut self, deadline: Instant) -> Result<Option<Bytes>, HttpError> {
        let Some(mut body) = self.body.take() else {
            return Ok(None);
        };
        match timeout_at(deadline, body.frame()).await {
            Ok(None) => Ok(None),
            Ok(Some(Ok(frame))) => {
                self.body = (!body.is_end_stream()).then_some(body);
                Ok(Some(frame.into_data().unwrap_or_default()))
            }
            Ok(Some(Err(error))) => {
                Err(Error::invalid(format!("the body broke off: {error}")).into())
            }
            Err(_) => Err(HttpError::new(
                StatusCode::BAD_REQUEST,
                "request_timeout",
                "the body came too slowly, and nothing was changed",
            )),
        }
    }
}

fn too_large(what: &str, most_bytes: usize) -> Error {
    let most = most_bytes / MIB;
    Error::too_large(format!(
        "{what} is over the limit of {most} MiB; send it in parts"
    ))
}

/// The capacity for a body of which `received` bytes have come. A client must send an eighth of
/// what it announced before all of that is reserved, or idle connections could take the budget.
fn capacity_for(received: usize, announced: usize) -> usize {
    if announced.div_ceil(8) <= received.max(BLOCK_BYTES / 8) {
        announced
    } else {
        received.next_power_of_two()
    }
}

/// No JSON begins with these bytes. `Content-Encoding` is not consulted, because `curl` sends a
/// `.gz` file without it, and some proxies inflate a body and leave the header on.
pub(super) fn is_gzipped(body: &[u8]) -> bool {
    body.starts_with(&[0x1f, 0x8b])
}

/// Inflates a body, and stops as soon as it passes `most_bytes`.
pub(super) fn inflate(
    gzipped: Vec<u8>,
    most_bytes: usize,
    memory: &Reservation,
) -> Result<Vec<u8>, Error> {
    let mut input = MultiGzDecoder::new(&*gzipped);
    let mut whole = Buffer::new(memory);
    let mut chunk = [0; 16 * 1024];
    loop {
        let length = io::Read::read(&mut input, &mut chunk);
        let length = length
            .map_err(|error| Error::invalid(format!("the gzipped body is damaged: {error}")))?;
        let inflated = whole.len() + length;
        if inflated > most_bytes {
            return Err(too_large("the body, once inflated,", most_bytes));
        }
        if length == 0 {
            memory.shrink(gzipped.capacity());
            return whole.finish();
        }
        whole.ensure_capacity(inflated.next_power_of_two())?;
        whole.extend(&chunk[..length])?;
    }
}

impl Drop for RequestBody {
    /// Throws away the rest of a refused body for a while. Many clients read no answer until
    /// they have sent everything, and closing on them would turn the error into a reset.
    fn drop(&mut self) {
        let unread = self.body.take().filter(|_| !self.awaits_continue);
        if let (Some(mut body), Ok(runtime)) = (unread, tokio::runtime::Handle::try_current()) {
            let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
            runtime.spawn(async move { timeout(LINGER, discard).await });
        }
    }
}
