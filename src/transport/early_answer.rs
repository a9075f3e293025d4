//! Reading at once an answer that comes in place of `100 Continue`.
//!
//! ureq 3.6 leaves such an answer in its buffer, and on a new connection waits for more bytes before
//! it parses it. None come until the other side closes, which nginx does 5 s after a 413.

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

/// Wraps each connection so that it does not wait while it holds the whole head of an answer.
#[derive(Debug)]
pub(super) struct EarlyAnswerConnector;

impl<Inner: Transport> Connector<Inner> for EarlyAnswerConnector {
    type Out = EarlyAnswerTransport<Inner>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        inner: Option<Inner>,
    ) -> Result<Option<Self::Out>, Error> {
        Ok(inner.map(EarlyAnswerTransport))
    }
}

#[derive(Debug)]
pub(super) struct EarlyAnswerTransport<Inner>(Inner);

impl<Inner: Transport> Transport for EarlyAnswerTransport<Inner> {
    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let unread = self.0.buffers().input();
        if unread.starts_with(b"HTTP/1.") && memchr::memmem::find(unread, b"\r\n\r\n").is_some() {
            return Ok(true);
        }
        self.0.await_input(timeout)
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.0.transmit_output(amount, timeout)
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}
