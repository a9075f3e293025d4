//! One connection, which never reconnects and never resends.

use std::io;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Pipeline, RedisConnectionInfo, Value};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

use super::endpoint::{Address, Endpoint};
use super::errors::{ConnectionError, describe};
use super::setting::Setting;
use super::verifier::explain;

/// Scripts that declare their flags on a `#!lua` line came with Redis 7.0.
const OLDEST_MAJOR_VERSION: u32 = 7;
pub(super) const UPGRADE_ADVICE: &str = "use Redis 7.0 or later, or Valkey";

pub(super) struct Connection {
    client: MultiplexedConnection,
    /// The future that reads and writes the socket. Whoever uses the connection polls it, in
    /// place of a task of its own. That saves a task switch each way, and reveals that an idle
    /// connection has closed before anything is sent on it.
    driver: Fuse<BoxFuture<'static, ()>>,
    pub is_cluster_node: bool,
    pub opened: Instant,
}

impl Connection {
    pub(super) async fn open(
        endpoint: &Endpoint,
        timeout: Duration,
    ) -> Result<Self, ConnectionError> {
        let opening = async {
            let mut connection = Self::dial(endpoint).await?;
            connection.handshake(endpoint, timeout).await?;
            Ok(connection)
        };
        let opened = tokio::time::timeout(timeout, opening).await;
        opened.unwrap_or(Err(ConnectionError::Timeout(timeout)))
    }

    async fn dial(endpoint: &Endpoint) -> Result<Self, ConnectionError> {
        let (host, port) = match &endpoint.address {
            Address::Unix(path) => return Self::over(UnixStream::connect(path).await?).await,
            Address::Tcp(host, port) => (host.as_str(), *port),
        };
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        let Some(tls) = &endpoint.tls else {
            return Self::over(stream).await;
        };
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        match tls.connect(name, stream).await {
            Ok(stream) => Self::over(stream).await,
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
                let explained = cause.map(|cause| explain(cause, endpoint.setting_name));
                Err(explained.map_or_else(|| error.into(), ConnectionError::Unsuitable))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn over(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<Self, ConnectionError> {
        let info = RedisConnectionInfo::default().set_skip_set_lib_name();
        let config = AsyncConnectionConfig::new().set_response_timeout(None);
        let (client, driver) =
            MultiplexedConnection::new_with_config(&info, stream, config).await?;
        Ok(Self {
            client,
            driver: driver.boxed().fuse(),
            is_cluster_node: false,
            opened: Instant::now(),
        })
    }

    /// Signs in, and finds out before any write is sent whether the server is fit for one.
    async fn handshake(
        &mut self,
        endpoint: &Endpoint,
        timeout: Duration,
    ) -> Result<(), ConnectionError> {
        if let Some(password) = &endpoint.password {
            let mut auth = redis::pipe();
            auth.cmd("AUTH").arg(&endpoint.username).arg(password);
            // The password in a URL is tried on the sentinels and on their primary, and it is no
            // error if only some of them ask for one.
            if let [Value::ServerError(error)] = &self.exchange(&auth, timeout).await?[..]
                && !endpoint.is_sentinel
                && !describe(error).contains("without any password configured")
            {
                let reason = format!(
                    "it refused the user name or password ({}); correct them, or enable the user",
                    error.code()
                );
                return Err(ConnectionError::Unsuitable(reason));
            }
        }
        let mut greeting = redis::pipe();
        greeting.cmd("HELLO").arg(2).cmd("PING");
        if endpoint.database != 0 && !endpoint.is_sentinel {
            greeting.cmd("SELECT").arg(endpoint.database);
        }
        let replies = self.exchange(&greeting, timeout).await?;
        for reply in replies.iter().skip(1) {
            match reply {
                Value::ServerError(error) if error.code() == "NOAUTH" => {
                    let reason = "it asks for a password (NOAUTH); give one in the URL";
                    return Err(ConnectionError::Unsuitable(reason.to_owned()));
                }
                Value::ServerError(error)
                    if error.code() == "ERR"
                        && !describe(error).contains("max number of clients") =>
                {
                    return Err(ConnectionError::Unsuitable(describe(error)));
                }
                // It cannot save, so it refuses writes and PING, but it still serves reads.
                Value::ServerError(error) if error.code() == "MISCONF" => {}
                Value::ServerError(error) => return Err(ConnectionError::Refused(error.clone())),
                _ => {}
            }
        }
        let fact = |name: &str| hello_field(replies.first()?, name);
        let mode = fact("mode").unwrap_or_default();
        self.is_cluster_node = mode == "cluster";
        let sentinel_master = (endpoint.setting_name)(Setting::SentinelMaster);
        if endpoint.is_sentinel && matches!(&*mode, "standalone" | "cluster") {
            return Err(ConnectionError::Unsuitable(format!(
                "it is not a sentinel; give the sentinels' URLs, or no {sentinel_master}"
            )));
        }
        if endpoint.is_sentinel {
            return Ok(());
        }
        if mode == "sentinel" {
            return Err(ConnectionError::Unsuitable(format!(
                "it is a sentinel; name the primary with {sentinel_master}"
            )));
        }
        let version = fact("version").unwrap_or_default();
        if is_too_old(&version) {
            return Err(ConnectionError::Unsuitable(format!(
                "it is version {version}, which is too old; {UPGRADE_ADVICE}"
            )));
        }
        if endpoint.named_by_sentinel {
            self.check_role(replies.first(), timeout).await?;
        }
        Ok(())
    }

    /// Refuses a replica, as Sentinel's client specification asks: a sentinel can be out of date,
    /// and a demoted primary would serve stale reads. The reply to HELLO states the role too, so
    /// ROLE, which an ACL may not allow, is sent only if that reply does not.
    pub(super) async fn check_role(
        &mut self,
        hello: Option<&Value>,
        timeout: Duration,
    ) -> Result<(), ConnectionError> {
        let mut role = hello.and_then(|hello| hello_field(hello, "role"));
        if role.is_none() {
            let replies = self.exchange(redis::pipe().cmd("ROLE"), timeout).await?;
            let first = replies
                .first()
                .and_then(|reply| reply.as_sequence()?.first());
            role = first.and_then(|role| redis::from_redis_value_ref(role).ok());
        }
        match role.as_deref() {
            Some("replica" | "slave") => Err(ConnectionError::NotPrimary),
            _ => Ok(()),
        }
    }

    pub(super) fn is_open(&mut self) -> bool {
        (&mut self.driver).now_or_never();
        !self.driver.is_terminated()
    }

    /// Sends the commands and returns one reply for each; a server's error is a reply too.
    /// After a fault nobody knows which of them ran, and the connection must be dropped.
    pub(super) async fn exchange(
        &mut self,
        commands: &Pipeline,
        timeout: Duration,
    ) -> Result<Vec<Value>, ConnectionError> {
        if !self.is_open() {
            return Err(ConnectionError::Closed);
        }
        let replies = self
            .client
            .send_packed_commands(commands, 0, commands.len());
        let mut replies = std::pin::pin!(replies);
        tokio::select! {
            biased;
            replies = &mut replies => Ok(replies?),
            // The last reply can arrive together with the end of the stream.
            () = &mut self.driver => Ok(replies.now_or_never().ok_or(ConnectionError::Closed)??),
            () = tokio::time::sleep(timeout) => match replies.now_or_never() {
                Some(replies) => Ok(replies?),
                None => Err(ConnectionError::Timeout(timeout)),
            },
        }
    }
}

/// Whether a version such as `6.2.14` is too old. One that cannot be read is not.
pub(crate) fn is_too_old(version: &str) -> bool {
    let major = version.split('.').next().unwrap_or_default();
    major
        .parse()
        .is_ok_and(|major: u32| major < OLDEST_MAJOR_VERSION)
}

pub(super) fn hello_field(hello: &Value, name: &str) -> Option<String> {
    hello.as_sequence()?.chunks(2).find_map(|pair| match pair {
        [Value::BulkString(key), Value::BulkString(value)] if key == name.as_bytes() => {
            Some(String::from_utf8_lossy(value).into_owned())
        }
        _ => None,
    })
}
