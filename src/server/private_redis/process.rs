//! The private Redis's process: a child on a Unix socket that is restarted if it dies, and dies with us.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::files::{LOG_FILE, SOCKET_FILE};
use super::poll::poll;
use super::{data_dir, maxmemory, program};
use crate::console::error::CliError;
use crate::limits::MIB;
use crate::server::settings::Fsync;

/// A shell script that starts a watcher in the background, and then replaces itself with Redis.
/// The watcher reads a pipe from this process. The pipe closes however this process ends, even
/// at kill -9, and the watcher then stops Redis. A line on the pipe makes it leave Redis alone.
/// The umask keeps other users out of every file that Redis makes.
const GUARD: &str = r#"
umask 077
exec 3<&0
(
  read -r _ <&3 && exit
  kill $$
  tries=0
  while kill -0 $$ && [ $((tries += 1)) -lt 100 ]; do sleep 0.1; done
  [ $tries -lt 100 ] || kill -9 $$
) >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-
"#;
/// The shortest limit among the systems that we run on is 104.
const LONGEST_SOCKET_PATH: usize = 100;
/// The bounds of the back-off between restarts.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Redis tries a failed write to its append-only file again once a second.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct PrivateRedis {
    dir: PathBuf,
    socket: PathBuf,
    stop: oneshot::Sender<()>,
    supervisor: JoinHandle<()>,
    _claim: File,
    _socket_dir: Option<TempDir>,
}

/// What it takes to start Redis, each time.
struct Launch {
    program: PathBuf,
    dir: PathBuf,
    socket: PathBuf,
    fsync: &'static str,
    /// In bytes. It is 0, for no limit, until the data has first been loaded.
    maxmemory: u64,
    /// Locked, and inherited by Redis, so that the lock lasts as long as Redis does.
    log: File,
}

struct Running {
    child: Child,
    watcher_pipe: Option<ChildStdin>,
}

impl PrivateRedis {
    pub(crate) async fn start(dir: Option<&Path>, fsync: Option<Fsync>) -> Result<Self, CliError> {
        let program = program::find()?;
        let dir = data_dir::or_default(dir)?;
        let in_dir = || CliError::io(format!("use the data directory {}", dir.display()));
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
        let dir = made.and_then(|()| dir.canonicalize()).map_err(in_dir())?;
        let (claim, log) = data_dir::claim(&dir).await?;

        let socket_dir = match dir.join(SOCKET_FILE).as_os_str().len() {
            ..=LONGEST_SOCKET_PATH => None,
            _ => Some(TempDir::with_prefix("forgettable-").map_err(CliError::io("make a socket"))?),
        };
        let socket = socket_dir
            .as_ref()
            .map_or(&*dir, TempDir::path)
            .join(SOCKET_FILE);
        let mut launch = Launch {
            program,
            dir,
            socket: socket.clone(),
            fsync: match fsync {
                Some(Fsync::Always) => "always",
                Some(Fsync::Everysec) | None => "everysec",
            },
            maxmemory: 0,
            log,
        };
        let mut running = launch.spawn().map_err(CliError::io("start Redis"))?;
        tokio::select! {
            () = until_loaded(&socket) => {}
            _ = running.child.wait() => {
                running.dismiss_watcher().await;
                return Err(launch.failure());
            }
        }
        let limited = limit_memory(&socket).await;
        launch.maxmemory = limited.map_err(CliError::io("limit the private Redis's memory"))?;
        let maxmemory_mib = launch.maxmemory / MIB as u64;
        tracing::info!(maxmemory_mib, "the private Redis has started");
        tracing::info!("the data is in {}", launch.dir.display());
        data_dir::reserve_space(&launch.dir);
        let (stop, stopping) = oneshot::channel();
        Ok(Self {
            dir: launch.dir.clone(),
            socket,
            stop,
            supervisor: tokio::spawn(supervise(launch, running, stopping)),
            _claim: claim,
            _socket_dir: socket_dir,
        })
    }

    pub(crate) fn url(&self) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.');
        format!(
            "unix://{}",
            percent_encode(self.socket.as_os_str().as_bytes(), ESCAPED)
        )
    }

    /// Returns once Redis has flushed its data and ended. Redis itself ends quietly even if the
    /// disk is too full for its last writes, so that is checked here first.
    pub(crate) async fn stop(self) -> Result<(), CliError> {
        data_dir::release_space(&self.dir);
        let is_saved = async || (!has_unsaved_writes(&self.socket).await).then_some(());
        let saved = poll(FLUSH_TIMEOUT, is_saved).await;
        let _ = self.stop.send(());
        let _ = self.supervisor.await;
        if saved.is_some() {
            return Ok(());
        }
        Err(CliError::Usage(format!(
            "the private Redis could not write to {}, so its last acknowledged writes are \
             probably lost; free some space there",
            self.dir.display()
        )))
    }
}

async fn supervise(launch: Launch, mut running: Running, mut stopping: oneshot::Receiver<()>) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        let started = Instant::now();
        let status = tokio::select! {
            status = running.child.wait() => status,
            _ = &mut stopping => break,
        };
        running.dismiss_watcher().await;
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        let cause = data_dir::test_writing(&launch.dir)
            .err()
            .map(|error| error.to_string());
        tracing::warn!(%status, cause, "the private Redis ended; starting it again");
        // The pause grows while Redis keeps dying at once, and shrinks by the time that it ran,
        // which a back-off crate cannot express.
        pause = (pause * 2)
            .saturating_sub(started.elapsed())
            .clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        tokio::select! {
            () = sleep(pause) => {}
            _ = &mut stopping => return,
        }
        match launch.spawn() {
            Ok(again) => running = again,
            Err(error) => tracing::error!(%error, "cannot start the private Redis"),
        }
    }
    drop(running.watcher_pipe);
    let _ = running.child.wait().await;
}

impl Launch {
    fn spawn(&self) -> io::Result<Running> {
        let mut child = Command::new("/bin/sh")
            .args(["-c", GUARD, "forgettable-redis"])
            .arg(&self.program)
            .args(["--port", "0", "--unixsocketperm", "600", "--unixsocket"])
            .arg(&self.socket)
            .args([
                "--appendonly",
                "yes",
                "--appendfsync",
                self.fsync,
                "--save",
                "",
            ])
            .args(["--maxmemory-policy", "noeviction", "--maxmemory"])
            .arg(self.maxmemory.to_string())
            // Redis 7 would otherwise hold every client while it frees a large key that has expired.
            .args(["--lazyfree-lazy-expire", "yes"])
            .current_dir(&self.dir)
            .stdin(Stdio::piped())
            .stdout(self.log.try_clone()?)
            .stderr(self.log.try_clone()?)
            // Ctrl-C must not reach Redis before our requests have drained.
            .process_group(0)
            .spawn()?;
        let watcher_pipe = child.stdin.take();
        Ok(Running {
            child,
            watcher_pipe,
        })
    }

    fn failure(&self) -> CliError {
        // On a full disk the log is empty, since Redis cannot write that either.
        if let Err(error) = data_dir::test_writing(&self.dir) {
            return error;
        }
        let log = fs::read_to_string(self.dir.join(LOG_FILE)).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        let last = lines[lines.len().saturating_sub(5)..].join("\n");
        let program = self.program.display();
        CliError::Usage(format!("{program} did not start. Its log ends:\n{last}"))
    }
}

impl Running {
    /// To be called once Redis has ended, so that the watcher never signals another process that
    /// has been given the same id.
    async fn dismiss_watcher(&mut self) {
        if let Some(mut watcher_pipe) = self.watcher_pipe.take() {
            let _ = watcher_pipe.write_all(b"\n").await;
        }
    }
}

/// Sends one command to the private Redis, and returns all that it answers.
async fn ask(socket: &Path, command: &str) -> io::Result<String> {
    let mut stream = UnixStream::connect(socket).await?;
    let request = format!("{command}\r\nQUIT\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).await?;
    Ok(String::from_utf8_lossy(&answer).into_owned())
}

async fn until_loaded(socket: &Path) {
    let ping = async || {
        let answer = ask(socket, "PING").await.ok();
        answer.filter(|answer| answer.starts_with("+PONG"))
    };
    poll(Duration::MAX, ping).await;
}

/// Sets `maxmemory` to suit the machine and the data that Redis has loaded, and returns it.
async fn limit_memory(socket: &Path) -> io::Result<u64> {
    let info = ask(socket, "INFO memory").await?;
    let bytes = |field: &str| {
        let value = info.lines().find_map(|line| line.strip_prefix(field));
        value.and_then(|value| value.parse::<u64>().ok())
    };
    // Redis reports 0 on a system whose memory it cannot measure.
    let Some(physical) = bytes("total_system_memory:").filter(|&bytes| bytes > 0) else {
        return Ok(0);
    };
    let limit = maxmemory::choose(physical, bytes("used_memory:").unwrap_or(0));
    let answer = ask(socket, &format!("CONFIG SET maxmemory {limit}")).await?;
    if !answer.starts_with("+OK") {
        return Err(io::Error::other(answer));
    }
    Ok(limit)
}

/// Whether Redis holds writes that it has acknowledged and failed to put on disk.
async fn has_unsaved_writes(socket: &Path) -> bool {
    let info = timeout(FLUSH_TIMEOUT, ask(socket, "INFO persistence")).await;
    matches!(info, Ok(Ok(info)) if info.contains("aof_last_write_status:err"))
}
