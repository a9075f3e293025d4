//! Stands between a client and its server, and spoils chosen POSTs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy)]
pub enum Fault {
    None,
    /// The server gets the request, but the client no answer.
    DropAnswer,
    /// The same, and the connection stays open.
    Swallow,
    /// A proxy's own refusal, with a status and a `Retry-After`. The server gets nothing.
    Status(u16, u64),
    /// A 503 with this code, and the server gets nothing.
    Refuse(&'static str),
    /// A 413 as a proxy gives it, and the server gets nothing.
    TooLarge,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Post {
    pub key: String,
    pub body: Vec<u8>,
}

pub struct Proxy {
    pub url: String,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl Proxy {
    /// Each POST meets the next of `faults`. The last one goes on for ever.
    pub fn start(server_url: &str, faults: &'static [Fault]) -> Self {
        Self::spoiling("POST", server_url, faults)
    }

    /// The same for every request. [`Proxy::posts`] then has them all.
    pub fn for_all_methods(server_url: &str, faults: &'static [Fault]) -> Self {
        Self::spoiling("", server_url, faults)
    }

    fn spoiling(method: &'static str, server_url: &str, faults: &'static [Fault]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = server_url.trim_start_matches("http://").to_owned();
        let posts = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&posts);
        std::thread::spawn(move || {
            let mut held = Vec::new();
            for client in listener.incoming() {
                let mut client = client.unwrap();
                let (head, body) = read_request(&client);
                let mut fault = Fault::None;
                if head.starts_with(method) {
                    let mut seen = seen.lock().unwrap();
                    fault = faults[seen.len().min(faults.len() - 1)];
                    let key = header(&head, "idempotency-key")
                        .unwrap_or_default()
                        .to_owned();
                    seen.push(Post {
                        key,
                        body: body.clone(),
                    });
                }
                match fault {
                    // A client that has timed out is gone, and asks again.
                    Fault::None => drop(client.write_all(&forward(&server, &head, &body))),
                    Fault::Swallow => {
                        forward(&server, &head, &body);
                        held.push(client);
                    }
                    Fault::Status(status, seconds) => write!(
                        client,
                        "HTTP/1.1 {status} Not Now\r\nretry-after: {seconds}\r\nconnection: close\r\n\r\n<html>"
                    )
                    .unwrap(),
                    Fault::DropAnswer => drop(forward(&server, &head, &body)),
                    Fault::TooLarge => write!(
                        client,
                        "HTTP/1.1 413 Too Large\r\nconnection: close\r\n\r\n<html>"
                    )
                    .unwrap(),
                    Fault::Refuse(code) => write!(
                        client,
                        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\r\n\
                         {{\"error\":{{\"code\":\"{code}\",\"message\":\"Redis is away\"}}}}"
                    )
                    .unwrap(),
                }
            }
        });
        Self { url, posts }
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

pub fn read_request(client: impl Read + Write) -> (String, Vec<u8>) {
    let mut reader = BufReader::new(client);
    let mut head = String::new();
    while reader.read_line(&mut head).unwrap() > 2 {}
    if header(&head, "expect").is_some() {
        head = head.replace("expect: 100-continue\r\n", "");
        reader
            .get_mut()
            .write_all(b"HTTP/1.1 100 Continue\r\n\r\n")
            .unwrap();
    }
    let mut body = vec![0; header(&head, "content-length").map_or(0, |n| n.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    (head, body)
}

pub fn forward(server: &str, head: &str, body: &[u8]) -> Vec<u8> {
    let mut stream = TcpStream::connect(server).unwrap();
    write!(stream, "{}\r\nconnection: close\r\n\r\n", head.trim_end()).unwrap();
    stream.write_all(body).unwrap();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    answer
}
