//! Refusing to start a server that is more open than its operator may think.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use super::config_file::named_variables;
use super::{Settings, variables};
use crate::console::error::CliError;

impl Settings {
    fn listen_text(&self) -> &str {
        self.listen.as_deref().unwrap_or("127.0.0.1:8080")
    }

    /// The addresses to try, in order. A port alone means every interface, over IPv6 too where
    /// there is any.
    pub(crate) fn listen_addresses(&self) -> io::Result<Vec<SocketAddr>> {
        let text = self.listen_text();
        let Some(port) = text.strip_prefix(':').and_then(|port| port.parse().ok()) else {
            return Ok(text.to_socket_addrs()?.collect());
        };
        let every = [IpAddr::from([0; 16]), IpAddr::from([0; 4])];
        Ok(every.map(|ip| SocketAddr::new(ip, port)).to_vec())
    }

    pub(super) fn has_token(&self) -> bool {
        self.write_token.is_some() || !self.token.is_empty()
    }

    pub(super) fn check_exposure(&self) -> Result<(), CliError> {
        if self.allow_open == Some(true) {
            return Ok(());
        }
        let has_token = self.has_token();
        if let Some(name) = variables::stray_token(&named_variables(&self.file), has_token) {
            return Err(CliError::Usage(format!(
                "the variable {name:?} looks like a token, but the server does not read it, so it \
                 guards nothing; set FORGETTABLE_WRITE_TOKEN or FORGETTABLE_READ_TOKEN instead, or \
                 give --allow-open if this is meant"
            )));
        }
        if has_token {
            return Ok(());
        }
        let addresses = self.listen_addresses().map_err(self.cannot_listen())?;
        let is_loopback = |address: &SocketAddr| address.ip().to_canonical().is_loopback();
        if addresses.iter().all(is_loopback) {
            return Ok(());
        }
        Err(CliError::Usage(format!(
            "with no token, anyone who can reach {} could read, write and delete; set \
             --write-token, or give --allow-open if this is meant",
            self.listen_text()
        )))
    }

    /// For `map_err`.
    pub(crate) fn cannot_listen(&self) -> impl Fn(io::Error) -> CliError {
        |error| {
            let address = self.listen_text();
            let advice = "--listen takes a free HOST:PORT, such as 127.0.0.1:8081";
            CliError::Usage(format!("cannot listen on {address}: {error}; {advice}"))
        }
    }
}
