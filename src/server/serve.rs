//! Running the server: from settings to a listening service, and down again at a signal.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tracing::Level;

use super::private_redis::PrivateRedis;
use super::reload::{Hangups, reload};
use super::settings::{LogFormat, LogLevel, Settings};
use super::{demo, http};
use crate::console::error::CliError;
use crate::dropin::LegacyServer;
use crate::error::ErrorKind;
use crate::service::Service;
use crate::watch::alerts::Deliveries;
use crate::web;

pub(crate) fn run(settings: Settings) -> Result<(), CliError> {
    let mut settings = settings.complete()?;
    let _demo_dir = demo::set_apart(&mut settings)?;
    start_logging(&settings);
    settings.warn_of_misspelt_variables();
    // The usual soft limit of 1,024 open files is below the cap on connections.
    if let Err(error) = rlimit::increase_nofile_limit(1 << 20) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let runtime = runtime(&settings).map_err(CliError::io("start the runtime"))?;
    let outcome = runtime.block_on(serve(&Arc::new(settings)));
    // Requests have had their time to finish; nothing else is worth waiting for.
    runtime.shutdown_background();
    outcome
}

fn runtime(settings: &Settings) -> io::Result<Runtime> {
    runtime::Builder::new_multi_thread()
        .worker_threads(settings.thread_count())
        .enable_all()
        .build()
}

async fn serve(settings: &Arc<Settings>) -> Result<(), CliError> {
    // It comes first, so that a reload that is asked for during the start does not end the process.
    let hangups = Hangups::listen(settings).map_err(CliError::io("listen for signals"))?;
    if let Some(url) = settings.redis_url.first() {
        return serve_on(url.clone(), settings, hangups).await;
    }
    let redis = PrivateRedis::start(settings.data_dir.as_deref(), settings.appendfsync).await?;
    let outcome = serve_on(redis.url(), settings, hangups).await;
    let stopped = redis.stop().await;
    outcome.and(stopped)
}

async fn serve_on(
    redis_url: String,
    settings: &Arc<Settings>,
    mut hangups: Hangups,
) -> Result<(), CliError> {
    let service = Service::open(settings.config(redis_url.clone()))?;
    let legacy = settings.legacy.as_ref();
    // A Redis that is only away may come back, and /readyz says so meanwhile.
    let (ready, checked) = tokio::join!(service.ready(), service.db.check());
    if let Err(error) = ready
        && (error.kind() == ErrorKind::InvalidInput
            || legacy.is_some_and(LegacyServer::needs_redis_at_start))
    {
        return Err(error.into());
    }
    checked?;
    let exit = legacy.and_then(|old| old.exit.clone());
    let shutdown =
        stop_signal(exit.unwrap_or_default()).map_err(CliError::io("listen for signals"))?;
    let listener = listen(settings).await?;
    if let (Some(old), Ok(address)) = (legacy, listener.local_addr()) {
        old.point_to_import(&service.db, &redis_url, address).await;
    }
    let demo = demo::start(&service, settings).await?;
    let public_url = settings.public_url();
    let mut deliveries =
        Deliveries::start(&service.watches, &settings.alert, public_url.as_deref());
    let mut routes = http::routes(&service, settings.http_options());
    if let Some(old) = legacy {
        routes = old.add_routes(routes, &service.counts);
    }
    let app = routes.app.clone();
    let reloading = async {
        while hangups.next().await {
            match reload(settings, &service, &app).await {
                Ok(fresh) => {
                    deliveries.replace(&fresh.alert);
                    tracing::info!("reloaded the config file");
                }
                Err(error) => {
                    tracing::error!("cannot reload, so the settings stay as they were: {error}")
                }
            }
        }
    };
    let shutdown = async {
        tokio::select! {
            () = shutdown => {}
            () = reloading => {}
        }
    };
    web::listener::serve(listener, routes, shutdown).await;
    service.feeds.flush_older_than(0.0).await;
    deliveries.stop().await;
    if let Some(demo) = demo {
        demo.stop().await;
    }
    Ok(())
}

async fn listen(settings: &Settings) -> Result<TcpListener, CliError> {
    let failed = settings.cannot_listen();
    let addresses = settings.listen_addresses().map_err(&failed)?;
    let listener = TcpListener::bind(&addresses[..]).await.map_err(&failed)?;
    let address = listener.local_addr().map_err(&failed)?;
    tracing::info!("listening on http://{address}");
    Ok(listener)
}

/// Completes at SIGTERM, at Ctrl-C, or when `exit` is notified.
fn stop_signal(exit: Arc<Notify>) -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = exit.notified() => {}
        }
        tracing::info!("stopping");
    })
}

fn start_logging(settings: &Settings) {
    let level = match settings.log_level.unwrap_or(LogLevel::Info) {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    let logger = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false)
        .with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none());
    // It fails only if a logger is already set.
    let _ = match settings.log_format {
        Some(LogFormat::Json) => logger.json().flatten_event(true).try_init(),
        _ => logger.try_init(),
    };
}
