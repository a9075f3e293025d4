//! Reading and sampling distributions.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::gauges::{PROMETHEUS, write_gauges};
use super::{maybe, streaming};
use crate::api::{Sample, Snapshot, to_json};
use crate::distribution::Distribution;
use crate::distribution::ReadOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::http::query::Query;
use crate::http::request::Request;
use crate::http::response::{
    HandlerResult, JSON, content, counted_content, large_json, written, written_json,
};
use crate::limits;
use crate::service::Service;
use crate::support::memory::Reservation;
use crate::support::sync::compute;

const SNAPSHOT_READS_AT_ONCE: usize = 16;
const SNAPSHOT_BINS: usize = 1_000_000;

pub(super) fn read_options(query: &Query) -> Result<ReadOptions> {
    let options = query.all("bin").fold(ReadOptions::new(), ReadOptions::bin);
    let options = maybe(options, query.whole("top")?, ReadOptions::top);
    let mut options = maybe(options, query.duration("max_age")?, ReadOptions::max_age);
    options.needs_poisson = query.text("decay")? == Some("poisson");
    let expected = query.choice("decay", [("poisson", false), ("expected", true)])?;
    // Without the parameter there is no floor either, but counts are drawn.
    let means_expected = query.text("floor")? == Some("false") && !options.needs_poisson;
    options.expected = expected || means_expected;
    options.selection.floor = floor(query)?;
    Ok(options)
}

fn floor(query: &Query) -> Result<bool> {
    query.choice("floor", [("false", false), ("true", true)])
}

/// Read a distribution as it is now
#[utoipa::path(get, path = "/v1/distributions/{name}", tag = "distributions",
    params(
        ("name" = String, Path, example = "country"),
        ("top" = Option<usize>, Query, description = "Only this many of the largest bins"),
        ("bin" = Option<Vec<String>>, Query, description = "These bins; an unknown one has count 0"),
        ("decay" = Option<String>, Query, pattern = "^(poisson|expected)$",
            description = "`expected` draws and stores nothing. If left out, the policy's law applies"),
        ("floor" = Option<bool>, Query,
            description = "`true` shows no bin below 1, forgotten ones too. `false` is `decay=expected`"),
        ("max_age" = Option<String>, Query, example = "0",
            description = "A cached answer this old will do"),
    ),
    responses((status = 200, description = "Its bins, largest first", body = Distribution)))]
pub(in crate::http) async fn read(request: Request) -> HandlerResult {
    let options = read_options(&request.query(&["top", "bin", "decay", "floor", "max_age"])?)?;
    let (service, name, selection) = (request.service(), request.name(), &options.selection);
    let shared = service.existing(name, &options).await?;
    if shared.is_worth_streaming(selection) {
        let body = streaming::largest_bins(shared, name, selection, service.memory())?;
        return Ok(content(JSON, body));
    }
    let body = shared.encoded(name, selection, |read| to_json(&read));
    Ok(counted_content(JSON, body.await?))
}

/// Draw distinct bins, each in proportion to its count
#[utoipa::path(get, path = "/v1/distributions/{name}/sample", tag = "distributions",
    params(
        ("name" = String, Path, example = "country"),
        ("k" = Option<u32>, Query, minimum = 1, maximum = 10_000, description = "24 if left out"),
        ("seed" = Option<u64>, Query, maximum = 9_007_199_254_740_991u64,
            description = "Makes the draw repeatable, from expected counts"),
        ("floor" = Option<bool>, Query,
            description = "`true` counts no bin below 1, so forgotten ones are drawn too"),
    ),
    responses((status = 200, description = "The bins drawn", body = Sample)))]
pub(in crate::http) async fn sample(request: Request) -> HandlerResult {
    let query = request.query(&["k", "seed", "floor"])?;
    let (k, seed) = (query.whole("k")?.unwrap_or(24), query.whole("seed")?);
    let drawing = request
        .service()
        .draw_sample(request.name(), k, seed, floor(&query)?);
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

/// The parameters of both routes for a snapshot.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes them")]
struct SnapshotParameters {
    #[param(example = json!(["country"]))]
    name: Vec<String>,
    top: Option<usize>,
    bin: Option<Vec<String>>,
    #[param(pattern = "^(poisson|expected)$")]
    decay: Option<String>,
    floor: Option<bool>,
    #[param(example = "0")]
    max_age: Option<String>,
}

/// Read up to 100 distributions in one call
///
/// With `format=prometheus` it answers as `/v1/snapshot/prometheus` does. Generated clients should
/// call that operation, since they expect one media type of each.
#[utoipa::path(get, path = "/v1/snapshot", tag = "distributions",
    params(SnapshotParameters),
    responses((status = 200, description = "The distributions", body = Snapshot)))]
pub(in crate::http) async fn snapshot(request: Request) -> HandlerResult {
    let query = request.query(&["name", "top", "bin", "decay", "floor", "max_age", "format"])?;
    let as_gauges = query.choice("format", [("json", false), ("prometheus", true)])?;
    read_several(request, query, as_gauges).await
}

/// Read up to 100 distributions as gauges for Prometheus
///
/// The same as `/v1/snapshot?format=prometheus`.
#[utoipa::path(get, path = "/v1/snapshot/prometheus", tag = "distributions",
    params(SnapshotParameters),
    responses((status = 200, description = "The gauges", body = String, content_type = "text/plain")))]
pub(in crate::http) async fn snapshot_as_gauges(request: Request) -> HandlerResult {
    let query = request.query(&["name", "top", "bin", "decay", "floor", "max_age"])?;
    read_several(request, query, true).await
}

async fn read_several(request: Request, query: Query, as_gauges: bool) -> HandlerResult {
    let options = read_options(&query)?;
    let names: Vec<String> = query.all("name").map(str::to_owned).collect();
    limits::check_count(
        "the number of name parameters",
        names.len(),
        limits::SNAPSHOT_NAMES,
    )?;

    let (service, memory) = (request.service(), request.reservation());
    let reads = names
        .into_iter()
        .map(|name| read_or_empty(service, name, &options, &memory));
    let mut reads = stream::iter(reads).buffered(SNAPSHOT_READS_AT_ONCE);
    let (mut distributions, mut bins) = (Vec::new(), 0);
    while let Some(distribution) = reads.try_next().await? {
        bins += distribution.bins.len();
        if bins > SNAPSHOT_BINS {
            return Err(Error::too_large("the snapshot has over 1,000,000 bins; give top").into());
        }
        distributions.push(distribution);
    }
    drop(reads);
    let encoding = compute(bins, move || match as_gauges {
        true => written(PROMETHEUS, memory, |out| write_gauges(out, distributions)),
        false => written_json(memory, &Snapshot { distributions }),
    });
    Ok(encoding.await??)
}

async fn read_or_empty(
    service: &Service,
    name: String,
    options: &ReadOptions,
    memory: &Reservation,
) -> Result<Distribution> {
    match service.read_into(&name, options, memory).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Distribution {
            name,
            as_of: service.now(),
            z: 0.0,
            bin_count: 0,
            forgotten: false,
            capped: false,
            bins: Vec::new(),
        }),
        read => read,
    }
}
