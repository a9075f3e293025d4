//! Accepting connections, with a cap and deadlines, and draining them at shutdown.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio_io_timeout::TimeoutWriter;
use tower_service::Service as _;

use super::app::App;
use super::routes::Routes;

const LARGEST_HEAD_BYTES: usize = 128 * 1024;
/// Connections over the cap that are being told so; any more are just closed.
const REFUSALS_AT_ONCE: usize = 256;
const REFUSAL_BODY: &str = r#"{"error":{"code":"unavailable","message":"the server has all the connections it takes; try again shortly"}}"#;

/// Serves until `shutdown` completes, then lets the requests under way finish.
pub(crate) async fn serve(
    listener: TcpListener,
    routes: Routes,
    shutdown: impl Future<Output = ()>,
) {
    let app = routes.app.clone();
    if let Ok(address) = listener.local_addr()
        && !address.ip().to_canonical().is_loopback()
        && app.options().tokens.is_empty()
    {
        tracing::warn!("no token is set, so anyone who can reach {address} can write and delete");
    }
    // Only the routes that come with a fallback may need the peer's address, and passing it on
    // costs an allocation.
    let tells_peer = routes.fallback.is_some();
    let router = routes.finish();
    let permits = Arc::new(Semaphore::new(app.options().max_connections));
    let refusals = Arc::new(Semaphore::new(REFUSALS_AT_ONCE));
    let (stop, stopping) = watch::channel(());

    let mut shutdown = pin!(shutdown);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut shutdown => break,
        };
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                // Most likely out of file descriptors, which only time can mend.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if let Ok(permit) = permits.clone().try_acquire_owned() {
            let serving = serve_connection(
                app.clone(),
                router.clone(),
                stream,
                peer,
                tells_peer,
                stopping.clone(),
            );
            tokio::spawn(async move { (serving.await, permit) });
            continue;
        }
        app.metrics.refused_connections.inc();
        if let Ok(permit) = refusals.clone().try_acquire_owned() {
            let refusal = tokio::time::timeout(Duration::from_secs(1), refuse(stream));
            tokio::spawn(async move { (refusal.await, permit) });
        }
    }

    drop((listener, stopping));
    stop.send_replace(());
    if tokio::time::timeout(app.options().drain_timeout, stop.closed())
        .await
        .is_err()
    {
        let connections = stop.receiver_count();
        tracing::warn!(connections, "stopping with requests still under way");
    }
}

async fn serve_connection(
    app: Arc<App>,
    router: Router,
    stream: TcpStream,
    peer: SocketAddr,
    tells_peer: bool,
    mut stopping: watch::Receiver<()>,
) {
    // Without it a small answer can wait for the peer's delayed acknowledgement.
    let _ = stream.set_nodelay(true);
    // hyper has no deadline for writes, so a client that stops reading would keep its connection,
    // and its answer in memory, for ever.
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(app.options().request_timeout));
    let answer = service_fn(move |mut request| {
        if tells_peer {
            request.extensions_mut().insert(peer);
        }
        router.clone().call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(app.options().request_timeout)
        .max_buf_size(LARGEST_HEAD_BYTES)
        // A request that has arrived whole is carried through, even if its client hangs up.
        .half_close(true)
        .serve_connection(TokioIo::new(Box::pin(stream)), answer);
    let mut connection = pin!(connection);

    app.metrics.connections.inc();
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        _ = stopping.changed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    app.metrics.connections.dec();
    if let Err(error) = ended {
        tracing::debug!(%peer, %error, "a connection ended early");
    }
}

async fn refuse(mut stream: TcpStream) -> std::io::Result<()> {
    let length = REFUSAL_BODY.len();
    let answer = format!(
        "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
         content-type: application/json\r\ncontent-length: {length}\r\n\r\n{REFUSAL_BODY}"
    );
    stream.write_all(answer.as_bytes()).await?;
    stream.shutdown().await?;
    // Closing with the request unread would reset the connection, and lose the answer.
    while stream.read(&mut [0; 4096]).await? > 0 {}
    Ok(())
}
