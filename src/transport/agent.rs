//! The connection pool: its proxy, TLS and timeout for connecting.

use std::time::Duration;

use ureq::tls::{Certificate, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};

use super::early_answer::EarlyAnswerConnector;
use super::proxy;
use crate::support::tls;

pub(super) fn agent(url: &str) -> ureq::Agent {
    let proxy = proxy::from_environment(url);
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(5)))
        .tls_config(tls_config(proxy.is_some() || !url.starts_with("http://")))
        .proxy(proxy)
        .build();
    let connector = DefaultConnector::new().chain(EarlyAnswerConnector);
    ureq::Agent::with_parts(config, connector, DefaultResolver::default())
}

/// Reading the system's certificate authorities takes longer than a local request, so they are
/// read only if TLS may be used.
fn tls_config(may_be_used: bool) -> TlsConfig {
    let authorities = may_be_used.then(tls::system_authorities);
    let authorities = authorities.iter().flatten();
    let authorities = authorities.map(|der| Certificate::from_der(der).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(tls::provider())
        .root_certs(authorities.into())
        .build()
}
