//! The real binary, as a server of the test's own.

use std::fs::{self, File};
use std::ops::Deref;
use std::process::{Child, Command, ExitStatus, Stdio};

use tempfile::TempDir;

use super::{Http, Redis, eventually, signal};

/// The binary, deaf to the settings of whoever runs the tests.
pub fn forgettable() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_forgettable"));
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("FORGETTABLE_") {
            command.env_remove(name);
        }
    }
    command
}

pub struct Server {
    child: Child,
    http: Http,
    dir: TempDir,
}

impl Server {
    /// `serve` on a Redis of the test's, on a free loopback port.
    pub fn on(redis: &Redis, flags: &[&str]) -> Self {
        Self::serve(&[&["--redis-url", &redis.url()], flags].concat())
    }

    /// `serve` on a free loopback port. With no other flags it has a private Redis and new data.
    pub fn serve(flags: &[&str]) -> Self {
        Self::run(
            forgettable()
                .args(["serve", "--listen", "127.0.0.1:0"])
                .args(flags),
        )
    }

    /// Any command that listens. It returns once the log says where.
    pub fn run(command: &mut Command) -> Self {
        let dir = TempDir::with_prefix("server-").unwrap();
        let log = dir.path().join("log");
        let child = command
            .env("XDG_DATA_HOME", dir.path())
            .stdin(Stdio::null())
            .stderr(File::create(&log).unwrap())
            .spawn();
        let mut server = Self {
            child: child.unwrap(),
            http: Http::new(""),
            dir,
        };
        let url = eventually("the server listens", || {
            let ended = server.child.try_wait().unwrap();
            let log = server.log();
            assert!(ended.is_none(), "the server ended: {log}");
            let (_, rest) = log.split_once("listening on ")?;
            Some(rest[..rest.find(['\n', '"'])?].to_owned())
        });
        server.http = Http::new(url);
        server
    }

    /// A client command aimed at this server.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = forgettable();
        command
            .env("FORGETTABLE_URL", &self.http.url)
            .args(arguments);
        command
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// kill -9.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        signal(self.pid(), "TERM");
        self.wait()
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the server ends", || self.child.try_wait().unwrap())
    }
}

impl Deref for Server {
    type Target = Http;

    fn deref(&self) -> &Http {
        &self.http
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
