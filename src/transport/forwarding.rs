//! Sending a plain HTTP request through a proxy as curl does: with the whole URL in its first line.
//!
//! ureq would ask for a tunnel, which most proxies allow only to port 443.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};
use ureq::{Error, Proxy};

const METHOD: &[u8] = b"POST ";

/// Leads every connection to the proxy, and rewrites the one POST that it carries.
#[derive(Clone, Debug)]
pub(super) struct Forwarding {
    proxy: Proxy,
    /// The scheme, host and port of the receiver.
    origin: String,
}

impl Forwarding {
    pub(super) fn new(proxy: Proxy, origin: &str) -> Self {
        let origin = origin.to_owned();
        Self { proxy, origin }
    }

    fn rewrite(&self, request: &[u8]) -> Option<Vec<u8>> {
        let rest = request.strip_prefix(METHOD)?;
        let (target, headers) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        let credentials = self.proxy.username().map(|user| {
            let password = self.proxy.password().unwrap_or_default();
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            format!("proxy-authorization: Basic {encoded}\r\n")
        });
        let credentials = credentials.unwrap_or_default();
        Some(
            [
                METHOD,
                self.origin.as_bytes(),
                target,
                credentials.as_bytes(),
                headers,
            ]
            .concat(),
        )
    }
}

impl Resolver for Forwarding {
    fn resolve(
        &self,
        _: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        DefaultResolver::default().resolve(self.proxy.uri(), config, timeout)
    }
}

impl<Inner: Transport> Connector<Inner> for Forwarding {
    type Out = ForwardingTransport<Inner>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        inner: Option<Inner>,
    ) -> Result<Option<Self::Out>, Error> {
        let unsent = Some(self.clone());
        Ok(inner.map(|inner| ForwardingTransport { inner, unsent }))
    }
}

#[derive(Debug)]
pub(super) struct ForwardingTransport<Inner> {
    inner: Inner,
    /// Until the request's head has gone.
    unsent: Option<Forwarding>,
}

impl<Inner: Transport> Transport for ForwardingTransport<Inner> {
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some(forwarding) = self.unsent.take() else {
            return self.inner.transmit_output(amount, timeout);
        };
        let output = self.inner.buffers().output();
        let rewritten = forwarding
            .rewrite(&output[..amount])
            .ok_or(Error::ConnectionFailed)?;
        for piece in rewritten.chunks(output.len()) {
            self.inner.buffers().output()[..piece.len()].copy_from_slice(piece);
            self.inner.transmit_output(piece.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.inner.await_input(timeout)
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    /// A second request would not be rewritten, so the connection is never used again.
    fn is_open(&mut self) -> bool {
        false
    }
}
