//! A webhook receiver of the test's own, which can be made to fail or to hang.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

/// In place of a status: take the request, and never answer.
pub const HANG: u16 = 0;

#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub json: Value,
    /// The status that it got.
    pub answered: u16,
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    status: Arc<AtomicU16>,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Receiver {
    pub fn answering(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            status: Arc::new(status.into()),
            received: Arc::default(),
        };
        let shared = receiver.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(stream));
            }
        });
        receiver
    }

    pub fn answer(&self, status: u16) {
        self.status.store(status, Ordering::SeqCst);
    }

    /// Every request so far, in order.
    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// Those that were answered with a 200.
    pub fn taken(&self) -> Vec<Received> {
        let requests = self.requests().into_iter();
        requests.filter(|request| request.answered == 200).collect()
    }

    fn serve(&self, stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let mut lines = (&mut reader)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let path = lines.next()?.split(' ').nth(1)?.to_owned();
        let header = |line: String| {
            let (name, value) = line.split_once(": ")?;
            Some((name.to_lowercase(), value.to_owned()))
        };
        let headers: HashMap<_, _> = lines.filter_map(header).collect();
        let mut body = String::new();
        let length = headers.get("content-length")?.parse().ok()?;
        (&mut reader).take(length).read_to_string(&mut body).ok()?;
        let (json, answered) = (
            serde_json::from_str(&body).ok()?,
            self.status.load(Ordering::SeqCst),
        );
        self.received.lock().unwrap().push(Received {
            path,
            headers,
            body,
            json,
            answered,
        });
        match answered {
            HANG => reader.read_to_end(&mut Vec::new()).map(drop).ok(),
            _ => write!(
                &stream,
                "HTTP/1.1 {answered} X\r\nlocation: /moved\r\ncontent-length: 0\r\n\r\n"
            )
            .ok(),
        }
    }
}
