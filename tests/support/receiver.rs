//! A webhook receiver of the test's own, which can be made to fail or to hang.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::Value;

/// In place of a status: take the request, and never answer.
pub const HANG: u16 = 0;

/// Returns the status of the answer, more lines for its head, and its body.
type Judge = Box<dyn Fn(&Received) -> (u16, &'static str, String) + Send>;

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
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
    judge: Arc<Mutex<Judge>>,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Receiver {
    pub fn answering(status: u16) -> Self {
        Self::on("127.0.0.1", status)
    }

    pub fn on(loopback: &str, status: u16) -> Self {
        let listener = TcpListener::bind((loopback, 0)).unwrap();
        let receiver = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            judge: Arc::new(Mutex::new(Box::new(move |_| (status, "", String::new())))),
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
        self.judge(move |_| (status, "", String::new()));
    }

    pub fn judge(&self, judge: impl Fn(&Received) -> (u16, &'static str, String) + Send + 'static) {
        *self.judge.lock().unwrap() = Box::new(judge);
    }

    /// Every request so far, in order.
    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// Those that were answered with a 2xx.
    pub fn taken(&self) -> Vec<Received> {
        let requests = self.requests().into_iter();
        requests
            .filter(|request| request.answered / 100 == 2)
            .collect()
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
        let mut request = Received {
            at: Instant::now(),
            json: serde_json::from_str(&body).ok()?,
            path,
            headers,
            body,
            answered: HANG,
        };
        let (status, head, text) = self.judge.lock().unwrap()(&request);
        request.answered = status;
        self.received.lock().unwrap().push(request);
        match status {
            HANG => reader.read_to_end(&mut Vec::new()).map(drop).ok(),
            _ => write!(
                &stream,
                "HTTP/1.1 {status} X\r\n{head}location: /moved\r\ncontent-length: {}\r\n\r\n{text}",
                text.len()
            )
            .ok(),
        }
    }
}
