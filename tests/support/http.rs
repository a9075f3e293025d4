//! A blocking HTTP client.

use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

#[derive(Clone)]
pub struct Http {
    pub url: String,
    agent: ureq::Agent,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

/// Encodes text for a path segment or a query value.
pub fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

/// The ids of a feed's items, in order.
#[track_caller]
pub fn feed_ids(feed: &Value) -> Vec<String> {
    let items = feed["items"].as_array().unwrap().iter();
    items
        .map(|item| item["id"].as_str().unwrap().to_owned())
        .collect()
}

impl Http {
    pub fn new(url: impl Into<String>) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(180)))
            .build();
        Self {
            url: url.into(),
            agent: config.into(),
            headers: Vec::new(),
        }
    }

    /// A client that sends one more header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    /// The host and port, for a raw connection.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn try_send(&self, method: &str, path: &str, body: &[u8]) -> Result<Reply, ureq::Error> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let response = match body {
            [] => self.agent.run(request.body(())?)?,
            _ => self.agent.run(request.body(body)?)?,
        };
        let (head, body) = response.into_parts();
        let text = body.into_with_config().read_to_string()?;
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            text,
        })
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        self.try_send(method, path, body.to_string().as_bytes())
            .unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        self.send("POST", path, body)
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: impl ToString) -> Reply {
        self.send("PUT", path, body)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "")
    }

    /// Deletes all of a distribution or a catalog.
    pub fn delete_whole(&self, path: &str) -> Reply {
        self.delete(&format!("{path}?whole=true"))
    }

    /// The value of one series of `/metrics`, named without the common prefix.
    #[track_caller]
    pub fn metric(&self, series: &str) -> f64 {
        let (text, start) = (self.get("/metrics").text, format!("forgettable_{series} "));
        let value = text.lines().find_map(|line| line.strip_prefix(&start));
        value
            .unwrap_or_else(|| panic!("no {series} in {text}"))
            .parse()
            .unwrap()
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// The body of an answer that must be a 200.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()
    }

    /// Checks the status, the code, and that the message mentions something.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str, mentions: &str) {
        assert_eq!(self.status, status, "{:.300}", self.text);
        let error = &self.json()["error"];
        assert_eq!(error["code"], code, "{error}");
        assert!(
            error["message"].as_str().unwrap().contains(mentions),
            "{error}"
        );
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}
