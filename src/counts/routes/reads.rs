//! Reading and sampling distributions.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::gauges::write_gauges;
use super::streaming;
use crate::api::json::to_json;
use crate::counts::api::distributions::{Sample, Snapshot};
use crate::counts::model::{Distribution, ReadOptions, Selection};
use crate::counts::service::Counts;
use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::time::json::DurationValue;
use crate::web::gauges::PROMETHEUS;
use crate::web::parameters::FormatParameter;
use crate::web::request::Request;
use crate::web::response::{
    HandlerResult, JSON, content, counted_content, large_json, written, written_json,
};

const SNAPSHOT_READS_AT_ONCE: usize = 16;
const SNAPSHOT_BINS: usize = 1_000_000;

#[derive(Default, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ReadParameters {
    /// Only this many of the largest bins
    pub top: Option<usize>,
    /// These bins; an unknown one has count 0
    #[serde(default)]
    pub bin: Vec<String>,
    /// `expected` draws and stores nothing. If left out, the policy's law applies
    #[param(value_type = Option<String>, pattern = "^(poisson|expected)$")]
    pub decay: Option<Law>,
    /// `true` shows no bin below 1, forgotten ones too. `false` is `decay=expected`
    pub floor: Option<bool>,
    /// A cached answer this old will do
    #[param(value_type = Option<String>, example = "0")]
    pub max_age: Option<DurationValue>,
}

/// The laws of decay that a reader can ask for.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Law {
    Poisson,
    Expected,
}

impl ReadParameters {
    pub(crate) fn into_options(self) -> ReadOptions {
        ReadOptions {
            selection: Selection {
                top: self.top,
                named: self.bin,
                floor: self.floor == Some(true),
            },
            expected: match self.decay {
                Some(law) => law == Law::Expected,
                // Without the parameter there is no floor either, but counts are drawn.
                None => self.floor == Some(false),
            },
            needs_poisson: self.decay == Some(Law::Poisson),
            max_age: self.max_age.map(|age| age.0).unwrap_or_default(),
        }
    }
}

/// Read a distribution as it is now
#[utoipa::path(get, path = "/v1/distributions/{name}", tag = "distributions",
    params(("name" = String, Path, example = "country"), ReadParameters),
    responses((status = 200, description = "Its bins, largest first", body = Distribution)))]
pub(super) async fn read(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let options = request.query::<ReadParameters>()?.into_options();
    let name = request.name();
    let selection = &options.selection;
    let shared = counts.existing(name, &options).await?;
    if shared.is_worth_streaming(selection) {
        let body = streaming::largest_bins(shared, name, selection, &counts.memory)?;
        return Ok(content(JSON, body));
    }
    let body = shared.encoded(name, selection, |read| to_json(&read));
    Ok(counted_content(JSON, body.await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct SampleParameters {
    /// 24 if left out
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10_000)]
    k: Option<usize>,
    /// Makes the draw repeatable, from expected counts
    #[param(maximum = 9_007_199_254_740_991u64)]
    seed: Option<u64>,
    /// `true` counts no bin below 1, so forgotten ones are drawn too
    #[serde(default)]
    floor: bool,
}

/// Draw distinct bins, each in proportion to its count
#[utoipa::path(get, path = "/v1/distributions/{name}/sample", tag = "distributions",
    params(("name" = String, Path, example = "country"), SampleParameters),
    responses((status = 200, description = "The bins drawn", body = Sample)))]
pub(super) async fn sample(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let SampleParameters { k, seed, floor } = request.query()?;
    let drawing = counts.sample(request.name(), k.unwrap_or(24), seed, floor);
    let Distribution {
        forgotten,
        capped,
        bins,
        ..
    } = drawing.await?;
    let size = bins.len();
    large_json(
        request.reservation(),
        size,
        Sample {
            forgotten,
            capped,
            bins,
        },
    )
    .await
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct SnapshotNames {
    #[serde(default)]
    #[param(example = json!(["country"]), required = true)]
    name: Vec<String>,
}

/// Read up to 100 distributions in one call
///
/// With `format=prometheus` it answers as `/v1/snapshot/prometheus` does. Generated clients should
/// call that operation, since they expect one media type of each.
#[utoipa::path(get, path = "/v1/snapshot", tag = "distributions",
    params(SnapshotNames, ReadParameters),
    responses((status = 200, description = "The distributions", body = Snapshot)))]
pub(super) async fn snapshot(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let (names, reading, format): (_, _, FormatParameter) = request.query()?;
    read_several(&counts, request, names, reading, format.wants_gauges()).await
}

/// Read up to 100 distributions as gauges for Prometheus
///
/// The same as `/v1/snapshot?format=prometheus`.
#[utoipa::path(get, path = "/v1/snapshot/prometheus", tag = "distributions",
    params(SnapshotNames, ReadParameters),
    responses((status = 200, description = "The gauges", body = String, content_type = "text/plain")))]
pub(super) async fn snapshot_as_gauges(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let (names, reading) = request.query()?;
    read_several(&counts, request, names, reading, true).await
}

async fn read_several(
    counts: &Arc<Counts>,
    request: Request,
    names: SnapshotNames,
    reading: ReadParameters,
    as_gauges: bool,
) -> HandlerResult {
    let names = names.name;
    let options = reading.into_options();
    limits::check_count(
        "the number of name parameters",
        names.len(),
        limits::SNAPSHOT_NAMES,
    )?;

    let memory = request.reservation();
    let reads = names
        .into_iter()
        .map(|name| read_or_empty(counts, name, &options, &memory));
    let mut reads = stream::iter(reads).buffered(SNAPSHOT_READS_AT_ONCE);
    let mut distributions = Vec::new();
    let mut bins = 0;
    while let Some(distribution) = reads.try_next().await? {
        bins += distribution.bins.len();
        if bins > SNAPSHOT_BINS {
            return Err(Error::too_large("the snapshot has over 1,000,000 bins; give top").into());
        }
        distributions.push(distribution);
    }
    drop(reads);
    let encoding = compute(bins, move || {
        if as_gauges {
            written(PROMETHEUS, memory, |out| write_gauges(out, distributions))
        } else {
            written_json(memory, &Snapshot { distributions })
        }
    });
    Ok(encoding.await??)
}

async fn read_or_empty(
    counts: &Arc<Counts>,
    name: String,
    options: &ReadOptions,
    memory: &Reservation,
) -> Result<Distribution> {
    match counts.read(&name, options, memory).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Distribution {
            name,
            as_of: counts.now(),
            z: 0.0,
            bin_count: 0,
            forgotten: false,
            capped: false,
            bins: Vec::new(),
        }),
        read => read,
    }
}
