//! A real `redis-server` of the test's own. Put another build first on the PATH to test that.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use redis::{FromRedisValue, RedisResult};
use tempfile::TempDir;

use super::wait_until;

pub struct Redis {
    child: Child,
    dir: TempDir,
    port: Option<u16>,
    arguments: Vec<String>,
}

/// A loopback port that is free now. It is below those that the system hands out by itself, so
/// it stays free while a server restarts.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let first = (std::process::id() % 100) as u16 * 200;
    let candidates =
        (0..20_000).map(|_| 11_000 + (first + TAKEN.fetch_add(1, Ordering::SeqCst)) % 20_000);
    let mut free = candidates.filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
    free.next().expect("no port is free")
}

/// The first server on the PATH that is not too old.
pub fn program() -> &'static Path {
    static FOUND: LazyLock<PathBuf> = LazyLock::new(|| {
        let path = std::env::var_os("PATH").unwrap();
        let names = |dir: PathBuf| ["redis-server", "valkey-server"].map(|name| dir.join(name));
        let will_do = |program: &PathBuf| {
            let said = Command::new(program).arg("--version").output();
            said.is_ok_and(|said| {
                let said = String::from_utf8_lossy(&said.stdout);
                !(1..7).any(|major| said.contains(&format!(" v={major}.")))
            })
        };
        let found = std::env::split_paths(&path).flat_map(names).find(will_do);
        found.expect("the tests need Redis 7.0 or later, or Valkey; scripts/test installs it")
    });
    &FOUND
}

impl Redis {
    /// On a Unix socket, keeping nothing on disk.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// On a Unix socket, with more arguments such as `["--appendonly", "yes"]`.
    pub fn start_with(arguments: &[&str]) -> Self {
        Self::launch(None, "", arguments)
    }

    /// On a loopback port too.
    pub fn on_port(arguments: &[&str]) -> Self {
        Self::launch(Some(free_port()), "", arguments)
    }

    /// On a loopback port too, with a config file that it may rewrite.
    pub fn configured(config: &str, arguments: &[&str]) -> Self {
        Self::launch(Some(free_port()), config, arguments)
    }

    /// On a socket, and on `port` if one is given.
    pub fn launch(port: Option<u16>, config: &str, arguments: &[&str]) -> Self {
        let dir = TempDir::with_prefix("redis-").unwrap();
        std::fs::write(dir.path().join("redis.conf"), config).unwrap();
        let arguments: Vec<String> = arguments.iter().map(|text| text.to_string()).collect();
        let child = spawn(&dir, port, &arguments);
        let mut redis = Self {
            child,
            dir,
            port,
            arguments,
        };
        redis.wait_until_up();
        redis
    }

    fn wait_until_up(&mut self) {
        wait_until("Redis answers", || {
            if self.child.try_wait().unwrap().is_some() {
                let log = std::fs::read_to_string(self.dir.path().join("log"));
                panic!("Redis did not start: {log:?}");
            }
            match self.try_command::<String>(&["PING"]) {
                Ok(_) => true,
                Err(error) => matches!(error.code(), Some("NOAUTH" | "MASTERDOWN")),
            }
        });
    }

    pub fn url(&self) -> String {
        match self.port {
            Some(port) => format!("redis://127.0.0.1:{port}"),
            None => self.socket_url(),
        }
    }

    fn socket_url(&self) -> String {
        format!("unix://{}", self.dir.path().join("sock").display())
    }

    pub fn port(&self) -> u16 {
        self.port.expect("this Redis has only a socket")
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn connection(&self) -> RedisResult<redis::Connection> {
        redis::Client::open(self.socket_url())?.get_connection()
    }

    pub fn try_command<T: FromRedisValue>(&self, words: &[impl AsRef<[u8]>]) -> RedisResult<T> {
        let mut command = redis::Cmd::new();
        for word in words {
            command.arg(word.as_ref());
        }
        command.query(&mut self.connection()?)
    }

    #[track_caller]
    pub fn command<T: FromRedisValue>(&self, words: &[impl AsRef<[u8]>]) -> T {
        self.try_command(words).unwrap()
    }

    /// Runs a command of plain words, for its effect.
    #[track_caller]
    pub fn run(&self, line: &str) {
        self.command::<redis::Value>(&line.split(' ').collect::<Vec<_>>());
    }

    pub fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.command(&["KEYS", "*"]);
        keys.sort();
        keys
    }

    /// The keys that have a text in a member, a field or a value.
    pub fn keys_with(&self, text: &str) -> Vec<String> {
        let holds = |key: &String| {
            let words: Vec<Vec<u8>> = match self.command::<String>(&["TYPE", key]).as_str() {
                "hash" => self.command(&["HGETALL", key]),
                _ => self.command(&["ZRANGE", key, "0", "-1"]),
            };
            (words.iter()).any(|word| memchr::memmem::find(word, text.as_bytes()).is_some())
        };
        self.keys().into_iter().filter(holds).collect()
    }

    /// A field of INFO; empty if there is none.
    pub fn info(&self, field: &str) -> String {
        let info: String = self.command(&["INFO", "everything"]);
        let value = info
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_default().to_owned()
    }

    /// kill -9.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Kills it if it runs, and starts it on the same address and files.
    pub fn restart(&mut self) {
        self.kill();
        self.child = spawn(&self.dir, self.port, &self.arguments);
        self.wait_until_up();
    }
}

fn spawn(dir: &TempDir, port: Option<u16>, arguments: &[String]) -> Child {
    let mut command = Command::new(program());
    command.arg(dir.path().join("redis.conf"));
    if !arguments.iter().any(|argument| argument == "--sentinel") {
        command.args(["--save", "", "--repl-diskless-sync-delay", "0"]);
    }
    command
        .args([
            "--bind",
            "127.0.0.1",
            "--port",
            &port.unwrap_or(0).to_string(),
        ])
        .args(["--logfile", "log", "--unixsocket"])
        .arg(dir.path().join("sock"))
        .args(arguments)
        .current_dir(dir)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
        // A failover or a reshard that went wrong can be explained only from the servers' logs.
        if let Some(port) = self.port.filter(|_| std::thread::panicking()) {
            let log = std::fs::read_to_string(self.dir.path().join("log")).unwrap_or_default();
            let lines: Vec<&str> = log.lines().collect();
            let last = lines[lines.len().saturating_sub(30)..].join("\n");
            eprintln!("The log of the Redis on port {port} ends:\n{last}");
        }
    }
}
