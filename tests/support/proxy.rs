//! A loopback proxy in front of a test's Redis, which can lose or hold back what passes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::{Redis, wait_until};

pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

/// What happens to a command that has a certain text in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// Redis runs it, and the connection breaks in place of the reply.
    LoseReply,
    /// The connection breaks before Redis sees the text.
    LoseCommand,
    /// It waits until the proxy is mended.
    Hold,
    /// Redis runs it, and the reply waits until the proxy is mended.
    HoldReply,
}

#[derive(Default)]
struct Shared {
    upstream: AtomicU16,
    /// The mishap, the text that brings it on, and how many more times.
    plan: Mutex<Option<(Mishap, String, usize)>>,
    struck: AtomicUsize,
    holding: AtomicUsize,
    closed: AtomicBool,
    /// How many connections there have been, and how many of the first have gone silent.
    accepted: AtomicUsize,
    silenced: AtomicUsize,
    partitioned: AtomicBool,
}

impl Proxy {
    pub fn to(redis: &Redis) -> Self {
        Self::to_port(redis.port())
    }

    pub fn to_port(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            shared: Arc::default(),
        };
        proxy.shared.upstream.store(port, SeqCst);
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            let clients = listener.incoming().flatten();
            for client in clients.take_while(|_| !shared.closed.load(SeqCst)) {
                let shared = shared.clone();
                thread::spawn(move || shared.relay(&client));
            }
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The connections that are open now stay open and pass nothing more, as when a firewall has
    /// forgotten them. New ones work.
    pub fn silence_connections(&self) {
        let accepted = self.shared.accepted.load(SeqCst);
        self.shared.silenced.store(accepted, SeqCst);
    }

    /// While this is set, only the service gets through, and replicas and sentinels meet silence.
    /// The service is known by its greeting: HELLO, or AUTH if it has a user.
    pub fn set_partitioned(&self, partitioned: bool) {
        self.shared.partitioned.store(partitioned, SeqCst);
    }

    /// For new connections only, as when a DNS name changes.
    pub fn point_at(&self, redis: &Redis) {
        self.shared.upstream.store(redis.port(), SeqCst);
    }

    pub fn plan(&self, mishap: Mishap, text: &str, times: usize) {
        *self.shared.plan.lock().unwrap() = Some((mishap, text.to_owned(), times));
    }

    pub fn mend(&self) {
        *self.shared.plan.lock().unwrap() = None;
    }

    /// How many mishaps there have been.
    pub fn struck(&self) -> usize {
        self.shared.struck.load(SeqCst)
    }

    /// Returns once a command or a reply is waiting in the proxy.
    pub fn wait_until_holding(&self) {
        wait_until("the proxy holds something", || {
            self.shared.holding.load(SeqCst) > 0
        });
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.mend();
        self.shared.closed.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn relay(&self, client: &TcpStream) {
        let Ok(server) = TcpStream::connect(("127.0.0.1", self.upstream.load(SeqCst))) else {
            return;
        };
        let (loses_reply, holds_reply) = (AtomicBool::new(false), AtomicBool::new(false));
        let number = self.accepted.fetch_add(1, SeqCst);
        let (is_service, has_lost_bytes) = (OnceLock::new(), AtomicBool::new(false));
        // `None` swallows the bytes. A stream with a gap is broken off once the partition ends.
        let verdict = |passes: bool| {
            let cut_off = self.partitioned.load(SeqCst) && is_service.get() != Some(&true);
            if cut_off || number < self.silenced.load(SeqCst) {
                has_lost_bytes.store(true, SeqCst);
                return None;
            }
            Some(passes && !has_lost_bytes.load(SeqCst))
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                copy(&server, client, |_| {
                    if holds_reply.swap(false, SeqCst) {
                        self.hold();
                    }
                    verdict(!loses_reply.load(SeqCst))
                });
            });
            copy(client, &server, |bytes| {
                let greetings: [&[u8]; 2] = [b"*2\r\n$5\r\nHELLO", b"*3\r\n$4\r\nAUTH"];
                is_service.get_or_init(|| greetings.iter().any(|start| bytes.starts_with(start)));
                let mishap = self.mishap_for(bytes);
                loses_reply.fetch_or(mishap == Some(Mishap::LoseReply), SeqCst);
                holds_reply.fetch_or(mishap == Some(Mishap::HoldReply), SeqCst);
                if mishap == Some(Mishap::Hold) {
                    self.hold();
                }
                verdict(mishap != Some(Mishap::LoseCommand))
            });
        });
    }

    fn hold(&self) {
        self.holding.fetch_add(1, SeqCst);
        wait_until("the proxy is mended", || {
            self.plan.lock().unwrap().is_none()
        });
        self.holding.fetch_sub(1, SeqCst);
    }

    fn mishap_for(&self, bytes: &[u8]) -> Option<Mishap> {
        let mut plan = self.plan.lock().unwrap();
        let (mishap, text, times) = plan.as_mut()?;
        memchr::memmem::find(bytes, text.as_bytes())?;
        *times = times.checked_sub(1)?;
        self.struck.fetch_add(1, SeqCst);
        Some(*mishap)
    }
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, passes: impl Fn(&[u8]) -> Option<bool>) {
    let _ = to.set_nodelay(true);
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        match passes(&buffer[..length]) {
            None => {}
            Some(true) if to.write_all(&buffer[..length]).is_ok() => {}
            Some(_) => break,
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
